package seats

import (
	"cmp"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
)

// A roll leaves one seat over, and a scale-in several. Subscribers dial such an address for ever, and an idle client of a
// lone member knows no other. So a member stands in on all seats that have had a holder, and that no new member needs.

// Recall frees a seat that a stand-in has left. It first closes the connections of that member's clients: one that came
// through the seat would be redirected to the address that it already has, again and again.
type Recall struct {
	StandIn string
	Freed   *discoveryv1.EndpointSlice
}

func (a *assigning) mayStandIn(member *snapshot.Member) bool {
	return member.Lifecycle == v1alpha1.LifecycleActive && a.mayTake(member)
}

// standInAmong prefers a replica, which redirects every command and so makes clients look again.
func (a *assigning) standInAmong(members []*snapshot.Member) (standIn *snapshot.Member) {
	for _, member := range members {
		if a.mayStandIn(member) && (standIn == nil || standIn.Info.Primary && !member.Info.Primary) {
			standIn = member
		}
	}
	return standIn
}

// sendStandIn opens the free seats once no further member is to come, and between operations.
func (a *assigning) sendStandIn() {
	var standIn *snapshot.Member
	if !slices.ContainsFunc(a.seen.Members, func(member *snapshot.Member) bool { return !a.mayStandIn(member) }) {
		standIn = a.standInAmong(a.seen.Members)
	} else if a.Complete {
		standIn = a.standInAmong(a.Lasting)
	}
	for number := range a.seats {
		if standIn != nil && a.stored[number] != nil && a.free(number, "") {
			a.seats[number] = resources.Seat{Number: number, StandIn: standIn.Name, Pod: standIn.Object, Since: a.seen.Now}
		}
	}
}

// opening reports whether some kube-proxy may still refuse a stand-in's seat. Nobody knocks at those.
func (a *assigning) opening(seat resources.Seat) bool {
	return seat.StandIn != "" && a.seen.Now.Sub(seat.Since).Abs() < lingerTime
}

// passOn leads seats straight from a member that leaves to a stand-in. One that closed would open again just
// when that member's clients dial it, and a dial hangs if it comes while kube-proxy opens a port.
func (a *assigning) passOn(spare int) {
	for number := range a.seats {
		seat := &a.seats[number]
		if seat.Pod != nil || !a.open(number) {
			continue
		}
		// The record has room for one member that may still have clients through it.
		leaver := a.seen.Member(cmp.Or(seat.StandIn, seat.Holder))
		if leaver == nil || !leaver.Leaving() || seat.StandIn != "" && a.seen.Member(seat.Holder) != nil {
			continue
		}
		// In a roll a holder's seat is its successor's. One that is evicted leaves with all its clients, who dial it at once.
		evicted := seat.StandIn == "" && leaver.Pod.Terminating
		if standIn := a.standInAmong(a.Lasting); standIn != nil && (evicted || spare > 0 && (a.Complete || seat.StandIn != "")) {
			seat.Holder, seat.StandIn, seat.Pod, spare = leaver.Name, standIn.Name, standIn.Object, spare-1
		}
	}
}

// unusedSeats counts those that no client knows, and that a new member can have at once.
func (a *assigning) unusedSeats() (count int) {
	for number := a.highest + 1; number < len(a.seats); number++ {
		if a.serves(number, a.seen.Now) && a.free(number, "") {
			count++
		}
	}
	return count
}

// emptySeats counts those that clients may know, and that a new member can soon have.
func (a *assigning) emptySeats() (count int) {
	for number, seat := range a.seats {
		heldUp := a.taken(seat) && !a.open(number) && a.seen.Now.Sub(seat.Since) > hopeTime
		if seat.Pod == nil && a.stored[number] != nil && !heldUp {
			count++
		}
	}
	return count
}

// recallStandIns empties a seat for each new member while its pod starts, so that it is free by the time that runs.
func (a *assigning) recallStandIns(needed int) {
	for number, seat := range a.seats {
		if needed > 0 && seat.Pod != nil && a.seen.Member(seat.Holder) == nil {
			a.seats[number].Pod, needed = nil, needed-1
		}
	}
}

// awaitsRecall reports whether a seat no longer leads to its stand-in, as far as any kube-proxy knows.
func (a *assigning) awaitsRecall(seat resources.Seat) bool {
	standIn := a.seen.Member(seat.StandIn)
	emptied := seat.Pod == nil && a.seen.Member(seat.Holder) == nil && a.seen.Now.Sub(seat.Since) > lingerTime
	return emptied && standIn != nil && standIn.Info != nil && !standIn.Leaving()
}
