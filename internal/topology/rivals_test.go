package topology

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

func TestAHeldReplicaDialsNoEmptyServerAtItsPrimarysAddress(t *testing.T) {
	unsealed := func(follows ID) []Unseal {
		view := map[ID]Peer{"unhoused": {Epoch: 1, Slots: AllSlots()}, "newcomer": {}, "replica": {Follows: follows}}
		newcomer, replica := serving("newcomer", 0, view), serving("replica", 0, view)
		newcomer.Lifecycle, newcomer.Join = v1alpha1.LifecycleJoining, v1alpha1.JoinShard
		newcomer.Pod.IP, replica.Pod.IP = netip.MustParseAddr("10.0.0.7"), netip.MustParseAddr("10.0.0.9")
		newcomer.Server.Keys, replica.Server.Held, replica.Server.Upstream = 0, true, newcomer.Pod.IP
		return planned[Unseal](Desired{Shards: 1, Replicas: 1}, newcomer, replica)
	}
	assert.Empty(t, unsealed("unhoused"))
	assert.Equal(t, []Unseal{{Member: "replica"}}, unsealed("newcomer"))
}

// The old volume lists its successor as a replica, whose own epoch no view shows.
func TestAnOldVolumeOutranksASuccessorThatWasPassedOver(t *testing.T) {
	outranks := func(sinceMeeting time.Duration, successorsStarts int) []Outrank {
		old := serving("old", 0, map[ID]Peer{
			"old": {Epoch: 2, Slots: lowerHalf}, "successor": {Epoch: 2, Follows: "old", Suspected: true}, "other": {Epoch: 1, Slots: upperHalf},
		})
		other := serving("other", 1, map[ID]Peer{
			"old": {Epoch: 2}, "successor": {Epoch: 7, Slots: lowerHalf, Suspected: true}, "other": {Epoch: 1, Slots: upperHalf},
		})
		successor := exited("successor", 0)
		old.Volume = Volume{Exists: true, Revived: true, MetAt: time.Now().Add(-sinceMeeting)}
		successor.Volume = Volume{Exists: true, Held: successorsStarts}
		return planned[Outrank](Desired{Shards: 2}, old, other, successor)
	}
	assert.Equal(t, []Outrank{{Member: "old"}}, outranks(time.Minute, 3))
	assert.Empty(t, outranks(time.Second, 3), "gossip may yet depose it")
	assert.Empty(t, outranks(time.Minute, 0), "the successor's volume has not been tried")
}

func TestAReplicaThatDialsAnotherShardIsRetired(t *testing.T) {
	retired := func(upstream string, sealed bool) []Retire {
		view := map[ID]Peer{"revived": {Epoch: 1, Slots: lowerHalf}, "other": {Epoch: 2, Slots: upperHalf}, "replica": {Follows: "revived"}}
		revived, other, replica := serving("revived", 0, view), serving("other", 1, view), serving("replica", 0, view)
		revived.Pod.IP, other.Pod.IP = netip.MustParseAddr("10.0.0.9"), netip.MustParseAddr("10.0.0.5")
		revived.Volume, other.Server.Sealed, replica.Server.Upstream = Volume{Exists: true, Revived: true}, sealed, netip.MustParseAddr(upstream)
		return planned[Retire](Desired{Shards: 2, Replicas: 1}, revived, other, replica)
	}
	assert.Equal(t, []Retire{{Member: "replica", Why: "it dials another shard's server at its primary's former address"}}, retired("10.0.0.5", false))
	assert.Empty(t, retired("10.0.0.5", true), "gossip may yet put it right")
	assert.Empty(t, retired("10.0.0.9", false))
}

func TestNoServerIsUnsealedWhereASilentReplicaMayDial(t *testing.T) {
	address := netip.MustParseAddr("10.0.0.2")
	former, frozen := unreadableVolume("former", 0, lowerHalf), exited("frozen", 0)
	newcomer := serving("newcomer", 1, map[ID]Peer{"newcomer": {Epoch: 2, Slots: upperHalf}})
	former.Pod.IP, frozen.Pod.Phase, newcomer.Pod.IP, newcomer.Server.Sealed = address, PodRunning, address, true
	assert.Empty(t, planned[Unseal](Desired{Shards: 2, Replicas: 1}, former, frozen, newcomer))
	assert.Len(t, planned[Unseal](Desired{Shards: 2, Replicas: 1}, former, newcomer), 1)
}

func TestAReplicaThatCopiesAnotherShardIsStale(t *testing.T) {
	view := map[ID]Peer{"primary": {Epoch: 1, Slots: lowerHalf, Suspected: true}, "other": {Epoch: 2, Slots: upperHalf}, "replica": {Follows: "primary"}}
	primary, other, replica := exited("primary", 0), serving("other", 1, view), serving("replica", 0, view)
	primary.Volume.Exists, other.Pod.IP = true, netip.MustParseAddr("10.0.0.2")
	replica.Server.LinkUp, replica.Server.Upstream = true, other.Pod.IP
	assert.True(t, Decide(Desired{Shards: 2, Replicas: 1, Formed: true}, []Member{primary, other, replica}, time.Now()).Standings["replica"].Stale)
}

// Valkey would elect it with the other shard's keys before the volume has loaded.
func TestAnEmptyReplicaThatDialsAnotherShardGoesWhileItsPrimarySleeps(t *testing.T) {
	retired := func(keys int64) (names []string) {
		view := map[ID]Peer{"primary": {Epoch: 1, Slots: lowerHalf}, "replica": {Follows: "primary"}, "other": {Epoch: 2, Slots: upperHalf}}
		primary, replica, other := exited("primary", 0), serving("replica", 0, view), serving("other", 1, view)
		primary.Volume.Exists, other.Pod.IP = true, netip.MustParseAddr("10.0.0.7")
		replica.Lifecycle, replica.Server.Keys, replica.Server.Upstream = v1alpha1.LifecycleJoining, keys, other.Pod.IP
		for _, retire := range planned[Retire](Desired{Shards: 2, Replicas: 1}, primary, replica, other) {
			names = append(names, retire.Member)
		}
		return names
	}
	assert.Equal(t, []string{"replica"}, retired(0))
	assert.Empty(t, retired(1))
}
