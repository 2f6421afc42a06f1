package topology

import (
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
	assert.EqualValues(t, 4, r.epochBelow([]*node{r.byID["source"]}, r.byID["importer"]))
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
