package topology

import (
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

const (
	// votingPatience is how long a dead primary's heir may ask for votes before it does without.
	votingPatience = 3 * time.Second
	// electionPatience leaves Valkey time for a second election before a person is told.
	electionPatience = 8 * NodeTimeout
)

// restorePrimaries promotes a replica of each primary that is dead, or lost with no majority to say so.
func (p *planning) restorePrimaries() {
	for _, owner := range p.owners {
		if owner.answers() {
			continue
		}
		heir := p.heir(owner)
		// The address of a pod that is gone can be given away before the bus has noticed that its server has ended.
		if owner.dead() || owner.Pod.Phase == PodGone && owner.SilentFor < 2*NodeTimeout {
			p.protectOrphans(owner)
		}
		if !owner.dead() {
			p.awaitElection(owner, heir)
			continue
		}
		if heir == nil {
			// Should it copy whoever gets the address, Valkey would elect it over the real copy.
			// And a replica can be promoted only over a primary that is dead.
			for _, n := range filter(owner.followers, func(n *node) bool { return n.joining() && !n.mayHoldData() || n.hidesCopy() }) {
				p.retire(n, "it has no primary to follow")
			}
			// In a shard that has no primary at all, sureOfVacancies says this.
			if silent := filter(owner.shard.nodes, (*node).silent); owner.shard.serving() && len(silent) > 0 {
				p.stallOnCopy(silent[0])
			}
			continue
		}
		p.step("shard %d: promoting %s, as the primary %s is dead", owner.Shard, heir.Name, owner.Name)
		if owner.SilentFor < votingPatience && !owner.ghost && p.wouldElectNow(heir) {
			p.promote(heir, owner, FailoverForce, "the primary is dead")
		} else {
			p.promote(heir, owner, FailoverTakeover, "the primary is dead")
		}
	}
}

func (p *planning) promote(heir, owner *node, mode FailoverMode, why string) {
	view := heir.Server.View
	believed := view.Peers[owner.ID].Slots
	// If it never heard of any slots, it cannot stand for election, but it can take over.
	if believed.Empty() && (mode != FailoverTakeover || !owner.dead()) || p.wouldSteal(heir, owner) {
		return
	}
	// A sibling that only the operator cannot reach may have been promoted a moment ago.
	rival := slices.ContainsFunc(owner.shard.nodes, func(n *node) bool { return n != owner && n.silent() && view.Trusts(n.ID) })
	if mode == FailoverTakeover && rival || mode != FailoverTakeover && p.electing {
		return
	}
	p.touched[owner.shard], p.electing = true, p.electing || mode != FailoverTakeover
	p.do(Failover{Member: heir.Name, Primary: owner.Name, Mode: mode, Why: why, Frees: heir.creditsToOthers(owner), SetBack: owner.reverted})
}

// creditsToOthers returns the slots of owner that the server still gives to someone else.
func (n *node) creditsToOthers(owner *node) (slots Slots) {
	view := n.Server.View
	if unheard := owner.slots.Minus(view.Peers[owner.ID].Slots); !unheard.Empty() {
		for _, peer := range view.Peers {
			slots = slots.Union(peer.Slots.Intersect(unheard))
		}
	}
	return slots
}

// wouldSteal reports whether the heir would take slots from another owner, who would delete their keys.
// With a new epoch it claims all that it thinks its primary had, and unassigned slots that it has keys of.
func (p *planning) wouldSteal(heir, owner *node) bool {
	view := heir.Server.View
	primary, assigned := view.Peers[owner.ID], 0
	for _, peer := range view.Peers {
		assigned += peer.Slots.Count()
	}
	for _, other := range p.owners {
		if other == owner || other.dead() && !p.promotedFirst(other, owner) {
			continue
		}
		if disputed := other.slots.Intersect(primary.Slots); !disputed.Empty() {
			// Gossip never gives it a claim with an epoch as low as that.
			if other.answers() && other.self.Epoch <= primary.Epoch && owner.dead() && !p.aboutToWin(owner) {
				p.do(Unassign{Member: heir.Name, Slots: disputed})
			}
			return true
		}
		if assigned < SlotCount && other.answers() && view.Trusts(other.ID) && !other.slots.Minus(view.Peers[other.ID].Slots).Empty() {
			return true
		}
	}
	// An importer that has just lost its ValkeyNode passes for foreign until it is missed.
	return slices.ContainsFunc(filter(p.nodes, p.followsForeign), func(replica *node) bool {
		importer := replica.Server.View.Peers[replica.self.Follows]
		return replica.shard != heir.shard && importer.Epoch > primary.Epoch && !importer.Slots.Intersect(primary.Slots).Empty()
	})
}

// promotedFirst reports whether the heir of a dead owner has to be safe from that of another, rival. If each
// would take slots from the other, one of them must begin.
func (p *planning) promotedFirst(owner, rival *node) bool {
	heir := p.heir(owner)
	return heir != nil && heir.mayHoldData() && (owner.Name < rival.Name || heir.Server.View.Peers[owner.ID].Slots.Intersect(rival.slots).Empty())
}

// awaitElection handles a primary that may be alive. Clients may still reach it, so the decision is the
// majority's. Where there can be none, it takes the word of every server and of Kubernetes.
func (p *planning) awaitElection(owner, heir *node) {
	heard := slices.ContainsFunc(p.views, func(view *View) bool { return view.Trusts(owner.ID) })
	switch {
	case len(p.views) == 0:
		// explainWaiting speaks for all of them at once.
	case heard:
		p.stall(StallUnreachable, "the operator gets no answer from %s, the primary of shard %d %s", owner.Name, owner.Shard, owner.Silence.explain())
	case heir != nil && p.wouldElect(heir):
		p.watchElection(owner, heir)
	case heir != nil && p.keptUp(heir, owner) && p.frozen(owner):
		p.step("shard %d: promoting %s, as the primary %s is frozen", owner.Shard, heir.Name, owner.Name)
		p.promote(heir, owner, FailoverTakeover, "the primary is frozen")
	case heir != nil && owner.Pod.HostState != HostReady:
		p.step("shard %d: promoting %s, as the primary %s is lost", owner.Shard, heir.Name, owner.Name)
		p.promote(heir, owner, FailoverTakeover, "the primary and its Kubernetes node are lost")
	default:
		p.stallOnCopy(owner)
	}
}

// watchElection starts an election again that hangs. Valkey itself would wait 20 s, and never elects a replica
// that has been out of touch. Promoting that would lose what waiting may save.
func (p *planning) watchElection(owner, heir *node) {
	if p.lostFor(owner) > 2*NodeTimeout && p.keptUp(heir, owner) && p.wouldElectNow(heir) {
		p.promote(heir, owner, FailoverForce, "the election of a successor hangs")
	}
	if heir.Server.View.Peers[owner.ID].Unanswered > electionPatience {
		p.stallOnCopy(owner)
	} else {
		p.step("shard %d: waiting for Valkey to elect a successor to %s, which does not answer", owner.Shard, owner.Name)
	}
}

// lostFor returns how long no server has had an answer from a member.
func (s *survey) lostFor(n *node) time.Duration {
	var waits []time.Duration
	for _, view := range s.views {
		if view.Knows(n.ID) {
			waits = append(waits, view.Peers[n.ID].Unanswered)
		}
	}
	if len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}

// frozen reports whether a member's process runs no commands, in a cluster too small for an election. The
// network reaches it and no peer hears from it, so no client does. It is retired as soon as it has an heir,
// which fences it.
func (s *survey) frozen(n *node) bool {
	heard := slices.ContainsFunc(s.views, func(view *View) bool { return view.Trusts(n.ID) })
	return len(s.owners) <= 2 && n.silent() && n.Silence.Cause == CauseMute && !heard && s.knownToAny(n)
}

func (p *planning) stallOnCopy(n *node) {
	if n.Pod.HostState == HostReady && n.Silence.Cause > CauseNetwork {
		p.stall(StallUnreachable, "%s does not answer and may still hold the data of shard %d %s", n.Name, n.Shard, n.Silence.explain())
		return
	}
	p.stall(StallUnreachable, "%s does not answer and may still hold the data of shard %d; restore its Kubernetes node %q, "+
		"or if that is off for good, delete the node or taint it node.kubernetes.io/out-of-service", n.Name, n.Shard, n.Pod.Host)
}

// outOfTouch reports whether a silent member is lost to more than the operator. A server that hears from
// no other host is no witness to that: it may be the one that is cut off.
func (s *survey) outOfTouch(n *node) bool {
	if n.Pod.HostState != HostReady {
		return true
	}
	heard := slices.ContainsFunc(s.views, func(view *View) bool { return view.Trusts(n.ID) })
	return !heard && slices.ContainsFunc(s.nodes, func(witness *node) bool {
		if !witness.answers() {
			return false
		}
		// One that is cut off suspects its peers one after another, as their pings fall due.
		line := witness.Server.View.Peers[n.ID]
		return line.Suspected && (line.Unanswered == 0 || line.Unanswered > NodeTimeout*3/2) && slices.ContainsFunc(s.nodes, func(other *node) bool {
			return other.Pod.Host != witness.Pod.Host && !other.dead() && witness.Server.View.Trusts(other.ID)
		})
	})
}

// protectOrphans keeps empty servers off the address that a dead primary's replicas still dial.
func (p *planning) protectOrphans(owner *node) {
	follows := func(n *node) bool {
		if n.answers() {
			// A primary that was started on its volume has had several addresses.
			return !n.Server.Held && (!owner.Volume.Exists || n.Server.Upstream == owner.Pod.IP)
		}
		return n.active() || len(p.views) == 0 || p.saidToFollow(n, owner)
	}
	orphans := filter(owner.shard.nodes, func(n *node) bool {
		// A new replica may have been told to follow too recently for anyone to have heard.
		mayFollow := n.active() || n.Join == v1alpha1.JoinReplica && (len(p.views) == 0 || p.knownToAny(n)) || p.saidToFollow(n, owner)
		return n.silent() && !n.held() && n.slots.Empty() && !n.leaving() && mayFollow
	})
	orphans = append(orphans, filter(owner.followers, (*node).mayHoldData)...)
	if len(orphans) == 0 {
		return
	}
	// One that its peers have lost as well dials nobody for now, and must not hold up other shards' repair.
	p.holdStarts = p.holdStarts || slices.ContainsFunc(orphans, func(n *node) bool {
		return n.answers() || !p.outOfTouch(n)
	})
	for _, n := range filter(p.nodes, func(n *node) bool { return n != owner && n.Pod.IP.IsValid() && n.Pod.IP == owner.Pod.IP }) {
		// One that has lost its own primary may be a last copy, and serves no sync meanwhile.
		bereft := n.shard != owner.shard && n.mayHoldData() && !n.shard.serving()
		if n.joining() && n.slots.Empty() && !n.dead() && !n.silent() && !bereft && (!n.linked() || slices.ContainsFunc(orphans, follows)) {
			p.retire(n, "it has the address of a dead primary")
		}
	}
}
