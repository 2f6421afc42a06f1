//go:build sandbox

package harness

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Roll makes a change that must replace every pod of a settled cluster with keys, and waits for its end.
// It fails the test unless one shard moved at a time, each kept all its copies, and each failed over once.
func (f *Fixture) Roll(change func()) {
	f.T.Helper()
	old, oldNodes := f.Pods(), f.Nodes()
	history := Record(f, &v1alpha1.ValkeyNode{})
	census := &census{f: f, copies: 1 + f.Wanted().Replicas, primary: map[types.UID]bool{}, promotions: map[string]int{}}
	require.NoError(f.T, census.take())
	shards := slices.Collect(maps.Keys(census.promotions))
	require.Len(f.T, shards, f.Wanted().Shards, "every shard needs keys")
	census.shards, census.promotions = shards, map[string]int{}

	stop := f.Watch("every shard keeps its copies", census.take)
	change()
	f.WaitConverged(f.Gone(old...))
	stop()

	for _, shard := range shards {
		assert.Equal(f.T, 1, census.promotions[shard], "failovers of shard %s", shard)
	}
	assert.NoError(f.T, f.oneShardInMotion(oldNodes, history()))
}

// census counts, for each shard, the servers that hold its keys and the promotions among them.
type census struct {
	f          *Fixture
	shards     []string
	copies     int
	primary    map[types.UID]bool
	promotions map[string]int
	wasShort   bool
}

func (c *census) take() error {
	held := map[string][]string{}
	for _, pod := range c.f.Pods() {
		server, err := c.f.Ask(pod)
		if err != nil || !server.HoldsKeys() {
			continue
		}
		shard := ShardIndex(pod)
		if server.IsPrimary() && !c.primary[pod.UID] {
			c.promotions[shard]++
		}
		c.primary[pod.UID] = server.IsPrimary()
		if pod.DeletionTimestamp == nil {
			held[shard] = append(held[shard], pod.Name)
		}
	}
	short := slices.IndexFunc(c.shards, func(shard string) bool { return len(held[shard]) < c.copies })
	// Servers are asked one after another, so a single count can straddle a handover.
	confirmed := short >= 0 && c.wasShort
	c.wasShort = short >= 0
	if confirmed {
		return fmt.Errorf("shard %s is held by %v, not by %d servers", c.shards[short], held[c.shards[short]], c.copies)
	}
	return nil
}

// oneShardInMotion replays the nodes' history. A shard is in motion while it has both old and new members.
func (f *Fixture) oneShardInMotion(old []v1alpha1.ValkeyNode, history []Revision[*v1alpha1.ValkeyNode]) error {
	isOld := map[string]bool{}
	for _, node := range old {
		isOld[node.Name] = true
	}
	members := map[string]int32{}
	for _, revision := range history {
		node := revision.Object
		if node.Spec.ClusterName != f.Name {
			continue
		}
		members[node.Name] = node.Spec.ShardIndex
		if revision.Deleted || node.DeletionTimestamp != nil || node.Spec.Lifecycle == v1alpha1.LifecycleLeaving {
			delete(members, node.Name)
		}
		withOld, withNew := map[int32]bool{}, map[int32]bool{}
		for name, shard := range members {
			withOld[shard] = withOld[shard] || isOld[name]
			withNew[shard] = withNew[shard] || !isOld[name]
		}
		maps.DeleteFunc(withNew, func(shard int32, hasNew bool) bool { return !hasNew || !withOld[shard] })
		if len(withNew) > 1 {
			return fmt.Errorf("shards %v were in motion at once when %s appeared", slices.Sorted(maps.Keys(withNew)), node.Name)
		}
	}
	return nil
}
