package topology

import "slices"

func (p *planning) retire(n *node, why string) {
	if p.retiring[n] || n.ghost {
		return
	}
	p.retiring[n] = true
	hurry := (n.Pod.Phase == PodPending || n.Pod.Phase == PodRunning) && !n.answers() && !n.shutOut()
	// After a restart in place, an empty server has the clients.
	hurry = hurry || p.desired.Standalone && n.Pod.Phase == PodExited && n.Pod.Restarts > 0
	podDone := n.Pod.Phase == PodUnmade || n.Pod.Phase == PodGone || n.Pod.Terminating && (n.Pod.Hurried || !hurry)
	shutdown := n.answers() && n.Pod.HostState != HostReady
	// While a shard is without its primary, an address may have to go at once.
	linger := n.Seat.Dialled && p.covered && !n.Deleted && !shutdown
	// Until kube-proxy has caught up, clients are sent to a former primary. While it has its address, they are refused.
	linger = linger || n.crashed() && n != n.shard.leader
	// A standalone's server keeps its clients, and its hook its pod, until its port is closed.
	open := p.desired.Standalone && n.answers()
	if !n.leaving() || !linger && (!n.Deleted || !podDone || shutdown || open) {
		p.do(Retire{Member: n.Name, Why: why, Hurry: hurry, Shutdown: shutdown, Linger: linger})
	}
}

// retireTheUseless retires the members that are no copy of anything, or are going anyway.
func (p *planning) retireTheUseless() {
	for _, n := range p.nodes {
		if why := p.useless(n); why != "" && p.expendable(n) {
			p.retire(n, why)
		}
	}
}

// useless returns why a member should go, or nothing.
func (p *planning) useless(n *node) string {
	switch {
	case n.leaving():
		return "it is leaving"
	case n.dead() && n.backingOff(p.now) && !p.outdated(n) && !n.Misshapen && !n.shard.doomed:
		return ""
	case n.dead():
		return "its server is dead"
	case n.Pod.Terminating || n.Pod.Phase == PodGone || n.Pod.HostState == HostFenced:
		return "its pod is being deleted"
	case n.Deleted && (!n.linked() || n.shard.slotCount == 0):
		return "it was deleted"
	case p.failed(n):
		return "it does not answer"
	case n.active() && p.frozen(n) && n.shard.serving() && n.shard.leader.Server.View.Peers[n.ID].Follows == "":
		return "it is frozen, and was replaced as the primary"
	case p.desired.Standalone && n.shard.leader.serves() && n.formerPrimary():
		return "it was replaced as the primary"
	case n.joining() && n.hopeless():
		return "it makes no progress"
	case n.joining() && n.ID == "" && n.Pod.Problem != "" && n.Misshapen:
		return "it cannot start, and what shapes its pod has changed"
	case n.joining() && n.ID == "" && n.pinned(p.now):
		return "its new volume is where no pod can go"
	case p.superseded(n):
		return n.whyOutdated() + " came before it joined"
	case p.misdirected(n):
		return "it dials another shard's server at its primary's former address"
	case p.stranded(n):
		return "it has no primary to follow"
	default:
		return ""
	}
}

// failed reports whether a member has been out of touch for so long that it is replaced.
func (p *planning) failed(n *node) bool {
	leader := n.shard.leader
	if n.joining() && !n.answers() && len(p.staying) > 0 && !p.knownToAny(n) {
		return n.Pod.HostState == HostNotReady || n.SilentFor > muteAfter
	}
	// Only a judge that is in touch with the majority can tell who is cut off.
	judge := leader
	if n.shard.slotCount == 0 && p.covered {
		judge = p.owners[0]
	}
	if !judge.answers() || n == judge {
		return false
	}
	// A revived primary accuses whomever it has not been introduced to, until gossip has told it where that is.
	if slices.ContainsFunc(p.owners, func(owner *node) bool { return owner.Volume.Revived && p.now.Sub(owner.Volume.MetAt) < 2*NodeTimeout }) {
		return false
	}
	view := judge.Server.View
	if peer := view.Peers[n.ID]; !peer.Suspected || max(peer.Unanswered, n.SilentFor) < failedAfter || n.linked() && n != leader {
		return false
	}
	// A retired primary that is back from a partition may not have heard that this one succeeded it.
	if n.silent() && n.active() && judge == leader && leader.leaving() && !p.desired.Standalone {
		return false
	}
	// A deposed primary may have gone on to import the slots of one that is behind the same partition.
	if n.silent() && view.Peers[n.ID].Follows == "" && n.active() && slices.ContainsFunc(p.owners, (*node).silent) {
		return false
	}
	return 2*count(p.owners, func(owner *node) bool { return view.Trusts(owner.ID) }) >= len(p.owners)
}

// superseded reports whether an outdated member has not joined, and a replacement has better prospects.
func (p *planning) superseded(n *node) bool {
	if !p.outdated(n) || !n.joining() || n.linked() && n != n.shard.leader || n.unseen() {
		return false
	}
	if p.founding {
		return len(p.owners) == 0 || !n.answers()
	}
	return !p.proven[n.Revision] && n != n.shard.leader || !n.answers() && (!p.untried() || !p.proven[n.Revision])
}

// misdirected reports whether a replica dials an old address of a primary that has a volume, and a server there would let it
// copy the wrong keys. While that primary is still flagged as failed, Valkey would then elect the replica.
func (s *survey) misdirected(n *node) bool {
	leader := n.shard.leader
	if leader == nil || !n.answers() || n.self.Follows != leader.ID {
		return false
	}
	// Until the volume serves, only a replica without keys is sure to be no copy.
	dispensable := leader.answers() && leader.Volume.Revived || !leader.answers() && leader.Volume.Exists && !n.mayHoldData()
	return dispensable && slices.ContainsFunc(s.nodes, func(other *node) bool {
		return other.shard != n.shard && other.answers() && !other.Server.Sealed && other.Pod.IP == n.Server.Upstream
	})
}

// stranded reports whether a server can neither follow its shard's leader nor become that.
func (p *planning) stranded(n *node) bool {
	sh := n.shard
	switch {
	case !n.answers() || n == sh.leader:
		return false
	case n.isPrimary():
		// Valkey refuses to make a replica of a primary that has keys.
		return n.Server.Keys > 0 && p.covered
	default:
		// Its primary may have lost its ValkeyNode, and passes for foreign until it is missed.
		// Or it was read just before its promotion.
		return !p.followsForeign(n) && !p.byID[n.self.Follows].answers() && (sh.leader == nil || p.shardLost(sh))
	}
}

// forgetTheDeparted removes stopped servers from every view, and then lets their ValkeyNodes go.
func (p *planning) forgetTheDeparted() {
	for _, n := range p.nodes {
		if !n.leaving() {
			continue
		}
		if p.desired.Standalone && n.adrift() {
			p.plan.Watchful = true
			continue
		}
		if !n.ghost {
			p.step("shard %d: removing %s", n.Shard, n.Name)
		}
		// A forgotten server that still runs would come back when the ban ends.
		stopped := !n.answers() && (n.dead() || n.Pod.Terminating || n.ID == "")
		// The last copy may be a replica that never heard of its successor.
		awaited := n.shard.slotCount > 0 && !n.shard.serving() && p.hasSilentReplica(n)
		if !stopped || awaited || !p.expendable(n) || n.ghost && len(p.foreign) > 0 {
			continue
		}
		knowers := filter(p.staying, func(peer *node) bool { return peer.Server.View.Knows(n.ID) })
		if len(knowers) > 0 {
			p.forget(n, knowers)
			continue
		}
		podGone := n.Pod.Phase == PodGone || n.Pod.Phase == PodUnmade || n.Pod.Terminating && n.Pod.HostState != HostReady
		if podGone && n.Deleted && !n.ghost {
			p.do(Release{Member: n.Name})
		}
	}
}

func (p *planning) forget(n *node, knowers []*node) {
	forget := Forget{ID: n.ID}
	for _, peer := range knowers {
		// Forgetting spreads by gossip, so it waits for those who still rely on the server. A replica
		// that relies on it is about to be given another primary.
		// One that has given up on it may never hear of an heir: between equal epochs the dead keep their slots.
		if line := peer.Server.View.Peers[n.ID]; !line.Slots.Empty() && !line.Suspected {
			return
		}
		if peer.self.Follows != n.ID {
			forget.On = append(forget.On, peer.Name)
		}
	}
	if len(forget.On) > 0 {
		p.do(forget)
	}
}
