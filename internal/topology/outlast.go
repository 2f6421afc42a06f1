package topology

import "slices"

// A source that has outlived its importer may be dead as well by the time that the operator looks. Its failed export is
// then forgotten, and only the order of their ends shows which of the two took writes last.

// yieldsToItsSource reports whether an importer must stay off the bus, as it would have a source that outlasted it delete
// its keys. Once every volume has shown that nobody heard of the takeover, the importer is started again with a lower epoch.
func (r *revival) yieldsToItsSource(importer *node) bool {
	sources := filter(r.nodes, func(source *node) bool { return r.outlasted(source, importer) })
	if len(sources) == 0 || r.heardOf(importer) {
		return false
	}
	// One that had heard, and told the source later, would have both ends delete the keys.
	if unread := filter(r.nodes, func(n *node) bool { return !n.read() && n.ID != "" && !n.Volume.Replaced }); len(unread) > 0 {
		return !slices.ContainsFunc(unread, func(n *node) bool { return !r.isDormant(n) || !r.coming(n) })
	}
	epoch := r.epochBelow(sources[0].Server.View.Peers[importer.ID].Epoch, sources, importer)
	r.step("shard %d: starting %s again, as %s has served the slots that it took over", importer.Shard, importer.Name, sources[0].Name)
	r.do(Revive{Member: importer.Name, HeardEpoch: &epoch})
	return true
}

func (n *node) read() bool { return n.answers() && !n.Server.Loading }

// outlasted reports whether a dormant member ran longer than a held one, and may still claim slots that this has taken over.
func (r *revival) outlasted(source, importer *node) bool {
	// The count of starts ends the attempts, should the epoch not take.
	unmet := r.isDormant(importer) && importer.held() && importer.Volume.Held <= 2 && importer.Volume.MetAt.IsZero()
	later := !importer.Volume.EndedAt.IsZero() && source.Volume.EndedAt.After(importer.Volume.EndedAt)
	if !unmet || !later || source.shard == importer.shard || !r.isDormant(source) || source.Volume.Replaced {
		return false
	}
	if !source.read() {
		return !source.LastSlots.Intersect(importer.self.Slots).Empty()
	}
	return r.whole(source) && source.self.Epoch < importer.self.Epoch && !source.self.Slots.Intersect(importer.self.Slots).Empty()
}

// heardOf reports whether any other server knows a member by its own epoch.
func (r *revival) heardOf(n *node) bool {
	return slices.ContainsFunc(r.nodes, func(peer *node) bool {
		return peer != n && peer.answers() && peer.Server.View.Peers[n.ID].Epoch >= n.self.Epoch
	})
}
