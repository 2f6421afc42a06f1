package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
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

type silence struct {
	since    time.Time
	attempts int
	// last is the latest error that told its cause.
	last topology.Silence
}

// reading is one member being questioned.
type reading struct {
	*snapshot.Member
	answer *snapshot.Info
	err    error
}

// askServers fills in what the members' servers say. In a settled cluster only one is asked for its view,
// if that explains the others.
func (o *Observer) askServers(ctx context.Context, s *snapshot.Snapshot) {
	usesTLS := len(s.Members) > 0 && s.Members[0].Node.Spec.TLSSecret != ""
	if s.Asked = s.Passwords.Operator != "" && (!usesTLS || o.tlsClient != nil); !s.Asked {
		return
	}
	standalone := len(s.Members) > 0 && engine.IsStandalone(s.Members[0].Node.Spec.ValkeySettings)
	readings := o.connect(s.Members, valkey.Access{Password: s.Passwords.Operator, TLS: o.tlsClient, Standalone: standalone, BackPort: engine.BusPort})
	o.turn++
	brief := s.Memory.Settled && !s.Fresh && !standalone && o.askBriefly(ctx, readings)
	if !brief {
		o.Pace.Each(parallelQuestions, len(readings), func(i int) {
			if readings[i].err == nil {
				o.ask(ctx, &readings[i], valkey.Full)
			}
		})
		shareViews(readings)
	}
	for _, r := range readings {
		if r.err != nil {
			var told bool
			if r.Silence, told = errors.AsType[topology.Silence](r.err); !told {
				r.Silence = topology.Silence{Cause: topology.CauseNonsense, Words: r.err.Error()}
			}
		} else {
			r.ID, r.Info, r.Server = r.answer.ID, r.answer, &r.answer.Server
		}
	}
	disownBorrowedIDs(s.Members)
	o.markCaughtUp(ctx, s.Members, !brief)
	o.timeSilences(s.Members)
	o.timeStandstills(s.Members)
}

// disownBorrowedIDs mends the record of a pod that had ended unnoticed, and was asked when another had its address.
func disownBorrowedIDs(members []*snapshot.Member) {
	for _, ended := range members {
		if ended.Pod.Phase >= topology.PodExited && slices.ContainsFunc(members, func(m *snapshot.Member) bool { return m.Info != nil && m.ID == ended.ID }) {
			ended.ID = ""
		}
	}
}

// connect returns a reading for each running pod. The kubelet may report a new pod before the end of the
// one whose address it took; the address is then the newer one's.
func (o *Observer) connect(members []*snapshot.Member, access valkey.Access) []reading {
	holders := make(map[netip.Addr]*snapshot.Member, len(members))
	for _, member := range members {
		rival := holders[member.Pod.IP]
		if member.Pod.Phase == topology.PodRunning && (rival == nil || member.Pod.Since.After(rival.Pod.Since)) {
			holders[member.Pod.IP] = member
		}
	}
	readings, addresses := make([]reading, 0, len(holders)), make(map[string]netip.AddrPort, len(holders))
	for _, member := range members {
		if holders[member.Pod.IP] == member {
			readings, addresses[member.Name] = append(readings, reading{Member: member}), netip.AddrPortFrom(member.Pod.IP, engine.Port)
		}
	}
	o.Pool.Keep(addresses, access)
	return readings
}

// worthPatience is never true of a silent member that was retired on a fenced node. With a volume, that stays until its successor is in sync.
func worthPatience(member *snapshot.Member, attempts int) bool {
	return attempts%patientEvery == 0 && (!member.Leaving() || member.Pod.HostState != topology.HostFenced)
}

func (o *Observer) ask(ctx context.Context, r *reading, depth valkey.Depth) {
	if quiet, was := o.silences[r.Name]; was && !worthPatience(r.Member, quiet.attempts) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, impatientTimeout)
		defer cancel()
	}
	r.answer, r.err = o.Pool.Server(r.Name).Status(ctx, depth)
	// A standalone's ID is new with each process.
	renamed := r.err == nil && r.Volume.Held > 0 && r.answer.Held && engine.IsStandalone(r.Node.Spec.ValkeySettings)
	if r.err == nil && r.ID != "" && r.answer.ID != r.ID && !renamed {
		r.err = fmt.Errorf("another server, %s, answers at its address", r.answer.ID)
	}
}

// askBriefly reports whether one view, from each server in turn, could stand in for all.
func (o *Observer) askBriefly(ctx context.Context, readings []reading) bool {
	if len(readings) == 0 {
		return true
	}
	witness := o.turn % len(readings)
	o.Pace.Each(parallelQuestions, len(readings), func(i int) {
		if i == witness {
			o.ask(ctx, &readings[i], valkey.Full)
		} else {
			o.ask(ctx, &readings[i], valkey.Brief)
		}
	})
	summaries := make([]topology.Summary, len(readings))
	for i, r := range readings {
		if r.err != nil {
			return false
		}
		info := r.answer
		summaries[i] = topology.Summary{
			ID: info.ID, IP: r.Pod.IP, Known: info.KnownNodes, Epoch: info.Epoch, Upstream: info.Upstream,
			Healthy: info.StateOK && info.SlotsOK == topology.SlotCount && info.FailingNodes == 0,
		}
	}
	view := readings[witness].answer.View
	if !view.Explains(summaries) {
		return false
	}
	for _, r := range readings {
		r.answer.View = view
	}
	return true
}

// shareViews gives servers that agree one view, which the planner then goes through only once.
func shareViews(readings []reading) {
	var distinct []*topology.View
	for _, r := range readings {
		if r.err != nil {
			continue
		}
		if i := slices.IndexFunc(distinct, r.answer.View.Equal); i >= 0 {
			r.answer.View = distinct[i]
		} else {
			distinct = append(distinct[max(0, len(distinct)-sharedViews+1):], r.answer.View)
		}
	}
}

func (o *Observer) timeSilences(members []*snapshot.Member) {
	now, silences := o.Pace.Now(), map[string]silence{}
	for _, member := range members {
		if member.Server != nil || member.Pod.Phase < topology.PodRunning {
			continue
		}
		quiet, was := o.silences[member.Name]
		if !was {
			quiet.since = now
		}
		// Clients that keep dialling a frozen server fill its backlog, and it then looks like one behind a firewall.
		cause := member.Silence.Cause
		if member.Silence.Refused || cause != topology.CauseUnknown && (cause != topology.CauseNetwork || quiet.last.Cause != topology.CauseMute) {
			quiet.last = member.Silence
		}
		quiet.attempts++
		member.Silence = cmp.Or(quiet.last, member.Silence)
		silences[member.Name], member.SilentFor = quiet, now.Sub(quiet.since)
	}
	o.silences = silences
}
