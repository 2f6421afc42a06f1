package topology

import (
	"cmp"
	"slices"
)

// retireTheSurplus removes drained shards, and one member too many from each other shard.
func (p *planning) retireTheSurplus() {
	for _, sh := range p.shards {
		switch {
		case p.touched[sh] || !sh.quiet():
		case sh.slotCount == 0 && !p.covered && slices.ContainsFunc(sh.nodes, p.followsForeign):
			// It only seems to have no slots: they are with that primary.
		case sh.doomed && sh.slotCount == 0:
			p.removeShard(sh)
		case sh.slotCount == 0 || sh.serving() && !sh.leader.Server.Paused:
			p.trim(sh)
		}
	}
}

func (p *planning) removeShard(sh *shard) {
	p.step("removing shard %d", sh.index)
	// Until all have heard who owns its slots now, clients are still sent to it.
	remembered := sh.leader != nil && slices.ContainsFunc(p.stayingViews, func(view *View) bool { return !view.Peers[sh.leader.ID].Slots.Empty() })
	if remembered || !p.covered && !p.founding || count(sh.nodes, p.expendable) < len(sh.nodes) {
		return
	}
	for _, n := range sh.nodes {
		p.retire(n, "its shard is being removed")
	}
}

func (p *planning) trim(sh *shard) {
	members, synced := p.counted(sh), p.synced(sh)
	for _, n := range sh.nodes {
		switch {
		case n.leaving() || n == sh.leader || synced < p.copies():
		case n.Deleted && p.expendable(n):
			p.retire(n, "it was deleted")
		case n.hopeless() && p.expendable(n):
			p.retire(n, "it makes no progress")
		}
	}
	surplus := len(members) - p.copies()
	// A member that only the operator has lost may be the shard's best copy.
	if surplus <= 0 || slices.ContainsFunc(members, func(n *node) bool { return n.unseen() || n.Succeeding }) {
		return
	}
	// One more is in order while it is on its way to replace another.
	replacing := sh.serving() && (sh.leader.shunned() || p.needsRenewal(members) || p.skewed(filter(members, (*node).active)))
	if surplus == 1 && replacing && synced < len(members) {
		return
	}

	for _, n := range p.byDispensability(sh, members) {
		others := synced
		if n.inSync() {
			others--
		}
		if n.linked() && others < p.copies() && sh.slotCount > 0 {
			continue
		}
		switch {
		case n != sh.leader && p.expendable(n):
			p.retire(n, p.whySurplus(n))
		case n == sh.leader && sh.serving() && p.outdated(n):
			p.handOver(sh, n.whyOutdated(), func(heir *node) bool { return !p.outdated(heir) && !heir.shunned() })
		case n == sh.leader && sh.serving() && n.shunned():
			// evacuate hands over first.
		default:
			continue
		}
		return
	}
}

// byDispensability sorts members so that the one whose loss leaves the shard best comes first.
func (p *planning) byDispensability(sh *shard, members []*node) []*node {
	rank := func(n *node) int {
		switch {
		// A shunned primary's refuge may be outdated. Retired before the handover, it would be made again without end.
		case n != sh.leader && (n.shunned() || p.outdated(n) && (sh.leader == nil || !sh.leader.shunned())):
			return 0
		case n != sh.leader && !n.linked():
			return 1
		case p.outdated(n) || n.shunned():
			return 2
		default:
			return 3
		}
	}
	inZone, onHost := map[string]int{}, map[string]int{}
	for _, n := range members {
		inZone[n.Pod.Zone]++
		onHost[n.Pod.Host]++
	}
	sorted := slices.Clone(members)
	slices.SortStableFunc(sorted, func(a, b *node) int {
		return cmp.Or(rank(a)-rank(b), before(!a.linked(), !b.linked()), before(!a.answers(), !b.answers()), before(a.shunned(), b.shunned()),
			before(!a.linked() && p.outdated(a), !b.linked() && p.outdated(b)),
			inZone[b.Pod.Zone]-inZone[a.Pod.Zone], onHost[b.Pod.Host]-onHost[a.Pod.Host])
	})
	return sorted
}

func (p *planning) whySurplus(n *node) string {
	switch {
	case p.outdated(n):
		return n.whyOutdated()
	case n.shunned():
		return n.whyShunned()
	default:
		return "its shard has enough copies"
	}
}

// dropWorkOnRetired takes back what earlier steps planned for members that a later one retires.
func (p *planning) dropWorkOnRetired() {
	retired := map[string]bool{}
	for n := range p.retiring {
		retired[n.Name] = true
	}
	p.plan.Actions = slices.DeleteFunc(p.plan.Actions, func(action Action) bool {
		switch a := action.(type) {
		case Start:
			return retired[a.Member]
		case Activate:
			return retired[a.Member]
		case Follow:
			return retired[a.Member]
		case Replicate:
			return retired[a.Member]
		case Unseal:
			return p.desired.Standalone && retired[a.Member]
		default:
			return false
		}
	})
}
