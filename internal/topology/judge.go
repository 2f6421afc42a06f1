package topology

import (
	"cmp"
	"fmt"
	"slices"
)

// This file chooses among a shard's volumes, once servers have loaded them. Offsets cannot tell: each starts at 0.

const notBack = "the last primary's volume did not come back"

// uncontested returns the slots of a server that none is known to have taken over with a higher epoch.
func (r *revival) uncontested(n *node) Slots {
	if r.desired.Standalone {
		if leader := n.shard.leader; leader != nil {
			return n.slots
		}
		return n.LastSlots
	}
	left := n.self.Slots
	for _, view := range r.views {
		for id, peer := range view.Peers {
			if rival := r.byID[id]; id != n.ID && peer.Epoch > n.self.Epoch && !rival.answers() {
				left = left.Minus(peer.Slots)
			} else if id != n.ID && rival.answers() && rival.self.Epoch > n.self.Epoch {
				left = left.Minus(rival.self.Slots)
			}
		}
	}
	return left
}

// loaded counts the keys that a volume had, though they may have expired since.
func (n *node) loaded() int64 { return n.Server.Keys + n.Server.Expired }

// lineup is a shard's volumes, as they are compared.
type lineup struct {
	// present have loaded, the best first, and absent have not.
	present, absent []*node
	// primaries are those of the present that have slots.
	primaries []*node
	// inDoubt is true if no record names a standalone's primary, and an absent one may have been it.
	inDoubt bool
}

func (r *revival) lineUp(sh *shard) lineup {
	l := lineup{
		present: filter(r.dormant[sh], func(n *node) bool { return n.answers() && !r.outranked(n) }),
		absent:  filter(r.dormant[sh], func(n *node) bool { return !n.answers() }),
	}
	// Between copies that are near in time, the count is the better guide: a record of staleness may be moments old.
	slices.SortStableFunc(l.present, func(a, b *node) int {
		return cmp.Or(before(!a.Volume.LeftBehind, !b.Volume.LeftBehind), cmp.Compare(b.loaded(), a.loaded()), before(!a.Stale, !b.Stale))
	})
	var taken Slots
	l.primaries = filter(l.present, func(n *node) bool {
		claimed := r.uncontested(n).Minus(taken)
		taken = taken.Union(claimed)
		return !claimed.Empty()
	})
	l.inDoubt = r.desired.Standalone && sh.leader == nil && slices.ContainsFunc(l.absent, func(n *node) bool { return !n.LastSlots.Empty() })
	return l
}

// judge lets the last primary's volume serve, or else the fullest.
func (r *revival) judge(sh *shard) {
	l := r.lineUp(sh)
	switch copies := filter(l.present, func(n *node) bool { return n.Server.Keys > 0 }); {
	case len(l.primaries) > 0:
		for _, primary := range l.primaries {
			r.judgePrimary(primary, l)
		}
		// A shard can have had a second primary, with some of its slots.
		for _, second := range filter(l.absent, func(n *node) bool { return !n.slots.Empty() }) {
			if i := slices.IndexFunc(copies, func(n *node) bool { return n.self.Follows == second.ID }); i >= 0 {
				r.free(copies[i], notBack, second.slots)
			}
		}
	case len(copies) > 0:
		r.free(copies[0], notBack, r.inheritance(copies[0]))
	case len(l.absent) > 0:
		r.stallOnVolume(l.absent[0])
	default:
		for _, n := range l.present {
			r.do(Discard{Claim: n.Name})
		}
		r.step("shard %d: its volumes are empty", sh.index)
	}
}

// judgePrimary lets a primary's volume serve, unless it is damaged or was succeeded, and another has more.
func (r *revival) judgePrimary(primary *node, l lineup) {
	why, slots := fmt.Sprintf("the files of the last primary %s are cut off", primary.Name), primary.slots.Union(r.uncontested(primary))
	if !r.cutOff(primary) && primary.loaded() > 0 {
		why = notBack
	}
	fuller := r.fullerThan(primary, l)
	overrules := func(n *node) bool {
		return r.cutOff(primary) || l.inDoubt || r.succeeded(primary, n) || primary.loaded() == 0 && (!n.Stale || !n.LastSlots.Empty())
	}
	// A cut is usually of a write that was never acknowledged. That takes every other copy to show, and a second primary has dropped its.
	uncopied := r.desired.Replicas > 0 && !slices.ContainsFunc(l.present, r.whole)
	unproven := len(l.primaries) > 1 || primary.loaded() == 0 || uncopied || slices.ContainsFunc(primary.shard.nodes, func(n *node) bool { return n.Volume.Exists && n.ID != "" && !n.answers() })
	switch {
	case slices.ContainsFunc(fuller, overrules):
		r.free(fuller[0], why, slots)
	case l.inDoubt || r.cutOff(primary) && unproven:
		r.free(primary, why, slots)
	default:
		r.free(primary, notBack, r.passedOn(primary, append(filter(l.present, r.cutOff), l.absent...)))
	}
}

// fullerThan returns the copies of a primary that have more keys than it.
func (r *revival) fullerThan(primary *node, l lineup) []*node {
	return filter(l.present, func(n *node) bool {
		// An earlier primary, or a replica of one, is older, but may be all that is left.
		deposed := !slices.Contains(l.primaries, n) && !n.self.Slots.Intersect(primary.self.Slots).Empty()
		orphan := !n.isPrimary() && !slices.Contains(l.primaries, r.byID[n.self.Follows])
		return (r.desired.Standalone || n.self.Follows == primary.ID || r.discredited(primary) && (deposed || orphan)) && n.loaded() > primary.loaded()
	})
}

// discredited reports whether a primary's volume may be worse than one that never followed it.
func (r *revival) discredited(primary *node) bool {
	return r.cutOff(primary) || primary.loaded() == 0 || primary.Volume.Replaced
}

// succeeded reports whether the records say that n served last. An heir may have taken over with no higher an epoch than its dead primary's.
func (r *revival) succeeded(primary, n *node) bool {
	recorded := primary.Stale && !n.LastSlots.Empty() && (primary.LastSlots.Empty() || !n.Stale)
	// Only a standalone's primary is marked Leaving while it serves.
	retired := primary.leaving() && !n.leaving() && (primary.LastSlots.Empty() || !r.desired.Standalone)
	return recorded || retired || n.Name == r.desired.Choice.Predecessor
}

// inheritance returns the slots that a replica's volume would serve in place of its primary's.
func (r *revival) inheritance(replica *node) Slots {
	if r.desired.Standalone {
		return AllSlots()
	}
	slots := replica.Server.View.Peers[replica.self.Follows].Slots
	for _, n := range replica.shard.nodes {
		slots = slots.Union(n.slots)
	}
	return slots
}

// passedOn returns the slots that a primary may have lost, by the record, to a member whose volume has not come back whole.
func (r *revival) passedOn(primary *node, others []*node) (slots Slots) {
	for _, n := range others {
		if n != primary {
			slots = slots.Union(n.LastSlots)
		}
	}
	return r.uncontested(primary).Intersect(slots)
}

func (r *revival) free(n *node, why string, setBack Slots) {
	importers := r.unheardImporters(n)
	if !n.self.Slots.Empty() {
		importers = append(importers, r.possibleImporters(n.shard)...)
	}
	if absent := filter(importers, func(importer *node) bool { return !importer.answers() }); len(absent) > 0 {
		r.stallOnVolume(absent[0])
		return
	}
	if r.aboutToBeDeposed(n) {
		r.step("shard %d: waiting for %s to hear from the other servers", n.Shard, n.Name)
		return
	}
	r.step("shard %d: serving from the volume of %s", n.Shard, n.Name)
	r.do(Free{Member: n.Name, Why: why, SetBack: setBack})
}
