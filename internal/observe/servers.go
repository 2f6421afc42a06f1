package observe

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

const (
	// parallelQuestions bounds the replies that are in memory at once.
	parallelQuestions = 128
	// A server that was silent last time gets only this long, so that it does not slow down the repair
	// of the others. Each patientEvery-th time it gets the full timeout, as it may merely be far away.
	impatientTimeout = 250 * time.Millisecond
	patientEvery     = 4
	// sharedViews is the number of distinct views that a new one is compared with.
	sharedViews = 8
)

// Servers questions the servers of one cluster. Losing it costs only connections and restarts the clocks
// on silent servers. The zero value is ready for use, by one goroutine at a time.
type Servers struct {
	pool     valkey.Pool
	silences map[string]silence
	turn     int
}

type silence struct {
	since    time.Time
	attempts int
}

// reading is one member being questioned.
type reading struct {
	*Member
	client *valkey.Client
	status valkey.Status
	err    error
}

// Close closes the connections.
func (s *Servers) Close() { s.pool.Close() }

// Ask fills in what the members' servers say. With valkey.Brief only one server is asked for its view, if
// that explains the others.
func (s *Servers) Ask(ctx context.Context, members []*Member, access valkey.Access, depth valkey.Depth) {
	readings := s.connect(members, access)
	s.turn++
	if depth == valkey.Full || !s.askBriefly(ctx, readings) {
		each(readings, func(r *reading) {
			if r.err == nil {
				s.read(ctx, r, valkey.Full)
			}
		})
		shareViews(readings)
		depth = valkey.Full
	}
	for _, r := range readings {
		r.conclude()
	}
	markCaughtUp(ctx, members, depth == valkey.Full)
	s.timeSilences(members)
}

// connect returns a reading for each running pod. The kubelet may report a new pod before the end of the
// one whose address it took; the address is then the newer one's.
func (s *Servers) connect(members []*Member, access valkey.Access) []*reading {
	holders := map[netip.Addr]*Member{}
	for _, member := range members {
		rival := holders[member.Pod.IP]
		if member.Pod.Phase == topology.PodRunning && (rival == nil || member.Pod.Since.After(rival.Pod.Since)) {
			holders[member.Pod.IP] = member
		}
	}
	var readings []*reading
	var endpoints []valkey.Endpoint
	for _, member := range members {
		if holders[member.Pod.IP] == member {
			readings = append(readings, &reading{Member: member})
			endpoints = append(endpoints, valkey.Endpoint{PodUID: string(member.Object.UID), Address: netip.AddrPortFrom(member.Pod.IP, engine.Port)})
		}
	}
	clients := s.pool.Keep(endpoints, access)
	for i, r := range readings {
		r.client = clients[endpoints[i]]
	}
	return readings
}

func (s *Servers) read(ctx context.Context, r *reading, depth valkey.Depth) {
	if quiet, was := s.silences[r.Name]; was && quiet.attempts%patientEvery != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, impatientTimeout)
		defer cancel()
	}
	r.status, r.err = r.client.Status(ctx, depth)
	if r.err == nil && r.ID != "" && r.status.ID != r.ID {
		r.err = fmt.Errorf("another server, %s, answers at its address", r.status.ID)
	}
}

// askBriefly reports whether one view, from each server in turn, could stand in for all.
func (s *Servers) askBriefly(ctx context.Context, readings []*reading) bool {
	if len(readings) == 0 {
		return true
	}
	witness := readings[s.turn%len(readings)]
	each(readings, func(r *reading) {
		if r == witness {
			s.read(ctx, r, valkey.Full)
		} else {
			s.read(ctx, r, valkey.Brief)
		}
	})
	summaries := make([]topology.Summary, len(readings))
	for i, r := range readings {
		if r.err != nil {
			return false
		}
		info := r.status.Info
		summaries[i] = topology.Summary{
			ID: r.status.ID, Known: info.KnownNodes, Epoch: info.Epoch, Upstream: info.Upstream,
			Healthy: info.StateOK && info.SlotsOK == topology.SlotCount && info.FailingNodes == 0,
		}
	}
	if !witness.status.View.Explains(summaries) {
		return false
	}
	for _, r := range readings {
		r.status.View = witness.status.View
	}
	return true
}

// shareViews gives servers that agree one view, which the planner then goes through only once.
func shareViews(readings []*reading) {
	var distinct []*topology.View
	for _, r := range readings {
		if r.err != nil {
			continue
		}
		if i := slices.IndexFunc(distinct, r.status.View.Equal); i >= 0 {
			r.status.View = distinct[i]
		} else {
			distinct = append(distinct[max(0, len(distinct)-sharedViews+1):], r.status.View)
		}
	}
}

func (r *reading) conclude() {
	if r.err != nil {
		r.Silence = r.err.Error()
		return
	}
	info := r.status.Info
	r.ID, r.Client, r.Info = r.status.ID, r.client, &info
	r.Server = &topology.Server{
		View: r.status.View, Jobs: r.status.Jobs, NodeTimeout: r.status.NodeTimeout,
		StateOK: info.StateOK, Paused: info.Paused, Loading: info.Loading,
		Keys: info.Keys, OtherDatabases: info.OtherDatabases, DataBytes: info.DataBytes, UsedMemory: info.UsedMemory, MaxMemory: info.MaxMemory,
		Offset: info.Offset, Upstream: info.Upstream, LinkUp: info.LinkUp, Unheard: info.Unheard, Online: info.Online,
	}
}

func (s *Servers) timeSilences(members []*Member) {
	now, silences := time.Now(), map[string]silence{}
	for _, member := range members {
		if member.Server != nil || member.Pod.Phase < topology.PodRunning {
			continue
		}
		quiet, was := s.silences[member.Name]
		if !was {
			quiet.since = now
		}
		quiet.attempts++
		silences[member.Name], member.SilentFor = quiet, now.Sub(quiet.since)
	}
	s.silences = silences
}

func each[T any](items []T, visit func(T)) {
	workqueue.ParallelizeUntil(context.Background(), parallelQuestions, len(items), func(i int) { visit(items[i]) })
}
