package topology

import (
	"cmp"
	"slices"
)

// If an importer dies just as it takes over, its volume has the slots at a higher epoch, while their source may see the move
// fail and take writes again. This file decides between the two.

// overruleImporters lets such sources keep their slots. It does not wait for a revival, as the source may be dead by then.
func (r *revival) overruleImporters(planned []Action) (outranks []Action) {
	// A new epoch would also undo a takeover that is happening now.
	contested := slices.ContainsFunc(planned, func(action Action) bool {
		switch action.(type) {
		case Failover, Migrate, Claim:
			return true
		}
		return false
	})
	for _, importer := range filter(r.nodes, func(n *node) bool { return n.sleeps() && !n.answers() }) {
		heard, behind := r.heardEpoch(importer)
		if heard == nil {
			continue
		}
		if r.plan.HeardEpochs == nil {
			r.plan.HeardEpochs = map[string]uint64{}
		}
		r.plan.HeardEpochs[importer.Name] = *heard
		for _, source := range behind {
			if outrank := (Outrank{Member: source.Name}); !contested && !source.migrating() && !source.Server.Paused && !slices.Contains(outranks, Action(outrank)) {
				outranks = append(outranks, outrank)
			}
		}
	}
	return outranks
}

// heardEpoch returns the epoch that the others know an importer by, or nil if no source has outlived it. Those of the sources
// that are behind have a lower one still.
func (r *revival) heardEpoch(importer *node) (_ *uint64, behind []*node) {
	sources := filter(r.owners, func(source *node) bool { return r.outlivedItsImporter(source, importer) })
	if len(sources) == 0 {
		return nil, nil
	}
	var heard uint64
	for _, view := range r.views {
		heard = max(heard, view.Peers[importer.ID].Epoch)
	}
	behind = filter(sources, func(source *node) bool { return source.self.Epoch < heard })
	// Valkey would part two that are equal by their IDs, and the higher of two takes no new one.
	if heard > 0 && slices.ContainsFunc(sources, func(source *node) bool { return source.self.Epoch == heard }) {
		heard--
	}
	return &heard, behind
}

// restart revives a member so that it wins no slot back.
func (r *revival) restart(n *node) {
	heard, behind := r.heardEpoch(n)
	if len(behind) > 0 {
		r.step("shard %d: waiting for %s to take a new epoch", n.Shard, behind[0].Name)
		return
	}
	r.do(Revive{Member: n.Name, HeardEpoch: cmp.Or(heard, n.Volume.HeardEpoch)})
}

// outlivedItsImporter reports whether source's last export to a member is undone as far as anybody knows.
func (r *revival) outlivedItsImporter(source, importer *node) bool {
	if !source.isPrimary() {
		return false
	}
	jobs := source.Server.Jobs
	last := slices.IndexFunc(jobs, func(job Job) bool { return job.Export && job.Peer == importer.ID })
	return last >= 0 && jobs[last].State != JobSucceeded && r.agreedOn(source) && source.slots.Equal(source.self.Slots) &&
		importer.LastSlots.Intersect(source.slots).Empty()
}

// diedWithItsSource reports whether both ends of a move died at its takeover. The importer's replicas may have heard of
// the slots without getting their keys.
func (r *revival) diedWithItsSource(importer *node) bool {
	return slices.ContainsFunc(r.nodes, func(source *node) bool {
		return source.shard != importer.shard && source.sleeps() && !source.LastSlots.Intersect(importer.slots).Empty()
	})
}

// unheardImporters returns the dormant members of other shards that have slots which a replica still credits to its
// own primary. Promoting that would win them back with an older copy, or with none.
func (r *revival) unheardImporters(replica *node) []*node {
	believed := replica.Server.View.Peers[replica.self.Follows].Slots
	return filter(r.nodes, func(n *node) bool {
		claimed := n.LastSlots.Union(n.slots)
		if n.answers() {
			claimed = r.uncontested(n)
		}
		return n.shard != replica.shard && r.isDormant(n) && !claimed.Intersect(believed).Empty()
	})
}
