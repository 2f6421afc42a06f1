package topology

import "slices"

// A server on old files gossips from its first moment, and whoever loses a slot by that deletes its keys. This file
// keeps such a contest from costing a copy.

// inReserve reports whether a volume that was replaced is left alone, since a newer one serves or may yet. Its old view
// of the cluster would spread.
func (r *revival) inReserve(n *node) bool {
	return n.Volume.Replaced && !n.held() && !r.credited(n) && slices.ContainsFunc(r.dormant[n.shard], func(newer *node) bool {
		return r.current(newer) || !newer.Volume.Replaced && r.coming(newer)
	})
}

// outranked reports whether a replaced volume has no say. It may have more keys only because slots have left since.
func (r *revival) outranked(n *node) bool {
	return n.Volume.Replaced && slices.ContainsFunc(r.dormant[n.shard], func(newer *node) bool {
		if !r.uncontested(n).Empty() {
			// Its successor's epoch may have been no higher, so that it has won the slots back on starting.
			return r.current(newer) && newer.self.Follows == n.ID && !newer.LastSlots.Empty()
		}
		return r.current(newer) || n.predatesMove() && r.whole(newer)
	})
}

// predatesMove reports whether a volume has the keys of slots that its shard has no more. An export may have failed.
func (n *node) predatesMove() bool {
	gone := n.Volume.Exported
	for _, sibling := range n.shard.nodes {
		gone = gone.Minus(sibling.slots)
	}
	return !gone.Empty()
}

// whole reports whether a volume that was not replaced has loaded to its end, and has keys.
func (r *revival) whole(n *node) bool {
	return n.answers() && !n.Volume.Replaced && !r.cutOff(n) && n.loaded() > 0
}

// current reports whether a volume has loaded whole, and is the last primary's or that of a replica that kept up.
func (r *revival) current(n *node) bool {
	// A shard can have had a second primary, with some of its slots.
	partial := n.isPrimary() && slices.ContainsFunc(r.dormant[n.shard], func(second *node) bool { return !second.answers() && !second.slots.Empty() })
	return r.whole(n) && !partial && (!r.uncontested(n).Empty() || n.active() && !n.Stale && (r.desired.Standalone || !n.isPrimary()))
}

// misled reports whether a replica is copying another shard, whose server has the address that its primary had.
func (r *revival) misled(n *node) bool {
	return (n.Server.LinkUp || n.Server.Loading) && slices.ContainsFunc(r.nodes, func(other *node) bool {
		return other.shard != n.shard && other.answers() && other.Pod.IP == n.Server.Upstream
	})
}

// awaitsVolume reports whether a primary's volume is to be loaded before its replica counts as a copy.
func (r *revival) awaitsVolume(replica, primary *node) bool {
	// One that has just been let go has had its wait.
	if replica.Server.Held {
		return false
	}
	return replica.Stale && primary.startable() && r.coming(primary) || r.mayBeEmptied(replica, primary) || r.diedWithItsSource(primary) || r.wouldSplit(replica, primary)
}

func (n *node) startable() bool {
	return n.Pod.HostState == HostReady && (n.Pod.Problem == "" || n.Pod.Phase == PodExited)
}

// mayBeEmptied reports whether its primary's volume is worth waiting for, as a replica without keys may be the result of
// a full sync that broke off, or of copying a new pod once that primary's address went with its ValkeyNode. A volume that
// was tried and does not load is for a person to give up on.
func (r *revival) mayBeEmptied(replica, primary *node) bool {
	return !r.desired.Standalone && replica.loaded() == 0 && (primary.held() || (primary.startable() || !primary.Pod.IP.IsValid()) && r.coming(primary))
}

// wouldSplit reports whether a replica has not heard of all its primary's slots, while that may be back in a moment. As an
// heir it would take only some, and the primary would delete their keys on starting for the sake of the rest.
func (r *revival) wouldSplit(replica, primary *node) bool {
	soon := primary.Pod.HostState == HostReady && !primary.Volume.Suspect && r.lostFor(primary) < otherPatience
	return !r.desired.Standalone && soon && replica.self.Follows == primary.ID && !primary.slots.Minus(replica.Server.View.Peers[primary.ID].Slots).Empty()
}

// aboutToBeDeposed reports whether a former primary has yet to hear of its successor. It then dials that one's last
// address, and is safe from whoever has that only while it is held.
func (r *revival) aboutToBeDeposed(n *node) bool {
	if r.desired.Standalone || n.self.Slots.Empty() || !r.uncontested(n).Empty() {
		return false
	}
	// If all hear from it and it has still not been told, it never will be.
	apart := slices.ContainsFunc(r.views, func(view *View) bool { return view.Knows(n.ID) && !view.Trusts(n.ID) })
	inTime := apart || r.now.Sub(n.Volume.MetAt) < otherPatience
	return inTime && slices.ContainsFunc(n.shard.nodes, func(successor *node) bool { return r.willDepose(successor, n) })
}

// overshadowed reports whether the others give an old volume's slots to a dead successor, and it ignores what they say of
// that one: it never knew it, or has its epoch already. They would never accept it as the primary.
func (r *revival) overshadowed(n *node) bool {
	return len(r.dormant) == 0 && n.slots.Equal(n.self.Slots) && slices.ContainsFunc(n.shard.nodes, func(successor *node) bool {
		// No view shows a replica's own epoch, so only time tells. One that is still held was compared, and passed over.
		unmoved := successor.held() && r.now.Sub(n.Volume.MetAt) > otherPatience
		return successor.dead() && (!n.Server.View.Knows(successor.ID) || unmoved) && r.willDepose(successor, n)
	})
}

// keptPrimary returns a dead or silent primary of the source's shard whose volume is still kept, or nil. On hearing of its successor that
// becomes a replica and keeps its keys, but only if the successor still has all its slots.
func (r *revival) keptPrimary(source *node) *node {
	for _, n := range source.shard.nodes {
		kept := n.sleeps() || n.silent() && n.Volume.Exists
		if peer, known := source.Server.View.Peers[n.ID]; known && peer.Follows == "" && peer.Epoch > 0 && kept && (!n.joining() || n.Volume.Spare) {
			return n
		}
	}
	return nil
}

// outdatedCredits returns the slots that a server gives to a sleeping peer, although another shard has them now. It would tell
// their owner so, if need be at the new epoch of that peer's successor, and the owner would delete their keys.
func (r *revival) outdatedCredits(n *node) (slots Slots) {
	for id, line := range n.Server.View.Peers {
		peer := r.byID[id]
		if peer == nil || peer == n || line.Slots.Empty() || !peer.sleeps() {
			continue
		}
		for _, owner := range r.owners {
			if shared := line.Slots.Intersect(owner.slots); owner.shard != peer.shard && !owner.ghost && !shared.Empty() {
				later := r.isDormant(peer) && id != n.self.Follows && r.epochOf(owner) > line.Epoch
				// Between equal epochs gossip leaves the slots with the dead.
				unsettled := r.isDormant(peer) && n.held() || !peer.answers() && owner.self.Epoch == line.Epoch
				if later || unsettled && r.outlivedItsImporter(owner, peer) {
					slots = slots.Union(shared)
				}
			}
		}
	}
	return slots
}

// epochOf returns a member's own, or else the highest that it is known by.
func (r *revival) epochOf(n *node) (epoch uint64) {
	if n.answers() {
		return n.self.Epoch
	}
	for _, view := range r.views {
		epoch = max(epoch, view.Peers[n.ID].Epoch)
	}
	return epoch
}

// sheltered reports whether a former primary must stay off the bus, as it would delete keys in favour of a successor whose
// copies are yet to load, or have fewer. It turns replica and keeps them only if that one has all its slots.
func (r *revival) sheltered(n *node) bool {
	if !n.held() || !n.Volume.MetAt.IsZero() || n.self.Slots.Empty() {
		return false
	}
	for _, successor := range filter(n.shard.nodes, func(other *node) bool {
		return other != n && (r.isDormant(other) || other.held()) && r.epochOf(other) > n.self.Epoch
	}) {
		taken := func(witness *node) Slots {
			return witness.Server.View.Peers[successor.ID].Slots.Intersect(n.self.Slots)
		}
		witnesses := filter(r.nodes, func(witness *node) bool { return witness.answers() && !taken(witness).Empty() })
		costly := slices.ContainsFunc(witnesses, func(witness *node) bool { return !taken(witness).Equal(n.self.Slots) })
		enough := func(other *node) bool {
			return other.answers() && (other == successor || other.self.Follows == successor.ID) && (r.whole(other) || other.loaded() >= n.loaded())
		}
		if !costly || slices.ContainsFunc(r.dormant[n.shard], enough) {
			continue
		}
		if !slices.ContainsFunc(r.dormant[n.shard], func(other *node) bool {
			return (!other.answers() || other.Server.Loading) && !r.inReserve(other) && r.coming(other)
		}) {
			for _, witness := range witnesses {
				r.do(Unassign{Member: witness.Name, Slots: taken(witness)})
			}
		}
		return true
	}
	return false
}
