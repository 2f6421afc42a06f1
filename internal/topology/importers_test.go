package topology

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// After a loss, epochs go on from the Unix time, while an older primary keeps its small one.
func TestAnImporterFarAheadStartsJustBelowItsSource(t *testing.T) {
	view := &View{Peers: map[ID]Peer{"source": {Epoch: 5, Slots: AllSlots()}, "importer": {Epoch: 1 << 50}}}
	members := []Member{
		{Name: "source", ID: "source", Pod: Pod{Phase: PodRunning}, Server: &Server{View: view}},
		{Name: "importer", ID: "importer", Shard: 1, Pod: Pod{Phase: PodExited}},
	}
	r := &revival{planning: newPlanning(newSurvey(Desired{Shards: 2}, members, time.Now()))}
	assert.EqualValues(t, 4, r.epochBelow(1<<50, []*node{r.byID["source"]}, r.byID["importer"]))
}

// The heir took over on one side of a partition, the importer on the other, and both got the same epoch.
func TestADeadHeirWinsNoSlotsFromAnImporterThatServesThem(t *testing.T) {
	revivals := func(importerServes bool) []Revive {
		importer := serving("importer", 1, map[ID]Peer{"importer": {Epoch: 9, Slots: lowerHalf}, "heir": {Epoch: 1}})
		witness := serving("witness", 1, map[ID]Peer{"witness": {Follows: "importer"}, "importer": {Epoch: 7}, "heir": {Epoch: 9, Slots: AllSlots()}})
		heir := exited("heir", 0)
		importer.Server.StateOK, heir.Volume.Exists = importerServes, true
		return planned[Revive](Desired{Shards: 2, Replicas: 1}, heir, importer, witness)
	}
	assert.Equal(t, []Revive{{Member: "heir", HeardEpoch: new(uint64(8))}}, revivals(true))
	assert.Equal(t, []Revive{{Member: "heir"}}, revivals(false))
}

// Both ends of a move are on their volumes. Only the importer's has the takeover.
func TestAnImporterYieldsToASourceThatRanLonger(t *testing.T) {
	before := map[ID]Peer{"importer": {Epoch: 1, Slots: lowerHalf}, "source": {Epoch: 3, Slots: upperHalf}, "witness": {Follows: "source"}}
	after := map[ID]Peer{"importer": {Epoch: 4, Slots: AllSlots()}, "source": {Epoch: 3}, "witness": {Follows: "source"}}
	loading := loadedVolume("witness", 1, 1, before)
	loading.Server.Loading = true
	for name, test := range map[string]struct {
		longer     time.Duration
		witness    Member
		restarts   []Revive
		introduced bool
	}{
		"nobody heard":            {time.Second, loadedVolume("witness", 1, 1, before), []Revive{{Member: "importer", HeardEpoch: new(uint64(1))}}, false},
		"a volume is yet to tell": {time.Second, loading, nil, false},
		"a volume never tells":    {time.Second, unreadableVolume("witness", 1, nil), nil, true},
		"another server heard":    {time.Second, loadedVolume("witness", 1, 1, after), nil, true},
		"they ended together":     {0, loadedVolume("witness", 1, 1, before), nil, true},
	} {
		importer, source := loadedVolume("importer", 0, 2, after), loadedVolume("source", 1, 3, before)
		ended := time.Now().Add(-time.Minute)
		importer.Volume.MetAt, importer.Volume.EndedAt, source.Volume.EndedAt = time.Time{}, ended, ended.Add(test.longer)
		members := []Member{importer, source, test.witness}
		restarts := slices.DeleteFunc(planned[Revive](Desired{Shards: 1}, members...), func(revive Revive) bool { return revive.Member != "importer" })
		assert.ElementsMatch(t, test.restarts, restarts, name)
		assert.Equal(t, test.introduced, slices.Contains(Decide(Desired{Shards: 1, Formed: true}, members, time.Now()).Reunited, "importer"), name)
	}
}
