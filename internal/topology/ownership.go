package topology

import (
	"cmp"
	"slices"
)

// title is a claim to slots.
type title struct {
	// holder is nil for a foreign server.
	holder *node
	epoch  uint64
	slots  Slots
}

// yieldingTo returns the title without the slots that rivals claim with a higher epoch.
func (t title) yieldingTo(rivals []title) title {
	for _, rival := range rivals {
		if rival.epoch > t.epoch {
			t.slots = t.slots.Minus(rival.slots)
		}
	}
	return t
}

// assignSlots settles who owns each slot. As in Valkey, the highest epoch wins among servers that may be
// running. A server that answers speaks for itself; for the others, their peers do. The dead, and then
// the records, only account for what is left.
func (s *survey) assignSlots() {
	var living, silent, dead, recorded []title
	for _, n := range s.nodes {
		switch {
		case n.isPrimary():
			living = append(living, title{n, n.self.Epoch, n.self.Slots})
		case n.answers() || n.ID == "":
		case n.stopped():
			dead = append(dead, s.hearsay(n, n.ID)...)
			recorded = append(recorded, title{holder: n, slots: n.LastSlots})
		default:
			silent = append(silent, s.hearsay(n, n.ID)...)
			recorded = append(recorded, title{holder: n, slots: n.LastSlots})
		}
	}
	// A server that was away still vouches for a primary that has been replaced since, or even forgotten.
	succeeded := slices.DeleteFunc(slices.Clone(dead), func(t title) bool { return !t.holder.hasCopy() })
	for _, claim := range silent {
		living = append(living, claim.yieldingTo(succeeded))
	}
	for _, id := range s.foreign {
		for _, claim := range s.hearsay(nil, id) {
			living = append(living, claim.yieldingTo(dead))
		}
	}

	s.vacant = AllSlots()
	s.award(living)
	s.torn = s.passedAround(s.vacant)
	s.award(dead)
	s.award(recorded)
	s.revertToSurvivors()
	s.findDropped()

	s.owners = filter(s.nodes, func(n *node) bool { return !n.slots.Empty() })
	served := 0
	for _, owner := range filter(s.owners, (*node).answers) {
		served += owner.slots.Count()
	}
	s.covered = served == SlotCount
}

// findDropped tells who holds vacant slots that a primary has given up to nobody, as with CLUSTER DELSLOTS:
// first by their keys, and for the empty ones by its record.
func (s *survey) findDropped() {
	left := s.vacant
	if left.Empty() {
		return
	}
	primaries := filter(s.nodes, func(n *node) bool { return n.isPrimary() && !n.leaving() })
	for _, n := range primaries {
		n.dropped, left = left.Intersect(n.Server.Unowned), left.Minus(n.Server.Unowned)
	}
	for _, n := range primaries {
		// The record may be older than an export to a server that has been lost, with the keys.
		exported := slices.ContainsFunc(n.Server.Jobs, func(job Job) bool { return job.Export && job.State == JobSucceeded && !s.byID[job.Peer].answers() })
		if empty := left.Intersect(n.LastSlots); !empty.Empty() && !exported {
			empty = empty.Intersect(n.Server.View.Unassigned())
			n.dropped, left = n.dropped.Union(empty), left.Minus(empty)
		}
	}
}

// revertToSurvivors takes a dead owner's slots back to its dead predecessor, if the only copy left is a
// replica that never heard of that succession or import. Valkey promotes a replica only over the primary it knows.
func (s *survey) revertToSurvivors() {
	for _, former := range filter(s.nodes, func(n *node) bool { return n.dead() && n.hasCopy() }) {
		believed := filter(former.followers, (*node).mayHoldData)[0].Server.View.Peers[former.ID].Slots
		led := slices.ContainsFunc(s.nodes, func(n *node) bool { return n.Shard == former.Shard && n.answers() && !n.slots.Empty() })
		if believed.Empty() && !led {
			// It has heard that its primary stepped down, and not for whom, or has the keys of a move that it did not hear of.
			believed = AllSlots()
		}
		former.slots, s.vacant = former.slots.Union(s.vacant.Intersect(believed)), s.vacant.Minus(believed)
		for _, owner := range s.nodes {
			if owner.slots.Empty() || !owner.dead() || owner.hasCopy() || s.hasSilentReplica(owner) {
				continue
			}
			switch {
			case owner.Shard == former.Shard:
				former.slots, owner.slots = former.slots.Union(owner.slots), nil
			case owner.Shard == noShard, former.slots.Minus(former.reverted).Empty() && !led && !owner.Volume.Exists:
				taken := owner.slots.Intersect(believed)
				former.slots, former.reverted, owner.slots = former.slots.Union(taken), former.reverted.Union(taken), owner.slots.Minus(taken)
			}
		}
	}
}

// creditUnheardImports goes by the record where both ends of a move died before any peer heard of its takeover. The source's
// replicas may have deleted the keys all the same. It reports whether any slots changed hands.
func (s *survey) creditUnheardImports() (changed bool) {
	for _, importer := range s.nodes {
		sh := importer.shard
		kept := importer.Volume.Exists && importer.Volume.HeardEpoch == nil || sh.slotCount == 0 && importer.hasCopy()
		// Slots move toward the quota, so in another shard the record would be from before an export.
		if !kept || !importer.stopped() || sh.slotCount >= sh.quota {
			continue
		}
		unheard := importer.LastSlots
		for _, view := range s.views {
			unheard = unheard.Minus(view.Peers[importer.ID].Slots)
		}
		for _, source := range s.owners {
			if taken := source.slots.Intersect(unheard); !taken.Empty() && source.stopped() && source.shard.slotCount > source.shard.quota {
				source.slots, importer.slots, changed = source.slots.Minus(taken), importer.slots.Union(taken), true
			}
		}
	}
	if changed {
		s.owners = filter(s.nodes, func(n *node) bool { return !n.slots.Empty() })
	}
	return changed
}

// aboutToWin reports whether a primary that does not answer has taken slots over from a server that has
// yet to hear of it. Its replicas will tell that server, which then deletes its keys: they are the copies.
func (s *survey) aboutToWin(primary *node) bool {
	if primary == nil || primary.answers() {
		return false
	}
	return slices.ContainsFunc(primary.followers, func(follower *node) bool {
		claim := follower.Server.View.Peers[primary.ID]
		return slices.ContainsFunc(s.owners, func(owner *node) bool {
			if !owner.answers() || owner.self.Epoch >= claim.Epoch || owner.slots.Intersect(claim.Slots).Empty() {
				return false
			}
			heard, known := owner.Server.View.Peers[primary.ID]
			return known && heard.Epoch < claim.Epoch
		})
	})
}

// willDepose reports whether a server will tell a primary that successor has taken its slots. The primary then follows that, dead or alive.
func (s *survey) willDepose(successor, primary *node) bool {
	return primary.isPrimary() && slices.ContainsFunc(s.views, func(view *View) bool {
		line := view.Peers[successor.ID]
		// Gossip passes on only a claim with an epoch that is new to the hearer.
		heard := max(primary.self.Epoch, primary.Server.View.Peers[successor.ID].Epoch)
		return view.Knows(primary.ID) && line.Epoch > heard && !line.Slots.Intersect(primary.self.Slots).Empty()
	})
}

func (s *survey) hearsay(holder *node, id ID) []title {
	var titles []title
	for _, view := range s.views {
		peer := view.Peers[id]
		repeated := slices.ContainsFunc(titles, func(t title) bool { return t.epoch == peer.Epoch && t.slots.Equal(peer.Slots) })
		if !peer.Slots.Empty() && !repeated {
			titles = append(titles, title{holder, peer.Epoch, peer.Slots})
		}
	}
	return titles
}

func (s *survey) award(titles []title) {
	slices.SortStableFunc(titles, func(a, b title) int { return cmp.Compare(b.epoch, a.epoch) })
	for _, t := range titles {
		won := t.slots.Intersect(s.vacant)
		if won.Empty() {
			continue
		}
		s.vacant = s.vacant.Minus(won)
		if t.holder != nil {
			t.holder.slots = t.holder.slots.Union(won)
		}
	}
}

// passedAround reports whether, for some of these slots, one server points at a second that answers,
// and the second at another that answers. The new owner was then read just before a handover and the
// old one just after it. Those slots are not vacant, and the next reading shows it.
func (s *survey) passedAround(slots Slots) bool {
	if slots.Empty() {
		return false
	}
	pointsAt := func(view *View, slots Slots, visit func(*node, Slots) bool) bool {
		for id, peer := range view.Peers {
			if holder := s.byID[id]; holder.answers() && !peer.Slots.Empty() {
				if shared := peer.Slots.Intersect(slots); !shared.Empty() && visit(holder, shared) {
					return true
				}
			}
		}
		return false
	}
	return slices.ContainsFunc(s.views, func(view *View) bool {
		return pointsAt(view, slots, func(second *node, shared Slots) bool {
			return pointsAt(second.Server.View, shared, func(*node, Slots) bool { return true })
		})
	})
}

// highestEpoch returns the highest configuration epoch that any server knows of.
func (s *survey) highestEpoch() uint64 {
	var highest uint64
	for _, view := range s.views {
		for _, peer := range view.Peers {
			highest = max(highest, peer.Epoch)
		}
	}
	return highest
}
