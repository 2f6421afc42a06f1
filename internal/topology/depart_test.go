package topology

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// With every Active member removed by force before the cluster was first ready, it looks unfounded.
func TestACopyIsKeptInAClusterThatLooksUnfounded(t *testing.T) {
	retiresReplicaWith := func(keys int64) bool {
		view := &View{Peers: map[ID]Peer{
			"stripped": {Epoch: 1, Slots: AllSlots().Lowest(SlotCount / 2)},
			"replica":  {Epoch: 1, Follows: "stripped"},
		}}
		replica := Member{
			Name: "replica", ID: "replica", Lifecycle: v1alpha1.LifecycleJoining, Join: v1alpha1.JoinReplica, Deleted: true,
			Pod: Pod{Phase: PodRunning}, Server: &Server{View: view, Keys: keys},
		}
		for _, action := range Decide(Desired{Shards: 2, Replicas: 1}, []Member{replica}, time.Now()).Actions {
			if _, retires := action.(Retire); retires {
				return true
			}
		}
		return false
	}
	assert.False(t, retiresReplicaWith(3))
	assert.True(t, retiresReplicaWith(0))
}

func TestARetiredPrimaryCondemnsNoSilentMember(t *testing.T) {
	retires := func(lifecycle v1alpha1.Lifecycle) []Retire {
		primary := serving("primary", 0, map[ID]Peer{
			"primary":   {Epoch: 1, Slots: AllSlots()},
			"successor": {Follows: "primary", Suspected: true, Unanswered: time.Minute},
		})
		successor := exited("successor", 0)
		primary.Lifecycle, successor.Pod = lifecycle, Pod{Phase: PodRunning, HostState: HostNotReady}
		return planned[Retire](Desired{Shards: 1, Replicas: 1}, primary, successor)
	}
	assert.Empty(t, retires(v1alpha1.LifecycleLeaving))
	assert.Equal(t, []Retire{{Member: "successor", Why: "it does not answer", Hurry: true}}, retires(v1alpha1.LifecycleActive))
}
