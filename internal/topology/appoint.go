package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

const (
	// copyPatience is how long a promotion waits for a silent member that may have more.
	copyPatience = 5 * time.Second
	// leastSilence keeps a few lost readings from giving up on a primary whose replicas are cut off.
	leastSilence = 3 * time.Second
)

// appoint gives a standalone whose primary does not serve the best one that it can have, and reports whether it did.
// Until a member serves, the choice is made anew each time: an earlier one may not have been carried out.
func (p *planning) appoint(sh *shard) bool {
	leader := sh.leader
	if p.finishSteppingDown(leader) || p.stillHeard(sh) || leader != nil && leader.silent() && !p.givenUp(leader) {
		return false
	}
	heir, blank := p.bestCopy(sh), false
	if !p.founding && p.betterMayCome(sh, heir) {
		return false
	}
	if heir == nil {
		fit := filter(sh.nodes, func(n *node) bool { return n.answers() && !n.evicted() })
		if len(fit) == 0 {
			return false
		}
		heir, blank = slices.MinFunc(fit, p.byProspects), true
	}

	promote := Promote{Member: heir.Name, Lost: blank && p.formed(), Mode: FailoverTakeover, Why: "the primary is dead"}
	if leader != nil && leader != heir && !blank {
		promote.Former, promote.Retires = leader.Name, leader.silent()
		if leader.dead() && leader.leaving() && !heir.Stale {
			promote.Mode, promote.Why = FailoverPlain, "it has stepped down"
		} else if !leader.dead() {
			promote.Why = "the primary is lost"
		}
	}
	for _, n := range sh.nodes {
		// One that has stepped down refuses connections, and kube-proxy is quicker with one change than with two.
		if n != heir && n.Label == v1alpha1.RolePrimary && !n.SteppedDown {
			promote.Displaces = append(promote.Displaces, n.Name)
		}
	}
	if last := p.desired.Choice.Member; last != "" && last != heir.Name && (leader == nil || leader.Label != v1alpha1.RoleReplica) {
		p.plan.Choice.Predecessor = last
	}
	p.plan.Choice.Member, p.touched[sh] = heir.Name, true
	p.step("making %s the primary", heir.Name)
	p.do(promote)
	return true
}

// finishSteppingDown deletes the pod of a primary that was left with its port closed, and may still have clients.
// At SIGTERM it waits for its replicas. It reports whether that is worth waiting for.
func (p *planning) finishSteppingDown(leader *node) bool {
	if leader == nil || !leader.silent() || !leader.shutOut() {
		return false
	}
	if slices.ContainsFunc(leader.followers, func(n *node) bool {
		return n.Server.Unheard >= 0 && (!n.Server.LinkUp || n.Server.Unheard < starvedAfter)
	}) {
		p.retire(leader, "it is stepping down")
	} else if !slices.ContainsFunc(leader.followers, p.isCopy) {
		// Its heir has been lost meanwhile, so it may have the last copy.
		p.do(Reopen{Member: leader.Name})
	}
	p.step("waiting for %s to shut down", leader.Name)
	return leader.SilentFor < lostAfter
}

// stillHeard reports whether a replica receives from a server that the operator cannot ask. Clients may reach it too.
func (p *planning) stillHeard(sh *shard) bool {
	for _, n := range sh.nodes {
		if !n.answers() || n.isPrimary() || !n.hearsItsPrimary() {
			continue
		}
		switch primary := p.byID[n.self.Follows]; {
		case primary == nil:
			p.stall(StallForeignNodes, "%s copies %s, which belongs to no ValkeyNode; stop that server, or run REPLICAOF NO ONE on the replica", n.Name, n.Server.Upstream)
		case primary.answers() || primary.Pod.Phase == PodExited || primary.SteppedDown:
			continue
		default:
			p.stall(StallUnreachable, "the operator gets no answer from %s, which its replicas still hear %s", primary.Name, primary.Silence.explain())
		}
		return true
	}
	return false
}

// givenUp reports whether a silent primary that no replica hears is replaced, though clients may still reach it.
func (p *planning) givenUp(leader *node) bool {
	if leader.Label != v1alpha1.RolePrimary {
		// It was chosen and never served.
		p.step("waiting for %s, which was to be the primary", leader.Name)
		return leader.SilentFor > copyPatience
	}
	// Promoting a replica that was out of touch would lose what waiting may save.
	witnesses := filter(leader.followers, func(n *node) bool {
		return p.isCopy(n) && (p.continues(n) && !n.Stale || leader.Pod.HostState != HostReady)
	})
	if len(witnesses) == 0 || leader.Silence.Cause > CauseMute {
		if len(p.views) > 0 {
			p.stallOnCopy(leader)
		}
		return false
	}
	p.step("the primary %s does not answer", leader.Name)
	if leader.crashed() && !leader.leaving() && !slices.ContainsFunc(leader.followers, func(n *node) bool { return n.Server.LinkUp }) {
		return true
	}
	return leader.SilentFor >= leastSilence && !slices.ContainsFunc(witnesses, func(n *node) bool { return n.Server.Unheard >= 0 && n.Server.Unheard < lostAfter })
}

// betterMayCome waits a moment for a silent member that may be ahead of heir. If heir has no keys or was left behind, it waits for good.
func (p *planning) betterMayCome(sh *shard, heir *node) bool {
	for _, n := range sh.nodes {
		switch {
		case n == heir || n == sh.leader && heir != nil && n.silent() || !n.mayHoldData():
		case n.answers() && n.Server.Loading:
			p.step("waiting for %s to load its copy", n.Name)
			return true
		case heir == nil || n.silent() && (heir.Server.Keys == 0 || p.surelyAhead(n, heir)):
			if len(p.views) > 0 {
				p.stallOnCopy(n)
			}
			return true
		case n.silent() && n.SilentFor <= copyPatience && n.Pod.HostState == HostReady && !n.leaving() && !heir.serves():
			p.step("waiting for %s, which may have the latest writes", n.Name)
			return true
		}
	}
	return false
}

// surelyAhead reports whether a silent replica kept up with the last primary, as heir did not, and Kubernetes has not lost it.
func (p *planning) surelyAhead(n, heir *node) bool {
	return n.active() && !n.Stale && n.Pod.HostState == HostReady && !heir.isPrimary() && (heir.Stale || heir.joining() || !p.continues(heir))
}

// byProspects sorts members that have the same data by how long they can stay the primary.
func (p *planning) byProspects(a, b *node) int {
	return cmp.Or(before(!a.evicted(), !b.evicted()), before(!a.shunned(), !b.shunned()), before(!p.outdated(a), !p.outdated(b)), before(a.active(), b.active()))
}
