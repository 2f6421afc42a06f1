package topology

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// loadedVolume returns a held member that has been introduced again.
func loadedVolume(name string, shard int, keys int64, peers map[ID]Peer) Member {
	member := serving(name, shard, peers)
	member.Server.Keys, member.Server.Held = keys, true
	member.Volume = Volume{Exists: true, Held: 1, Revived: true, MetAt: time.Now().Add(-time.Minute)}
	return member
}

func unreadableVolume(name string, shard int, recorded Slots) Member {
	member := exited(name, shard)
	member.LastSlots, member.Volume = recorded, Volume{Exists: true, Held: 3, Suspect: true}
	return member
}

func freed(desired Desired, members ...Member) (names []string) {
	for _, free := range planned[Free](desired, members...) {
		names = append(names, free.Member)
	}
	return names
}

func TestNoVolumeIsStartedBesideASilentHeirThatWasRetired(t *testing.T) {
	former, heir := exited("a-former", 0), exited("b-heir", 0)
	former.LastSlots, former.Volume.Exists = AllSlots(), true
	heir.LastSlots, heir.Lifecycle, heir.Pod.Phase, heir.Volume.Exists = AllSlots(), v1alpha1.LifecycleLeaving, PodRunning, true
	assert.Empty(t, planned[Revive](Desired{Shards: 1}, former, heir))
}

func TestAHeldServerTakesNoSlotsOffAnothersRecord(t *testing.T) {
	former, heir := loadedVolume("former", 0, 1, map[ID]Peer{"former": {Epoch: 1, Slots: AllSlots()}}), exited("heir", 0)
	heir.LastSlots, heir.Lifecycle, heir.Pod.Phase, heir.Volume.Exists = AllSlots(), v1alpha1.LifecycleLeaving, PodRunning, true
	former.LastSlots = AllSlots()
	plan := Decide(Desired{Shards: 1, Formed: true}, []Member{former, heir}, time.Now())
	assert.Equal(t, AllSlots(), plan.Standings["heir"].Slots)
}

func TestAReplicaSpreadsNoImportWhileItsPrimarysVolumeStarts(t *testing.T) {
	moved := upperHalf.Lowest(100)
	source := serving("source", 0, map[ID]Peer{
		"source": {Epoch: 2, Slots: upperHalf}, "importer": {Epoch: 1, Slots: lowerHalf}, "replica": {Follows: "importer"},
	})
	source.Server.StateOK, source.Server.Jobs = true, []Job{{Export: true, Peer: "importer", State: JobFailed}}
	replica := loadedVolume("replica", 1, 1, map[ID]Peer{
		"source": {Epoch: 2, Slots: upperHalf.Minus(moved)}, "importer": {Epoch: 3, Slots: lowerHalf.Union(moved)}, "replica": {Follows: "importer"},
	})
	importer := exited("importer", 1)
	importer.Pod.Phase, importer.Volume, replica.Volume.MetAt = PodPending, Volume{Exists: true, Held: 1}, time.Time{}

	assert.Equal(t, []Unassign{{Member: "replica", Slots: moved}}, planned[Unassign](Desired{Shards: 2}, source, importer, replica))
	assert.Empty(t, planned[Meet](Desired{Shards: 2}, source, importer, replica))
}

func TestAReplacedVolumeHasASayUnlessSlotsHaveLeftSince(t *testing.T) {
	serves := func(exported Slots) []string {
		view := map[ID]Peer{
			"primary": {Epoch: 1, Slots: lowerHalf}, "other": {Epoch: 2, Slots: upperHalf}, "lagging": {Follows: "primary"}, "replaced": {Follows: "primary"},
		}
		lagging, replaced := loadedVolume("lagging", 0, 13, view), loadedVolume("replaced", 0, 15, view)
		lagging.Stale, replaced.Volume.Replaced, replaced.Volume.Exported = true, true, exported
		return freed(Desired{Shards: 2}, unreadableVolume("primary", 0, lowerHalf), serving("other", 1, view), lagging, replaced)
	}
	assert.Equal(t, []string{"lagging"}, serves(upperHalf))
	assert.Equal(t, []string{"replaced"}, serves(lowerHalf.Lowest(100)), "the export failed")
}

func TestSlotsThatAnHeirNeverHeardOfGoToTheirFullestVolume(t *testing.T) {
	view := map[ID]Peer{"emptied": {Epoch: 1, Slots: upperHalf}, "replica": {Follows: "emptied"}}
	heir := serving("heir", 0, map[ID]Peer{"heir": {Epoch: 2, Slots: lowerHalf}})
	assert.Equal(t, []string{"replica"}, freed(Desired{Shards: 1}, heir, loadedVolume("emptied", 0, 0, view), loadedVolume("replica", 0, 3, view)))
}

func TestAnEmptyReplicaWaitsForItsPrimarysVolume(t *testing.T) {
	failovers := func(keys int64, host HostState) []Failover {
		primary := exited("primary", 0)
		replica := serving("replica", 0, map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots(), Suspected: true}, "replica": {Follows: "primary"}})
		primary.Volume.Exists, primary.Pod.IP, primary.Pod.HostState, replica.Server.Keys = true, netip.MustParseAddr("10.0.0.1"), host, keys
		return planned[Failover](Desired{Shards: 1, Replicas: 1}, primary, replica)
	}
	assert.Empty(t, failovers(0, HostReady))
	assert.Len(t, failovers(1, HostReady), 1)
	assert.Len(t, failovers(0, HostFenced), 1)
}

func TestAnEmptyReplicaNeverReplacesAVolumeThatDoesNotLoad(t *testing.T) {
	replica := serving("replica", 0, map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots(), Suspected: true}, "replica": {Follows: "primary"}})
	replica.Server.Keys = 0
	plan := Decide(Desired{Shards: 1, Replicas: 1, Formed: true}, []Member{unreadableVolume("primary", 0, AllSlots()), replica}, time.Now())
	assert.False(t, slices.ContainsFunc(plan.Actions, func(action Action) bool { return Kind(action) == Kind(Failover{}) }))
	require.Len(t, plan.Stalls, 1)
	assert.Equal(t, StallVolume, plan.Stalls[0].Reason)
}

func TestASourceThatIsLevelWithItsDeadImporterGetsItsSlotsBackEverywhere(t *testing.T) {
	moved := upperHalf.Lowest(100)
	source := serving("source", 0, map[ID]Peer{"source": {Epoch: 3, Slots: upperHalf}, "importer": {Epoch: 1, Slots: lowerHalf}})
	source.Server.StateOK, source.Server.Jobs = true, []Job{{Export: true, Peer: "importer", State: JobFailed}}
	heard := map[ID]Peer{
		"source": {Epoch: 3, Slots: upperHalf.Minus(moved)}, "importer": {Epoch: 3, Slots: lowerHalf.Union(moved)},
		"witness": {Follows: "source"}, "heir": {Follows: "importer"},
	}
	importer := exited("importer", 1)
	importer.Volume.Exists = true
	assert.Contains(t, planned[Unassign](Desired{Shards: 2}, source, importer, serving("witness", 0, heard), serving("heir", 1, heard)), Unassign{Member: "witness", Slots: moved})
}

func TestNoHandoverPassesOnSlotsThatWentToASleepingImporter(t *testing.T) {
	overcredited := func(witnessed Slots) bool {
		source := serving("source", 0, map[ID]Peer{"source": {Epoch: 1, Slots: lowerHalf}, "importer": {Epoch: 2, Slots: upperHalf}})
		importer := exited("importer", 1)
		importer.Volume.Exists = true
		s := newSurvey(Desired{Shards: 2}, []Member{source, importer, serving("witness", 2, map[ID]Peer{"source": {Epoch: 1, Slots: witnessed}})}, time.Now())
		return s.overcredited(s.byID["source"])
	}
	assert.True(t, overcredited(AllSlots()))
	assert.False(t, overcredited(lowerHalf))
}

func TestNoHeirWaitsForAVolumeThatWasPassedOver(t *testing.T) {
	few := lowerHalf.Lowest(100)
	view := map[ID]Peer{
		"small": {Epoch: 1, Slots: few, Suspected: true}, "large": {Epoch: 2, Slots: AllSlots().Minus(few), Suspected: true},
		"small-heir": {Follows: "small"}, "large-heir": {Follows: "large"},
	}
	var members []Member
	for shard, name := range []string{"small", "large"} {
		primary, heir := unreadableVolume(name, shard, view[ID(name)].Slots), loadedVolume(name+"-heir", shard, 1, view)
		primary.Pod.Phase, primary.SilentFor, heir.Volume.Held = PodPending, 0, 0
		members = append(members, primary, heir)
	}
	assert.Len(t, planned[Failover](Desired{Shards: 2, Replicas: 1}, members...), 2)
}

func TestAClusterIsNotDoneWhileARevivedMemberIsIntroducedAgain(t *testing.T) {
	revived := serving("revived", 0, map[ID]Peer{"revived": {Epoch: 1, Slots: lowerHalf}, "other": {Epoch: 2, Slots: upperHalf, Disconnected: true}})
	other := serving("other", 1, map[ID]Peer{"revived": {Epoch: 1, Slots: lowerHalf, Disconnected: true}, "other": {Epoch: 2, Slots: upperHalf}})
	revived.Volume = Volume{Exists: true, Revived: true, MetAt: time.Now().Add(-time.Minute)}
	plan := Decide(Desired{Shards: 2, Formed: true}, []Member{revived, other}, time.Now())
	assert.Contains(t, plan.Actions, Meet{Member: "revived", From: []string{"other"}})
	assert.Contains(t, plan.Steps, "shard 0: waiting for the others to find revived")
}

// After a change of the spec, the quotas suggest that the slots were on their way to it.
func TestARecordFromBeforeAnExportHoldsUpNoPromotion(t *testing.T) {
	moved := lowerHalf.Lowest(100)
	view := map[ID]Peer{
		"heir": {Epoch: 3, Slots: AllSlots().Minus(moved)}, "former": {Follows: "heir"},
		"importer": {Epoch: 2, Slots: moved, Suspected: true}, "replica": {Follows: "importer"},
	}
	former, importer, letGo := loadedVolume("former", 0, 1, view), exited("importer", 1), serving("replica", 1, view)
	former.LastSlots, importer.Volume.Exists, letGo.Server.Held = moved, true, true
	failovers := planned[Failover](Desired{Shards: 1, Replicas: 1}, serving("heir", 0, view), former, importer, letGo)
	if assert.Len(t, failovers, 1) {
		assert.Equal(t, "replica", failovers[0].Member)
	}
}
