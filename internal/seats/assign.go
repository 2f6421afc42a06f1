package seats

import (
	"maps"
	"net/netip"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// assigning is one assignment of a row's seats in the making.
type assigning struct {
	*Row
	seen   *snapshot.Snapshot
	stored map[int]*discoveryv1.EndpointSlice
	seats  []resources.Seat
	// highest is the last seat on record. Those before it were given out first.
	highest int
	// listed is filled by listings when it is first needed.
	listed map[netip.AddrPort][]topology.ID
}

// Assign returns the EndpointSlices to write. One without a resource version is new. As each is a seat's only
// record and names one pod, no seat leads to two.
func (r *Row) Assign(seen *snapshot.Snapshot) (writes []*discoveryv1.EndpointSlice, recalls []Recall) {
	a := &assigning{Row: r, seen: seen, highest: -1, stored: map[int]*discoveryv1.EndpointSlice{}, seats: make([]resources.Seat, len(r.ports))}
	r.held = make(map[string]resources.Seat, len(seen.Members))
	for number := range a.seats {
		a.seats[number].Number = number
	}
	for i := range seen.Seating.Slices {
		if seat, ok := resources.SeatOf(&seen.Seating.Slices[i], r.Service.Name); ok && seat.Number < len(a.seats) {
			a.stored[seat.Number], a.seats[seat.Number], a.highest = &seen.Seating.Slices[i], seat, max(a.highest, seat.Number)
		}
	}
	a.keepLeads()
	newcomers := slices.DeleteFunc(slices.Clone(seen.Members), func(member *snapshot.Member) bool {
		_, seated := r.held[member.Name]
		return seated || member.Leaving() && !takesClients(member) || member.Pod.Phase > topology.PodRunning
	})
	a.passOn(a.emptySeats() - len(newcomers))
	a.recallStandIns(len(newcomers) - a.emptySeats() - a.unusedSeats())
	for _, member := range newcomers {
		if a.mayTake(member) {
			a.seat(member)
		}
	}
	if len(newcomers) == 0 && len(r.held) == len(seen.Members) {
		a.sendStandIn()
	}
	for _, seat := range a.seats {
		r.Vacant = r.Vacant || seat.Pod == nil && a.stored[seat.Number] != nil || a.opening(seat)
		if write := a.write(seat); write != nil {
			writes, r.opens = append(writes, write), r.opens || !a.open(seat.Number) && len(write.Endpoints) > 0
		} else if standIn := seat.StandIn; a.awaitsRecall(seat) {
			seat.Holder, seat.StandIn = "", ""
			recalls = append(recalls, Recall{standIn, a.write(seat)})
		}
	}
	return writes, recalls
}

// takesClients is false as soon as a member is retired, so that its seat no longer leads there by the time that its
// address stops answering.
func takesClients(member *snapshot.Member) bool {
	hasSlots := member.Info != nil && !member.Info.View.Peers[member.ID].Slots.Empty()
	return member.Object != nil && member.Pod.Phase == topology.PodRunning && (!member.Leaving() || hasSlots)
}

func (a *assigning) mayTake(member *snapshot.Member) bool {
	record := member.Node.Status.Live
	return takesClients(member) && member.Info != nil && (!a.External || record.ACLRevision != "" && !record.Anonymous)
}

func (a *assigning) announces(member *snapshot.Member, seat int) bool {
	endpoint := a.endpoint(seat)
	return member.Info != nil && member.Info.Announced.IP == endpoint.IP && member.Info.Announced.Port == endpoint.Port
}

// keepLeads leads each seat on to its holder or its stand-in.
func (a *assigning) keepLeads() {
	for number, seat := range a.seats {
		holder, standIn := a.seen.Member(seat.Holder), a.seen.Member(seat.StandIn)
		// A node that was made anew for its claim has the name of the one that left.
		if seat.StandIn != "" && holder != nil && !holder.Leaving() {
			a.seats[number].Holder = ""
		}
		switch {
		case seat.StandIn == "" && holder != nil && takesClients(holder):
			a.hold(number, holder)
		case standIn != nil && takesClients(standIn) && a.open(number):
			a.seats[number].Pod = standIn.Object
		}
	}
}

// open reports whether a seat leads somewhere before this assignment.
func (a *assigning) open(number int) bool {
	return a.stored[number] != nil && len(a.stored[number].Endpoints) > 0
}

func (a *assigning) hold(number int, member *snapshot.Member) {
	seat := &a.seats[number]
	seat.Holder, seat.StandIn, seat.Pod = member.Name, "", member.Object
	seat.Entry = a.External && member.Lifecycle != v1alpha1.LifecycleJoining && (member.Info != nil || member.PodHas(resources.ReadinessGate))
	a.held[member.Name] = *seat
}

func (a *assigning) taken(seat resources.Seat) bool {
	return a.seen.Member(seat.Holder) != nil || a.seen.Member(seat.StandIn) != nil
}

// free reports whether a seat has no stand-in, and its last holder is gone: its node is, and no server sends clients there for another than taker.
func (a *assigning) free(number int, taker topology.ID) bool {
	if a.taken(a.seats[number]) {
		return false
	}
	endpoint := a.endpoint(number)
	if a.listed == nil {
		a.listed = listings(a.seen.Members, endpoint.IP)
	}
	return !slices.ContainsFunc(a.listed[netip.AddrPortFrom(endpoint.IP, endpoint.Port)], func(id topology.ID) bool { return id != taker })
}

// listings returns, by address, the servers that any server may send clients to. The seats are at host.
func listings(members []*snapshot.Member, host netip.Addr) map[netip.AddrPort][]topology.ID {
	listed := map[netip.AddrPort][]topology.ID{}
	add := func(id topology.ID, address netip.AddrPort) { listed[address] = append(listed[address], id) }
	for _, view := range views(members) {
		for id, peer := range view.Peers {
			add(id, netip.AddrPortFrom(peer.Listed.IP, peer.Listed.Port))
		}
	}
	// A retired one that is out of touch may have been forgotten, and the slice that named it goes with a stand-in's pod.
	for _, member := range members {
		if member.Info == nil && member.Leaving() && member.Pod.Phase == topology.PodRunning {
			add(member.ID, netip.AddrPortFrom(host, uint16(member.Node.Status.SeatPort)))
		}
	}
	return listed
}

// best returns the free seat that the member announces, or else the one that was left last, which most clients know.
func (a *assigning) best(member *snapshot.Member) (best int) {
	best = -1
	for number, seat := range a.seats {
		switch {
		case !a.free(number, member.ID):
		case a.announces(member, number):
			return number
		case best < 0 || seat.Since.After(a.seats[best].Since):
			best = number
		}
	}
	return best
}

func (a *assigning) seat(member *snapshot.Member) {
	if number := a.best(member); number >= 0 {
		a.seats[number].Since = a.seen.Now
		a.hold(number, member)
		a.unrecorded = append(a.unrecorded, member.Name)
	}
}

// write returns nil if the stored slice says the same.
func (a *assigning) write(seat resources.Seat) *discoveryv1.EndpointSlice {
	stored := a.stored[seat.Number]
	if !a.open(seat.Number) && a.wouldMislead(a.seen.Member(seat.Holder)) {
		seat.Pod = nil
	}
	// The record of a seat that clients know may have gone with a pod that was deleted by force.
	if stored == nil && seat.Pod == nil && seat.Number > a.highest && a.free(seat.Number, "") {
		return nil
	}
	if a.open(seat.Number) && seat.Pod == nil {
		seat.Since = a.seen.Now
	}
	if stored != nil && resources.SliceSays(stored, a.seen.Cluster, a.Service.Name, seat) {
		return nil
	}
	wanted := resources.SeatSlice(a.seen.Cluster, a.Service.Name, a.Service.Spec.IPFamilies[0], seat)
	if stored == nil {
		return wanted
	}
	updated := stored.DeepCopy()
	updated.Endpoints, updated.Ports, updated.OwnerReferences = wanted.Endpoints, wanted.Ports, wanted.OwnerReferences
	maps.Copy(updated.Labels, wanted.Labels)
	updated.Annotations = wanted.Annotations
	return updated
}

// wouldMislead reports whether a new member of a running cluster has heard of no slot. A client that asks it for
// the layout, at an address that it remembers, may keep the empty answer for a minute.
func (a *assigning) wouldMislead(holder *snapshot.Member) bool {
	return a.Formed && holder != nil && holder.Lifecycle == v1alpha1.LifecycleJoining && (holder.Info == nil || holder.Info.SlotsOK == 0)
}

// views returns what the servers believe, each belief once.
func views(members []*snapshot.Member) (distinct []*topology.View) {
	known := map[*topology.View]bool{}
	for _, member := range members {
		if member.Info != nil && !known[member.Info.View] {
			known[member.Info.View], distinct = true, append(distinct, member.Info.View)
		}
	}
	return distinct
}
