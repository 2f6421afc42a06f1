package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// This file alone says who holds a copy of a shard, and how surely. A rule that would destroy something asks
// what may be held. A rule that relies on a copy asks what is surely held.

// surety is how much of its shard's data a member is known to have.
type surety int

const (
	// unlinked receives no writes, though it may have keys.
	unlinked surety = iota
	// linked has loaded its shard's data and receives its writes.
	linked
	// inSync has also caught up.
	inSync
)

func (n *node) surety() surety {
	switch leader := n.shard.leader; {
	case !n.answers() || !leader.answers() || n.Server.Loading:
		return unlinked
	case n == leader:
		return inSync
	case n.self.Follows != leader.ID || !n.Server.LinkUp || n.Server.Upstream != leader.Pod.IP || !slices.Contains(leader.Server.Online, n.Pod.IP):
		return unlinked
	// After a full sync, its volume has the keys only once its file has been rewritten.
	case n.Server.CaughtUp && (!n.joining() || !n.Volume.Exists || !n.Server.Rewriting):
		return inSync
	default:
		return linked
	}
}

func (n *node) linked() bool { return n.surety() >= linked }
func (n *node) inSync() bool { return n.surety() == inSync }

// missesWrites reports whether a member is known to lack writes that its primary has. Otherwise known says
// whether it is known to receive them.
func (n *node) missesWrites() (misses, known bool) {
	leader := n.shard.leader
	switch {
	case n.linked() && !n.Server.Starved():
		return false, true
	case !n.active() || !n.shard.serving() || n.dead():
		return false, false
	case n.answers():
		// One that is ahead was read after its primary, which may have crashed in between.
		misses = n.Server.Offset < leader.Server.Offset || n.Server.Offset > leader.Server.Offset && n.Server.History != leader.Server.History
		// A full sync may empty it and leave its offset.
		misses = misses || n.Server.Keys == 0 && leader.Server.Keys > 0
	default:
		misses = leader.Server.View.Peers[n.ID].Suspected
	}
	return misses, misses
}

// keptUp reports whether a replica heard from its primary until that was lost to all.
func (s *survey) keptUp(replica, primary *node) bool {
	const idlePings = 15 * time.Second
	return !replica.Stale && replica.Server.Unheard >= 0 && replica.Server.Unheard <= s.lostFor(primary)+idlePings
}

// mayHoldData reports whether removing the member could remove keys.
func (n *node) mayHoldData() bool {
	return n.silent() || n.answers() && (n.Server.Keys > 0 || n.Server.Loading)
}

// hasCopy reports whether a replica of it answers and has keys.
func (n *node) hasCopy() bool { return slices.ContainsFunc(n.followers, (*node).mayHoldData) }

func (s *survey) hasSilentReplica(primary *node) bool {
	return slices.ContainsFunc(s.nodes, func(n *node) bool { return n.silent() && s.saidToFollow(n, primary) })
}

func (s *survey) saidToFollow(n, primary *node) bool {
	return slices.ContainsFunc(s.views, func(view *View) bool { return view.Peers[n.ID].Follows == primary.ID })
}

// strayCopy reports whether a member may hold keys and is neither a primary that answers nor its replica.
func (s *survey) strayCopy(n *node) bool {
	primary := s.byID[n.self.Follows]
	return n.mayHoldData() && !n.isPrimary() && (!primary.answers() || primary.hidesCopy()) && !s.leftOver(n)
}

// hidesCopy reports whether a former primary was emptied for a full sync, while a replica of its own kept the keys.
func (n *node) hidesCopy() bool { return !n.isPrimary() && !n.mayHoldData() && n.hasCopy() }

// leftOver reports whether a replica's keys are from before its shard gave away its last slot.
func (s *survey) leftOver(n *node) bool {
	primary := s.byID[n.self.Follows]
	return primary != nil && primary.dead() && n.shard.slotCount == 0 && s.vacant.Empty() && n.Server.View.Peers[primary.ID].Slots.Empty()
}

// copyMayRemain reports whether a member other than the dead owner may hold the keys of its slots.
func (s *survey) copyMayRemain(owner *node) bool {
	return slices.ContainsFunc(owner.shard.nodes, func(n *node) bool { return n != owner && s.strayCopy(n) })
}

// heir returns the replica with the most of owner's data, or nil if none is fit or a better one may come.
func (p *planning) heir(owner *node) *node {
	copies := filter(owner.followers, func(n *node) bool {
		// An Active replica without keys has been in sync with an empty shard.
		return !n.Server.Loading && (n.Server.Keys > 0 || n.active())
	})
	if len(copies) == 0 {
		return nil
	}
	best := slices.MinFunc(copies, func(a, b *node) int {
		return cmp.Or(before(a.Server.Keys > 0, b.Server.Keys > 0), byHistory(a, b, owner), cmp.Compare(b.Server.Offset, a.Server.Offset),
			before(!a.Pod.Terminating, !b.Pod.Terminating))
	})
	// Or it was emptied by a full sync that broke off.
	if best.Server.Keys == 0 && (p.copyMayRemain(owner) || best.Stale && !owner.dead()) {
		return nil
	}
	return best
}

// byHistory orders two replicas whose offsets cannot be compared. That of a deposed primary counts writes which its successor never
// had, and a primary that starts on its volume counts from 0 again.
func byHistory(a, b, primary *node) int {
	if a.Server.History == b.Server.History {
		return 0
	}
	mayHaveRestarted := primary.Volume.Revived || primary.Volume.Exists && primary.Pod.Phase == PodGone
	if order := before(!a.Stale, !b.Stale); order != 0 || !mayHaveRestarted {
		return order
	}
	return cmp.Or(before(a.Server.Unheard >= 0, b.Server.Unheard >= 0), cmp.Compare(a.Server.Unheard, b.Server.Unheard))
}

// continues reports whether a standalone's server has loaded the data of the last primary that served.
func (s *survey) continues(n *node) bool {
	last := s.desired.Choice.History
	return last != "" && (n.Server.History == last || n.Server.FormerHistory == last)
}

// precedes reports whether it has only the data of the primary before that. It may still be ahead of one that has just changed over.
func (s *survey) precedes(n *node) bool {
	choice := s.desired.Choice
	return choice.Branch > 0 && (n.Server.History == choice.Former || n.Server.FormerHistory == choice.Former && n.Server.History != choice.History)
}

// reached is how much a server has of that data. One that was promoted and never served has counted only pings since.
func (s *survey) reached(n *node) int64 {
	switch choice := s.desired.Choice; {
	case n.Server.FormerHistory == choice.History && !n.serves():
		return n.Server.FormerOffset
	case !s.precedes(n):
		return n.Server.Offset
	case n.Server.History == choice.Former:
		return min(n.Server.Offset, choice.Branch)
	default:
		return min(n.Server.FormerOffset, choice.Branch)
	}
}

// isCopy reports whether a standalone's server has been in sync, if only with a primary that had no keys.
func (s *survey) isCopy(n *node) bool {
	return n.answers() && !n.Server.Loading && (n.Server.Keys > 0 || n.active() || n.Server.Held || s.continues(n) || n.Label == v1alpha1.RolePrimary)
}

// bestCopy returns the server with the most of a standalone's data, or nil.
func (p *planning) bestCopy(sh *shard) *node {
	// A replica that was read after its primary would seem to be ahead of it.
	copies := filter(sh.nodes, func(n *node) bool {
		primary := p.byID[n.self.Follows]
		return p.isCopy(n) && (!primary.isPrimary() || primary.Server.History != n.Server.History)
	})
	if len(copies) == 0 {
		return nil
	}
	return slices.MinFunc(copies, func(a, b *node) int {
		// One that is held has just been found to have the best volume, and its history is new.
		return cmp.Or(before(a.Server.Keys > 0, b.Server.Keys > 0), before(a.Server.Held, b.Server.Held), before(p.continues(a) || p.precedes(a), p.continues(b) || p.precedes(b)),
			cmp.Compare(p.reached(b), p.reached(a)), before(p.continues(a), p.continues(b)), before(a.Label == v1alpha1.RolePrimary, b.Label == v1alpha1.RolePrimary),
			before(a.isPrimary(), b.isPrimary()), p.byProspects(a, b))
	})
}

// lost reports whether owner's slots have no copy left.
func (p *planning) lost(owner *node) bool {
	return owner.dead() && p.heir(owner) == nil && !p.copyMayRemain(owner)
}

// shardLost reports whether the shard needs a new, empty primary.
func (p *planning) shardLost(sh *shard) bool { return sh.slotCount > 0 && p.lost(sh.leader) }

// counted returns the members that make up the shard's set of copies, or soon will. The canary does not
// count before it has joined: it may never start. Nor does a second primary, which a partition can leave
// with some of the slots, and which is no copy of the first. A replica that is hopeless stays until another has its place.
func (p *planning) counted(sh *shard) []*node {
	// Several are no trial: they were made while a member that has gone since proved their revision.
	trial := p.untried() && count(sh.nodes, func(n *node) bool { return p.canary(n) && !p.retiring[n] && !n.evicted() && !n.dead() }) < 2
	return filter(sh.nodes, func(n *node) bool {
		second := n != sh.leader && n.answers() && !n.slots.Empty()
		givenUp := n.active() && n.hopeless()
		return !second && !givenUp && !p.retiring[n] && !n.evicted() && (!n.dead() || n.backingOff(p.now)) && (!trial || !p.canary(n) || n.linked() || n == sh.leader)
	})
}

// synced counts the copies that the shard can rely on.
func (p *planning) synced(sh *shard) int { return count(p.counted(sh), (*node).inSync) }

// expendable reports whether the member can go without taking the last copy of any slot along.
func (p *planning) expendable(n *node) bool {
	switch {
	case !n.slots.Empty():
		return false
	case p.aboutToWin(n), n.mayHoldData() && p.aboutToWin(p.byID[n.self.Follows]):
		return false
	case n.dead() && n.active() && n.shard.mayHaveLostItsPrimary():
		return false
	case n.dead() || n.ID == "":
		return true
	case n == n.shard.leader && !n.shard.quiet(), n.migrating(), !n.self.Slots.Empty():
		return false
	case n.Succeeding, n.silent() && p.majorityMayBeSilent():
		// It may yet get elected.
		return false
	case (n.Pod.Terminating || n.Deleted && n.mayHoldData()) && !n.leaving() && n.mayBeNeededSoon():
		// Until it is retired, its hook keeps it alive for a while.
		return false
	case !n.mayHoldData():
		return !p.touched[n.shard] && (n.shard.slotCount == 0 || n.shard.serving() || p.shardLost(n.shard) || p.misdirected(n))
	default:
		// It could also be the copy of a primary that is not its shard's leader, or that has just lost its ValkeyNode.
		primary := p.byID[n.self.Follows]
		bereft := func(owner *node) bool { return owner != nil && !owner.slots.Empty() && !owner.answers() }
		orphan := bereft(primary) || n.silent() && slices.ContainsFunc(n.shard.nodes, bereft) ||
			p.followsForeign(n) && !n.Server.View.Peers[n.self.Follows].Slots.Empty()
		// Replicas are made only for a shard with slots, which clients can reach before the cluster is whole.
		unused := p.founding && !p.followsForeign(n) && (n.answers() || n.Join != v1alpha1.JoinReplica)
		return !orphan && (n.shard.serving() || p.covered || unused)
	}
}
