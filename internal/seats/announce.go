package seats

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// hopeTime is how long a new member announces a seat that has not been reached, before it joins without.
	hopeTime = 5 * time.Second
	// knockPatience is how long kube-proxy may take over a seat before a person is told.
	knockPatience = 10 * time.Second
	// BalancerPatience is the same for a load balancer.
	BalancerPatience = 4 * time.Minute
)

// Target is what the servers should announce.
type Target struct {
	// Row has been assigned. It is nil for the pods' own addresses.
	Row *Row
	// PodDomain follows a pod's name in its DNS name.
	PodDomain string
	// TLSRevision is that of a certificate with the row's host, and empty without TLS.
	TLSRevision string
	// Vacating is true if a Service waits to be deleted, so that no server may go on announcing it.
	Vacating bool
}

// Change makes one server announce something else.
type Change struct {
	Member string
	engine.Announcement
	// Disconnect first closes its clients' connections. It was retired and then promoted, so the seat that they came through may have passed on.
	Disconnect bool
}

// Plan is how the servers get to the target.
type Plan struct {
	Changes []Change
	// Standings leaves out the zero ones. Seated counts the members that announce a seat of it, and are reached there.
	Standings map[string]topology.Seat
	Seated    int
	snapshot.SeatingMemory
	// Settled is true once no server has anything older than the target left to tell clients.
	Settled bool
	live.Outcome
}

type announcing struct {
	Target
	Plan
	seen *snapshot.Snapshot
}

// Announce counts a member as seated only once a knock has shown that its seat leads to it. It also puts back what
// someone has changed by hand.
func Announce(target Target, seen *snapshot.Snapshot) Plan {
	a := &announcing{Target: target, seen: seen, Plan: Plan{Settled: true}}
	a.Standings, a.LeftAt = map[string]topology.Seat{}, map[string]time.Time{}
	a.Untried, a.Reached = map[string]netip.AddrPort{}, map[string]netip.AddrPort{}
	for _, member := range seen.Members {
		if member.Info != nil {
			a.place(member)
		}
	}
	if a.Row != nil || a.Vacating {
		a.awaitGossip()
	}
	return a.Plan
}

func (a *announcing) place(member *snapshot.Member) {
	standing := topology.Seat{Dialled: a.dialled(member)}
	if current := member.Info.Announced; takesClients(member) {
		wanted := engine.Announcement{ByName: a.byName(member)}
		wanted.Endpoint, standing.Missing = a.endpointOf(member)
		standing.InDoubt = standing.Missing && wanted.Port != 0 || current.Port != 0 && wanted != current
		// The record of a seat that it has left goes with the stand-in's pod, so any that opens may be that one.
		promoted := member.Leaving() && current.Port != 0
		if wanted != current || promoted && a.Row != nil && a.Row.opens {
			a.Changes, a.Settled = append(a.Changes, Change{member.Name, wanted, promoted}), false
			a.wait("changing the address that %s announces", member.Name)
		}
	}
	if standing != (topology.Seat{}) {
		a.Standings[member.Name] = standing
	}
}

func (a *announcing) wait(format string, args ...any) {
	a.Working = cmp.Or(a.Working, fmt.Sprintf(format, args...))
}

func (a *announcing) named() bool { return a.TLSRevision != "" || a.Row != nil && a.Row.ByName }

// byName waits until the server has a name for each peer. It would send clients to "?" for the others.
func (a *announcing) byName(member *snapshot.Member) bool {
	if !a.named() || a.TLSRevision != "" || member.Info.Announced.ByName {
		return a.named()
	}
	for _, peer := range member.Info.View.Peers {
		if peer.Listed.Hostname == "" && !peer.Suspected {
			return false
		}
	}
	return true
}

func (a *announcing) endpointOf(member *snapshot.Member) (_ engine.Endpoint, unseated bool) {
	var home engine.Endpoint
	if a.named() {
		home.Hostname = member.Name + "." + a.PodDomain
	}
	if a.Row == nil {
		return home, false
	}
	current, wanted := member.Info.Announced.Endpoint, engine.Endpoint{}
	if seat, held := a.Row.held[member.Name]; held {
		wanted = a.Row.endpoint(seat.Number)
	}
	isNew := member.Lifecycle == v1alpha1.LifecycleJoining
	reach := reached
	if isNew || current != wanted || wanted.Port == 0 {
		reach = a.approach(member, isNew)
	}
	if reach == reached && current == wanted {
		a.Seated++
		return wanted, false
	}
	switch {
	case reach == reached, reach == expected && isNew && (current == wanted || member.Info.SlotsOK == 0):
		return wanted, true
	case current.Port == 0, reach == missed && (a.Vacating || isNew):
		return home, true
	default:
		a.Settled = false
		return current, true
	}
}

// reach is what is known of the way to a member through its seat.
type reach int

const (
	missed reach = iota
	untried
	// expected is a seat that kube-proxy is about to lead there. A server that has yet to join announces it already, so
	// that its sync need not wait. It has no clients, and gets neither slots nor the primary role from others.
	expected
	reached
)

func (a *announcing) approach(member *snapshot.Member, isNew bool) reach {
	seat, held := a.Row.held[member.Name]
	if !held || slices.Contains(a.Row.unrecorded, member.Name) {
		a.wait("waiting for a free seat for %s on Service %q", member.Name, a.Row.Service.Name)
		return missed
	}
	address, waited, info := a.Row.inside(seat.Number), a.seen.Now.Sub(seat.Since), member.Info
	if !a.Row.serves(seat.Number, a.seen.Now) {
		if a.wait("waiting for port %d of Service %q to be served", address.Port(), a.Row.Service.Name); waited > BalancerPatience {
			a.Stall = fmt.Sprintf("the load balancer does not serve port %d of Service %q; see that Service's events, and the provider's limit on ports",
				address.Port(), a.Row.Service.Name)
		}
		return missed
	}
	knock, certified := a.seen.Seating.Knocks[member.Name], member.Node.Status.Live.TLSRevision == a.TLSRevision
	if knock.Address == address && knock.Err == nil && certified || a.seen.Memory.Seating.Reached[member.Name] == address && isNew {
		a.Reached[member.Name] = address
		return reached
	}
	// A knock that comes too early can cost the pass its timeout.
	if a.wait("waiting for the seat of %s to be reachable", member.Name); !isNew || waited > lingerTime || info.StateOK && (info.LinkUp || info.Primary) {
		a.Untried[member.Name] = address
	}
	switch {
	case waited < hopeTime && certified:
		return expected
	case knock.Address != address || knock.Err == nil:
		return untried
	case waited > knockPatience:
		a.Stall = cmp.Or(a.Stall, fmt.Sprintf("the operator cannot reach %s through its seat %s, so it gets no slots or clients; "+
			"check kube-proxy, and that network policies admit the operator through Service %q", member.Name, address, a.Row.Service.Name))
	}
	return missed
}

// awaitGossip waits until every server has heard what the others announce, which takes up to half the node timeout.
func (a *announcing) awaitGossip() {
	for _, view := range views(a.seen.Members) {
		for _, member := range a.seen.Members {
			if member.Info != nil && !member.Leaving() && view.Trusts(member.ID) && !tells(view.Peers[member.ID], member) {
				a.wait("waiting for the servers to learn each other's addresses")
				a.Settled = false
				return
			}
		}
	}
}

func tells(peer topology.Peer, member *snapshot.Member) bool {
	own := member.Info.Announced.Endpoint
	return peer.Listed == engine.Endpoint{IP: cmp.Or(own.IP, member.Pod.IP), Port: cmp.Or(own.Port, engine.Port), Hostname: own.Hostname}
}
