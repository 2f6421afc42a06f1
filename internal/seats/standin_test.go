package seats

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// table is a cluster whose members have each been given a seat, in their order.
type table struct {
	snapshot.Snapshot
	service corev1.Service
	wanted  int
	vacant  bool
	row     *Row
}

func newTable(names ...string) *table {
	table := &table{wanted: len(names)}
	table.Cluster, table.Now = &v1alpha1.ValkeyCluster{}, time.Now()
	table.service.Name, table.service.Spec.IPFamilies = "cache-seats", []corev1.IPFamily{corev1.IPv4Protocol}
	resources.ShapeSeatsService(&table.service, "cache", len(names)+2, nil)
	for _, name := range names {
		table.add(name)
	}
	table.assign()
	return table
}

func (t *table) add(name string) *snapshot.Member {
	member := &snapshot.Member{
		Node: &v1alpha1.ValkeyNode{}, Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}},
		Info: &snapshot.Info{Server: topology.Server{View: &topology.View{}}},
	}
	member.Name, member.Lifecycle, member.Pod.Phase = name, v1alpha1.LifecycleActive, topology.PodRunning
	t.Members = append(t.Members, member)
	return member
}

func (t *table) retire(name string) { t.Member(name).Lifecycle = v1alpha1.LifecycleLeaving }

// assign stores what is written, and returns the pod that each seat leads to.
func (t *table) assign() []string {
	row := NewRow(&t.service)
	row.Lasting = slices.DeleteFunc(slices.Clone(t.Members), func(m *snapshot.Member) bool { return m.Leaving() || m.Info == nil })
	row.Complete = len(row.Lasting) >= t.wanted
	writes, _ := row.Assign(&t.Snapshot)
	t.vacant, t.row = row.Vacant, row
	for _, write := range writes {
		if i := slices.IndexFunc(t.Seating.Slices, func(slice discoveryv1.EndpointSlice) bool { return slice.Name == write.Name }); i >= 0 {
			t.Seating.Slices[i] = *write
		} else {
			t.Seating.Slices = append(t.Seating.Slices, *write)
		}
	}
	leads := make([]string, len(t.Seating.Slices))
	for i, slice := range t.Seating.Slices {
		for _, endpoint := range slice.Endpoints {
			leads[i] = endpoint.TargetRef.Name
		}
	}
	return leads
}

func TestASpareSeatNeverCloses(t *testing.T) {
	table := newTable("a", "b", "c")
	table.wanted = 2
	table.retire("c")
	assert.Equal(t, []string{"a", "b", "a"}, table.assign())

	table.Members = table.Members[:2]
	table.retire("a")
	assert.Equal(t, []string{"", "b", "b"}, table.assign(), "the successor that is to come needs only the first")
}

func TestANewMemberNeedsNoRecallWhileASeatIsBeingLeft(t *testing.T) {
	table := newTable("a", "b", "c")
	table.wanted = 2
	table.retire("c")
	table.assign()
	table.Members, table.Now = table.Members[:2], table.Now.Add(time.Hour)

	table.retire("b")
	table.add("d").Info = nil
	assert.Equal(t, []string{"a", "", "a"}, table.assign())
}

func TestAnOperationEndsOnlyOnceTheSeatThatItLeftTakesClientsAgain(t *testing.T) {
	table := newTable("a", "b")
	table.retire("b")
	require.Equal(t, []string{"a", ""}, table.assign())
	table.add("c").Lifecycle = v1alpha1.LifecycleJoining
	require.Equal(t, []string{"a", "", "c"}, table.assign())

	table.Members = slices.Delete(table.Members, 1, 2)
	assert.Equal(t, []string{"a", "a", "c"}, table.assign(), "it opens while the successor still syncs")
	assert.True(t, table.vacant, "kube-proxy has yet to hear of it")

	table.Now = table.Now.Add(lingerTime)
	table.assign()
	assert.False(t, table.vacant)
}

func TestASeatStaysWithASilentMemberWhenItsSliceIsGone(t *testing.T) {
	table := newTable("a", "b")
	table.retire("b")
	silent := table.Member("b")
	silent.ID, silent.Info, silent.Node.Status.SeatPort = "id-b", nil, NewRow(&table.service).ports[1].Port
	table.Seating.Slices = table.Seating.Slices[:1]

	table.add("c")
	assert.Equal(t, []string{"a", "", "c"}, table.assign())
}

func TestTheSeatOfAnEvictedMemberNeverCloses(t *testing.T) {
	table := newTable("a", "b")
	replace := func(evicted, successor string) []string {
		table.retire(evicted)
		table.Member(evicted).Pod.Terminating = true
		starting := table.add(successor)
		info := starting.Info
		starting.Info = nil
		leads := table.assign()
		starting.Info, table.Members = info, slices.Delete(table.Members, 1, 2)
		table.assign()
		return leads
	}
	assert.Equal(t, []string{"a", "a"}, replace("b", "c"))
	assert.Equal(t, []string{"a", "a", "a"}, replace("c", "d"), "nobody is recalled while a seat is unused")
	assert.Equal(t, []string{"a", "", "a", "a"}, replace("d", "e"), "the successor gets one that was left earlier")
}

func TestAMemberThatIsBackGetsAnotherSeat(t *testing.T) {
	for name, bringBack := range map[string]func(*snapshot.Member){
		"made anew for its claim": func(m *snapshot.Member) { m.Lifecycle = v1alpha1.LifecycleActive },
		"promoted": func(m *snapshot.Member) {
			m.ID, m.Info.View.Peers = "b", map[topology.ID]topology.Peer{"b": {Slots: topology.AllSlots()}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := newTable("a", "b")
			table.wanted = 1
			table.retire("b")
			table.assign()
			bringBack(table.Member("b"))
			assert.Equal(t, 2, slices.Index(table.assign(), "b"))
		})
	}
}

func TestAPromotedMemberDropsItsClientsWhenASeatWithoutARecordOpens(t *testing.T) {
	table := newTable("a", "b")
	table.assign()
	promoted := table.Member("b")
	promoted.ID, promoted.Info.View.Peers = "b", map[topology.ID]topology.Peer{"b": {Slots: topology.AllSlots()}}
	promoted.Info.Announced.Endpoint = table.row.endpoint(1)
	table.retire("b")
	disconnected := func() (names []string) {
		table.assign()
		for _, change := range Announce(Target{Row: table.row}, &table.Snapshot).Changes {
			if change.Disconnect {
				names = append(names, change.Member)
			}
		}
		return names
	}
	assert.Empty(t, disconnected())
	table.add("c")
	assert.Equal(t, []string{"b"}, disconnected())
	assert.Empty(t, disconnected())
}

func TestNoSeatIsGivenOutWhileAnEarlierStandInRuns(t *testing.T) {
	table := newTable("a", "b", "c")
	table.wanted = 2
	table.retire("c")
	table.assign()
	table.Members = table.Members[:2]
	table.retire("a")
	require.Equal(t, []string{"", "b", "b"}, table.assign())

	table.add("d")
	table.add("e")
	table.Now = table.Now.Add(time.Hour)
	assert.Equal(t, []string{"", "b", "b", "d", "e"}, table.assign())
}
