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
