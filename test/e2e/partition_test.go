//go:build sandbox

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// placePrimaries fails over by hand until the first shard's primary is on node, and no other.
func placePrimaries(f *harness.Fixture, node string) {
	f.T.Helper()
	for i, shard := range f.Layout() {
		if (shard.Primary.Spec.NodeName == node) != (i == 0) {
			require.NoError(f.T, f.Do(shard.Replicas[0], "CLUSTER", "FAILOVER").Err())
			f.WaitConverged(f.Serves(shard.Replicas[0]))
		}
	}
	requireStatusMatchesServers(f)
}

// Three clusters share one partition, because most of its time is spent waiting for Kubernetes.
func TestPartitionedNode(t *testing.T) {
	majority := harness.New(t)
	minority, lone := majority.Sibling("minority"), majority.Sibling("lone")
	nodes, zoneOf := majority.NodesWithoutOperator(), majority.Zones()
	victim, zones := nodes[0], []string{zoneOf[nodes[0]], zoneOf[nodes[1]]}

	majority.Create(3, 1, harness.RequiredZones(zones...))
	minority.Create(1, 1, harness.RequiredZones(zones...))
	lone.Create(1, 0, harness.RequiredZones(zoneOf[victim]))
	replicated := []*harness.Fixture{majority, minority}
	for _, f := range []*harness.Fixture{majority, minority, lone} {
		f.WaitConverged()
		f.Store(harness.DefaultKeys)
	}
	var ledgers []*harness.Ledger
	for _, f := range replicated {
		placePrimaries(f, victim)
		ledgers = append(ledgers, f.StartLedger())
	}
	elected, promoted, onlyCopy := majority.Layout()[0].Replicas[0], minority.Layout()[0].Replicas[0], lone.Pods()

	stop := minority.Watch("no takeover until Kubernetes agrees", func() error {
		if server, err := minority.Ask(promoted); err == nil && server.IsPrimary() && minority.NodeReady(victim)() == nil {
			return fmt.Errorf("%s is a primary while %s counts as ready", promoted.Name, victim)
		}
		return nil
	})
	heal := majority.Partition(victim)
	cut := time.Now()

	majority.Within(15*time.Second, "Valkey's own election", majority.Serves(elected))
	minority.Eventually("the takeover", minority.Serves(promoted))
	stop()
	lone.WaitStalled("out-of-service")
	for i, f := range replicated {
		want := f.Wanted()
		want.LostNode = victim
		f.Eventually("the lost members to be replaced while their pods linger", f.Settled(want))
		ledgers[i].Verify(cut)
	}

	for i, f := range replicated {
		ledgers[i] = f.StartLedger()
	}
	heal()
	lone.WaitConverged(lone.SamePods(onlyCopy))
	lone.RequireStored()
	assert.Nil(t, lone.Cluster().Status.LastDataLoss)
	for i, f := range replicated {
		f.WaitConverged(spreadOver(f, zones...))
		ledgers[i].Verify()
	}
}

func TestNodeOutOfService(t *testing.T) {
	f := harness.New(t)
	operator, _ := f.Operator()
	uncordon := f.Cordon(operator.Spec.NodeName)
	f.Start(1, 0)
	uncordon()

	shard := f.Layout()[0]
	victim := shard.Primary.Spec.NodeName
	heal := f.Partition(victim)
	f.WaitStalled("out-of-service")
	untaint := f.Taint(victim, corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute)
	want := f.Wanted()
	want.LostNode = victim
	f.Eventually("an empty primary elsewhere", f.Settled(want))

	untaint()
	heal()
	f.WaitConverged(f.Gone(shard.Primary))
	requireLossOf(f, shard)
}

func TestStarvedReplicaIsNotReady(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(1, 1)
	old, shard := f.Pods(), f.Layout()[0]
	replica, ledger := shard.Replicas[0], f.StartLedger()

	feed := f.Starve(replica)
	f.Eventually("the replica to count for nothing", harness.All(
		f.Condition(v1alpha1.ConditionReady, metav1.ConditionFalse, replica.Name, "receives nothing"),
		func() error {
			if err := f.Evict(shard.Primary, true); !apierrors.IsTooManyRequests(err) {
				return fmt.Errorf("evicting the primary is not refused by its budget: %w", err)
			}
			return nil
		}))
	var node v1alpha1.ValkeyNode
	require.NoError(t, f.Get(replica.Name, &node))
	assert.Equal(t, v1alpha1.SyncSyncing, node.Status.Sync)
	server, err := f.Ask(replica)
	require.NoError(t, err)
	assert.Equal(t, "up", server.Info["master_link_status"], "Valkey itself sees nothing wrong")

	feed()
	f.WaitConverged(f.SamePods(old))
	ledger.Verify(f.Kill(shard.Primary))
}

func TestOperatorCutOff(t *testing.T) {
	majority := harness.New(t)
	minority := majority.Sibling("minority")
	majority.Start(3, 1)
	minority.Start(1, 1)
	unchanged := harness.All(
		sameNodes(majority), majority.SamePods(majority.Pods()), sameOwners(majority),
		sameNodes(minority), minority.SamePods(minority.Pods()), sameOwners(minority))

	ledger := minority.StartLedger()
	majority.Smoothly(func() {
		reconnect := majority.IsolateOperator()
		// Longer than the operator waits before it replaces a member that nobody hears from.
		majority.Consistently(32*time.Second, "nothing changing", unchanged)
		assert.NoError(t, notReady(majority)(), "the operator cannot know that all is well")
		reconnect()
		majority.WaitConverged()
		minority.WaitConverged()
	})
	minority.RequireStallWithin(harness.PlannedStall, ledger.Verify())
	assert.NoError(t, unchanged())
}
