package topology

import (
	"cmp"
	"slices"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Roll is how far a roll has come, in shards. It is zero if there is none.
type Roll struct {
	Done, InMotion, Waiting, Total int
	// Changed is that of some outdated member.
	Changed string
}

// roll adds one up-to-date member to shards that have an outdated or badly placed one.
// retireTheSurplus does the rest, so a shard never has fewer copies than it should.
func (p *planning) roll() {
	var due []*shard
	outdated, places := 0, max(1, p.desired.Width)
	if p.untried() {
		places = 1
	}
	for _, sh := range p.shards {
		members := p.counted(sh)
		outdated += count(members, p.outdated)
		hasCanary := slices.ContainsFunc(sh.nodes, func(n *node) bool { return p.canary(n) && (!p.retiring[n] || n.Pod.Phase == PodPending) })
		// A volume that was started with the new revision has been a trial of it too.
		hasCanary = hasCanary || p.untried() && slices.ContainsFunc(sh.nodes, func(n *node) bool { return n.held() && !p.outdated(n) && !n.leaving() })
		if hasCanary || len(members) > p.copies() {
			places--
		}
		if sh.serving() && p.needsRenewal(members) {
			due = append(due, sh)
		}
	}
	if len(due) == 0 {
		return
	}
	if outdated > 0 {
		p.step("replacing nodes: %d to go", outdated)
	} else {
		p.step("spreading shard %d over zones", due[0].index)
	}
	if places <= 0 || !p.covered || len(p.foreign) > 0 || p.reshaping && !p.untried() {
		return
	}
	begun := func(sh *shard) bool {
		return slices.ContainsFunc(p.counted(sh), func(n *node) bool { return !p.outdated(n) })
	}
	due = slices.DeleteFunc(due, func(sh *shard) bool { return len(p.counted(sh)) > p.copies() })
	slices.SortStableFunc(due, func(a, b *shard) int { return cmp.Or(before(!a.doomed, !b.doomed), before(begun(a), begun(b))) })
	for _, sh := range due[:min(places, len(due))] {
		// A repair that cannot start does not hold the roll up: the new revision may be its cure.
		members := p.counted(sh)
		if len(members) == p.copies() && !p.adds(sh) && count(members, func(n *node) bool { return n.linked() || n.blocked() && p.outdated(n) }) == len(members) {
			p.do(Create{Shard: sh.index, Join: v1alpha1.JoinReplica, Attempt: p.nextAttempt(sh)})
		}
	}
}

// adds reports whether this plan already makes an up-to-date member in the shard, as a refuge for its primary.
func (p *planning) adds(sh *shard) bool {
	return slices.ContainsFunc(p.plan.Actions, func(action Action) bool {
		create, creates := action.(Create)
		return creates && create.Shard == sh.index && create.Like == ""
	})
}

func (p *planning) rollProgress() Roll {
	roll := Roll{Total: len(p.shards)}
	for _, sh := range p.shards {
		old := slices.IndexFunc(sh.nodes, func(n *node) bool { return !n.ghost && n.Revision != p.desired.Revision })
		switch {
		case old < 0:
			roll.Done++
			continue
		case sh.waits:
			roll.Waiting++
		case slices.ContainsFunc(sh.nodes, func(n *node) bool { return n.Revision == p.desired.Revision }):
			roll.InMotion++
		}
		roll.Changed = cmp.Or(roll.Changed, sh.nodes[old].Changed)
	}
	if roll.Done == roll.Total || p.founding {
		return Roll{}
	}
	return roll
}

func (p *planning) needsRenewal(members []*node) bool {
	return slices.ContainsFunc(members, p.outdated) || p.skewed(filter(members, (*node).linked))
}

// skewed reports whether members are spread more unevenly than a required spread allows.
func (p *planning) skewed(members []*node) bool {
	if len(p.desired.SpreadOver) < 2 {
		return false
	}
	fewest, most := len(members), 0
	for _, zone := range p.desired.SpreadOver {
		here := count(members, func(n *node) bool { return n.Pod.Zone == zone })
		fewest, most = min(fewest, here), max(most, here)
	}
	return most-fewest > 1
}
