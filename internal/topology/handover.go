package topology

import (
	"cmp"
	"slices"
)

// evacuate moves the primary role off pods that are being deleted, and off members that are shunned.
func (p *planning) evacuate() {
	for _, sh := range p.shards {
		switch {
		case !sh.serving():
		case sh.leader.evicted():
			p.step("shard %d: handing over from %s, which is being deleted", sh.index, sh.leader.Name)
			p.handOver(sh, "it is being deleted", func(*node) bool { return true })
		case sh.leader.shunned():
			p.step("shard %d: handing over from %s, as %s", sh.index, sh.leader.Name, sh.leader.whyShunned())
			p.handOver(sh, sh.leader.whyShunned(), func(n *node) bool { return !n.shunned() })
		}
	}
}

// handOver makes a plain failover to the best fit replica, as soon as one is sure to succeed. One that
// does not succeed holds the shard's writes for seconds.
func (p *planning) handOver(sh *shard, why string, fit func(*node) bool) {
	if p.desired.Standalone {
		p.stepDown(sh, why, fit)
		return
	}
	leader := sh.leader
	if p.electing || p.touched[sh] || !sh.quiet() || leader.Server.Paused || p.overcredited(leader) {
		return
	}
	// An idle primary is at offset 0, like an empty replica, so Valkey would hand over to one that is not in sync.
	heirs := filter(leader.followers, func(n *node) bool {
		// Clients may have no way to an heir without a seat. Only the loss of the data is worse.
		return n.shard == sh && fit(n) && (!n.Seat.Missing || leader.evicted()) && !n.evicted() && !p.retiring[n] && n.inSync() &&
			n.asReadyAs(leader) && n.onBusWith(leader) &&
			leader.Server.View.Peers[n.ID].Follows == leader.ID && n.Server.View.Trusts(leader.ID) &&
			n.Server.View.Peers[leader.ID].Slots.Equal(leader.slots) && p.wouldElectNow(n)
	})
	if len(heirs) == 0 {
		return
	}
	primariesOn := map[string]int{}
	for _, owner := range p.owners {
		primariesOn[owner.Pod.Host]++
	}
	heir := slices.MinFunc(heirs, func(a, b *node) int {
		return cmp.Or(before(!a.Seat.Missing, !b.Seat.Missing), before(!a.shunned(), !b.shunned()), before(!p.outdated(a), !p.outdated(b)),
			before(a.active(), b.active()), primariesOn[a.Pod.Host]-primariesOn[b.Pod.Host])
	})
	if !leader.evicted() && p.newcomerMeets(leader, heir) {
		return
	}
	p.electing, p.touched[sh] = true, true
	p.do(Failover{Member: heir.Name, Primary: leader.Name, Mode: FailoverPlain, Why: why})
}

// newcomerMeets reports whether a new server is just getting to know a primary and its heir. It would miss what the heir
// says before a failover, and Valkey can then loop for ever over who follows whom.
func (s *survey) newcomerMeets(leader, heir *node) bool {
	return slices.ContainsFunc(s.staying, func(n *node) bool {
		meets := n != leader && n != heir && n.joining() && s.now.Sub(n.Pod.Since) < gossipPatience && (!n.alone() || !n.awaitsSeat(s.now))
		return meets && (!n.onBusWith(leader) || !n.onBusWith(heir))
	})
}

// overcredited reports whether a server still credits a primary with slots that have moved on. It would credit
// the heir with them, at a higher epoch, and tell their owner to delete its keys.
func (s *survey) overcredited(leader *node) bool {
	return slices.ContainsFunc(s.stayingViews, func(view *View) bool {
		moved := view.Peers[leader.ID].Slots.Minus(leader.slots)
		return view.Trusts(leader.ID) && slices.ContainsFunc(s.owners, func(n *node) bool {
			return (n.answers() || n.Volume.Exists) && !n.slots.Intersect(moved).Empty()
		})
	})
}
