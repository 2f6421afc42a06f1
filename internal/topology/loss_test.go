package topology

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

var (
	lowerHalf = AllSlots().Lowest(SlotCount / 2)
	upperHalf = AllSlots().Minus(lowerHalf)
)

func serving(name string, shard int, peers map[ID]Peer) Member {
	server := &Server{View: &View{Peers: peers}, Primary: peers[ID(name)].Follows == "", Keys: 1, NodeTimeout: NodeTimeout}
	return Member{Name: name, ID: ID(name), Shard: shard, Lifecycle: v1alpha1.LifecycleActive, Pod: Pod{Phase: PodRunning}, Server: server}
}

func exited(name string, shard int) Member {
	return Member{Name: name, ID: ID(name), Shard: shard, Lifecycle: v1alpha1.LifecycleActive, Pod: Pod{Phase: PodExited}, SilentFor: time.Minute}
}

func planned[A Action](desired Desired, members ...Member) (found []A) {
	desired.Formed = true
	for _, action := range Decide(desired, members, time.Now()).Actions {
		if wanted, ok := action.(A); ok {
			found = append(found, wanted)
		}
	}
	return found
}

func TestSlotsThatLeftWithALostImporterAreLost(t *testing.T) {
	claimAfter := func(jobs ...Job) Claim {
		source := serving("source", 0, map[ID]Peer{"source": {Epoch: 1, Slots: lowerHalf}})
		source.LastSlots, source.Server.Jobs = AllSlots(), jobs
		claims := planned[Claim](Desired{Shards: 1}, source)
		require.Len(t, claims, 1)
		assert.Equal(t, upperHalf, claims[0].Slots)
		return claims[0]
	}
	assert.True(t, claimAfter(Job{Export: true, Peer: "importer", State: JobSucceeded}).Lost)
	assert.False(t, claimAfter().Lost, "they were only unassigned")
}

func TestAReplicaThatMissedAnExportOutlivesTheImporter(t *testing.T) {
	witness := serving("witness", 0, map[ID]Peer{
		"witness": {Epoch: 1, Slots: lowerHalf}, "importer": {Epoch: 3, Slots: upperHalf, Suspected: true}, "replica": {Follows: "source"},
	})
	replica := serving("replica", 1, map[ID]Peer{
		"witness": {Epoch: 1, Slots: lowerHalf}, "source": {Epoch: 2, Slots: upperHalf, Suspected: true}, "replica": {Follows: "source"},
	})
	failovers := planned[Failover](Desired{Shards: 2}, witness, replica, exited("source", 1), exited("importer", 2))
	require.Len(t, failovers, 1)
	assert.Equal(t, "replica", failovers[0].Member)
	assert.Equal(t, upperHalf, failovers[0].SetBack)
}

func TestMembersDoNotPileUp(t *testing.T) {
	primary := serving("primary", 0, map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots()}})
	primary.Revision = "old"
	starting := func(name string) Member {
		return Member{Name: name, Revision: "new", Lifecycle: v1alpha1.LifecycleJoining, Join: v1alpha1.JoinReplica, Pod: Pod{Phase: PodPending}}
	}
	desired := Desired{Shards: 1, Replicas: 2, Revision: "new"}
	assert.Len(t, planned[Create](desired, primary, starting("canary")), 2)
	assert.Empty(t, planned[Create](desired, primary, starting("one"), starting("two")), "two are no canary")

	desired = Desired{Shards: 1, Replicas: 1, Revision: "old"}
	members := []Member{primary, exited("a", 0), exited("b", 0), exited("c", 0)}
	assert.Len(t, planned[Create](desired, members...), 1)
	assert.Empty(t, planned[Create](desired, append(members, exited("d", 0))...), "their retirements have yet to succeed")
}

func TestAnEmptiedPrimaryMakesWayForItsReplica(t *testing.T) {
	emptied := serving("emptied", 0, map[ID]Peer{
		"emptied": {Follows: "winner"}, "winner": {Epoch: 2, Slots: AllSlots(), Suspected: true}, "replica": {Follows: "emptied"},
	})
	emptied.Server.Keys = 0
	replica := serving("replica", 0, map[ID]Peer{"emptied": {Epoch: 1, Slots: AllSlots()}, "replica": {Follows: "emptied"}})
	members := []Member{emptied, replica, exited("winner", 0)}
	assert.Empty(t, planned[Failover](Desired{Shards: 1}, members...))
	retirements := planned[Retire](Desired{Shards: 1}, members...)
	require.Len(t, retirements, 1)
	assert.Equal(t, "emptied", retirements[0].Member)
}

func TestASilentReplicaOfAnUnfinishedClusterStays(t *testing.T) {
	replica := Member{Name: "replica", ID: "replica", Revision: "old", Lifecycle: v1alpha1.LifecycleJoining, Join: v1alpha1.JoinReplica, Pod: Pod{Phase: PodRunning}}
	for _, action := range Decide(Desired{Shards: 2, Revision: "new"}, []Member{replica}, time.Now()).Actions {
		assert.IsNotType(t, Retire{}, action)
	}
}

func TestAReplicaThatWasReadAfterItsPrimaryCrashedIsNotStale(t *testing.T) {
	stale := func(history History, offset int64) bool {
		peers := map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots()}, "replica": {Follows: "primary"}}
		primary, replica := serving("primary", 0, peers), serving("replica", 0, peers)
		primary.Server.History, primary.Server.Offset, replica.Server.History, replica.Server.Offset = "ours", 10, history, offset
		return Decide(Desired{Shards: 1, Replicas: 1, Formed: true}, []Member{primary, replica}, time.Now()).Standings["replica"].Stale
	}
	assert.False(t, stale("ours", 11))
	assert.True(t, stale("ours", 9))
	assert.True(t, stale("another", 11))
}

func TestAReplicaThatAFullSyncHasEmptiedIsStale(t *testing.T) {
	peers := map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots()}, "replica": {Follows: "primary"}}
	primary, replica := serving("primary", 0, peers), serving("replica", 0, peers)
	replica.Server.Keys = 0
	assert.True(t, Decide(Desired{Shards: 1, Replicas: 1, Formed: true}, []Member{primary, replica}, time.Now()).Standings["replica"].Stale)
}

func TestACutOffVolumeBesideASecondPrimaryIsALoss(t *testing.T) {
	peers := map[ID]Peer{"former": {Epoch: 1, Slots: lowerHalf}, "heir": {Epoch: 2, Slots: upperHalf}}
	former, heir := serving("former", 0, peers), serving("heir", 0, peers)
	former.Volume = Volume{Exists: true, Held: 1, MetAt: time.Now().Add(-time.Minute)}
	heir.Volume = former.Volume
	heir.Volume.Suspect = true
	setBack := map[string]Slots{}
	for _, free := range planned[Free](Desired{Shards: 1}, former, heir) {
		setBack[free.Member] = free.SetBack
	}
	require.Len(t, setBack, 2)
	assert.Equal(t, upperHalf, setBack["heir"])
	assert.Empty(t, setBack["former"])
}

func TestADeposedPrimaryIsRememberedForItsSilentReplica(t *testing.T) {
	forgotten := func(follows ID) []Forget {
		witness := serving("witness", 0, map[ID]Peer{
			"witness": {Epoch: 1, Slots: lowerHalf}, "heir": {Epoch: 3, Slots: upperHalf, Suspected: true},
			"deposed": {Epoch: 2, Suspected: true}, "replica": {Follows: follows, Suspected: true},
		})
		deposed, replica := exited("deposed", 1), exited("replica", 1)
		deposed.Lifecycle, replica.Pod.Phase = v1alpha1.LifecycleLeaving, PodRunning
		return planned[Forget](Desired{Shards: 2}, witness, deposed, exited("heir", 1), replica)
	}
	assert.Empty(t, forgotten("deposed"))
	assert.Len(t, forgotten("heir"), 1)
}

func TestAVolumeThatHasLoadedGetsAnotherStart(t *testing.T) {
	freed := func(metAt time.Time) []Free {
		older := serving("older", 0, map[ID]Peer{"older": {Follows: "newer"}, "newer": {Epoch: 1, Slots: AllSlots(), Suspected: true}})
		newer := exited("newer", 0)
		older.Volume = Volume{Exists: true, Held: 1, MetAt: time.Now().Add(-time.Minute)}
		newer.Volume, newer.Pod.Since = Volume{Exists: true, Held: 2, MetAt: metAt}, time.Now()
		return planned[Free](Desired{Shards: 1}, older, newer)
	}
	assert.Empty(t, freed(time.Now().Add(-time.Minute)))
	assert.Len(t, freed(time.Time{}), 1, "it has failed twice")
}

func TestNoHeirWinsSlotsBackFromADormantImporter(t *testing.T) {
	failovers := func(onRecord Slots) []Failover {
		replica := serving("replica", 1, map[ID]Peer{
			"importer": {Epoch: 1, Slots: lowerHalf, Suspected: true}, "source": {Epoch: 2, Slots: upperHalf, Suspected: true}, "replica": {Follows: "source"},
		})
		importer := exited("importer", 0)
		importer.Volume.Exists, importer.LastSlots = true, onRecord
		return planned[Failover](Desired{Shards: 2}, importer, replica, exited("source", 1))
	}
	assert.Empty(t, failovers(AllSlots()))
	assert.Len(t, failovers(lowerHalf), 1)
}

func TestAnEmptiedReplicaReplacesNoPrimaryThatMayReturn(t *testing.T) {
	failovers := func(stale bool) []Failover {
		replica := serving("replica", 0, map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots(), Suspected: true}, "replica": {Follows: "primary"}})
		primary := exited("primary", 0)
		primary.Pod = Pod{Phase: PodRunning, HostState: HostNotReady}
		replica.Server.Keys, replica.Stale = 0, stale
		return planned[Failover](Desired{Shards: 1, Replicas: 1}, primary, replica)
	}
	assert.Empty(t, failovers(true))
	assert.Len(t, failovers(false), 1, "it was in sync with an empty shard")
}

func TestNoHeirTakesTheSlotsOfAnImporterThatPassesForForeign(t *testing.T) {
	failovers := func(believed Slots) []Failover {
		heir := serving("heir", 0, map[ID]Peer{"source": {Epoch: 1, Slots: believed, Suspected: true}, "heir": {Follows: "source"}})
		replica := serving("replica", 1, map[ID]Peer{
			"source": {Epoch: 1, Slots: lowerHalf, Suspected: true}, "importer": {Epoch: 2, Slots: upperHalf}, "replica": {Follows: "importer"},
		})
		return planned[Failover](Desired{Shards: 2}, exited("source", 0), heir, replica)
	}
	assert.Empty(t, failovers(AllSlots()))
	assert.Len(t, failovers(lowerHalf), 1)
}

func TestAnImportThatOnlyTheRecordKnowsOfStays(t *testing.T) {
	promoted := func(shards int) (names []string) {
		view := map[ID]Peer{
			"source": {Epoch: 1, Slots: AllSlots(), Suspected: true}, "importer": {Suspected: true},
			"source-replica": {Follows: "source"}, "importer-replica": {Follows: "importer"},
		}
		source, importer := exited("source", 0), exited("importer", 1)
		source.LastSlots, importer.LastSlots = AllSlots(), lowerHalf
		for _, failover := range planned[Failover](Desired{Shards: shards, Replicas: 1}, source, importer, serving("source-replica", 0, view), serving("importer-replica", 1, view)) {
			names = append(names, failover.Member)
		}
		return names
	}
	assert.Equal(t, []string{"importer-replica"}, promoted(2))
	assert.Equal(t, []string{"source-replica"}, promoted(1), "in a scale-in that record is from before an export")
}

func TestARecordThatSomeServerSharesIsNoUnheardImport(t *testing.T) {
	source, importer := exited("source", 0), exited("importer", 1)
	source.LastSlots, source.Volume.Exists = lowerHalf, true
	behind := serving("behind", 0, map[ID]Peer{"source": {Epoch: 1, Slots: lowerHalf}, "behind": {Follows: "source"}})
	witness := serving("witness", 1, map[ID]Peer{"importer": {Epoch: 2, Slots: AllSlots()}, "witness": {Follows: "importer"}})
	assert.Equal(t, AllSlots(), newSurvey(Desired{Shards: 2}, []Member{source, importer, behind, witness}, time.Now()).byID["importer"].slots)
}
