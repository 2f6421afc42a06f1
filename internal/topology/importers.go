package topology

import "slices"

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
	outrank := func(n *node) {
		if action := (Outrank{Member: n.Name}); !contested && !n.migrating() && !n.Server.Paused && !slices.Contains(outranks, Action(action)) {
			outranks = append(outranks, action)
		}
	}
	for _, n := range r.nodes {
		// One that was heard after all has gone back too far. Its peers would vote for no heir of it.
		if n.Volume.Revived && !n.held() && n.isPrimary() && r.covered && (r.heardEpoch(n) > n.self.Epoch || r.overshadowed(n)) {
			outrank(n)
		}
		sources := r.survivingSources(n)
		if len(sources) == 0 || slices.ContainsFunc(sources, (*node).migrating) {
			continue
		}
		if r.plan.HeardEpochs == nil {
			r.plan.HeardEpochs = map[string]uint64{}
		}
		r.plan.HeardEpochs[n.Name] = r.epochBelow(r.heardEpoch(n), sources, n)
		for _, source := range filter(sources, func(source *node) bool { return source.self.Epoch < r.heardEpoch(n) }) {
			outrank(source)
		}
	}
	return outranks
}

// heardEpoch returns the highest that a server which is not held knows a member by.
func (r *revival) heardEpoch(n *node) (heard uint64) {
	for _, peer := range r.nodes {
		if peer.answers() && !peer.held() {
			heard = max(heard, peer.Server.View.Peers[n.ID].Epoch)
		}
	}
	return heard
}

// epochBelow returns the one that an importer is to start with. A source may get no higher than level with what was heard.
// It must be nobody's, as Valkey parts two primaries with the same epoch by giving one the highest.
func (r *revival) epochBelow(heard uint64, sources []*node, importer *node) uint64 {
	epoch := heard
	for _, source := range sources {
		epoch = min(epoch, source.self.Epoch)
	}
	for epoch > 0 && slices.ContainsFunc(r.nodes, func(n *node) bool { return n.shard != importer.shard && r.epochOf(n) == epoch }) {
		epoch--
	}
	return epoch
}

func (r *revival) survivingSources(importer *node) []*node {
	if !importer.sleeps() || importer.answers() {
		return nil
	}
	return filter(r.owners, func(source *node) bool { return r.outlivedItsImporter(source, importer) })
}

// restart revives a member so that it wins no slot back.
func (r *revival) restart(n *node) {
	if source := r.silentSource(n); source != nil {
		if r.step("shard %d: waiting for %s, which may have been moving slots to it", n.Shard, source.Name); source.SilentFor > NodeTimeout {
			r.stallOnCopy(source)
		}
		return
	}
	revive := Revive{Member: n.Name, HeardEpoch: n.Volume.HeardEpoch}
	for _, importer := range n.shard.nodes {
		sources := r.survivingSources(importer)
		for _, source := range sources {
			if source.migrating() || source.self.Epoch < r.heardEpoch(importer) {
				r.step("shard %d: waiting for %s to end its slot migration, and take a new epoch", n.Shard, source.Name)
				return
			}
		}
		if importer == n && len(sources) > 0 {
			revive.HeardEpoch = new(r.epochBelow(r.heardEpoch(n), sources, n))
		}
	}
	r.do(revive)
}

// silentSource returns a primary of another shard that cannot be asked whether it has outlived an export to this member, or nil.
func (r *revival) silentSource(importer *node) *node {
	for _, source := range r.owners {
		// One whose Kubernetes node is lost may never answer.
		if source.shard != importer.shard && source.silent() && !source.held() && source.Pod.HostState == HostReady && r.uneven() {
			return source
		}
	}
	return nil
}

// uneven reports whether slots may have been on the move.
func (r *revival) uneven() bool {
	return !r.desired.Standalone && slices.ContainsFunc(r.shards, func(sh *shard) bool { return sh.doomed || sh.slotCount != sh.quota })
}

// outlivedItsImporter reports whether source serves the slots of its last export to a member. One that has been out of
// touch may have missed much more than the takeover.
func (r *revival) outlivedItsImporter(source, importer *node) bool {
	if !source.isPrimary() {
		return false
	}
	if r.servesInATie(source, importer) {
		return true
	}
	jobs := source.Server.Jobs
	last := slices.IndexFunc(jobs, func(job Job) bool { return job.Export && job.Peer == importer.ID })
	if last < 0 || jobs[last].State == JobSucceeded || !source.slots.Equal(source.self.Slots) {
		return false
	}
	unheard := r.agreedOn(source) && importer.LastSlots.Intersect(source.slots).Empty()
	return unheard || source.Server.StateOK && !slices.ContainsFunc(r.stayingViews, func(view *View) bool { return view.Peers[source.ID].Suspected })
}

// servesInATie reports whether a primary takes writes for slots that a member of another shard has at the same epoch. An
// heir and an importer can each take them, on the two sides of a partition. Once they meet, Valkey would go by their IDs.
func (r *revival) servesInATie(owner, rival *node) bool {
	return owner.shard != rival.shard && !owner.held() && owner.Server.StateOK && slices.ContainsFunc(r.views, func(view *View) bool {
		line := view.Peers[rival.ID]
		return line.Epoch == owner.self.Epoch && !line.Slots.Intersect(owner.self.Slots).Empty()
	})
}

// diedWithItsSource reports whether both ends of a move died at its takeover. The importer's replicas may have heard of
// the slots without getting their keys.
func (r *revival) diedWithItsSource(importer *node) bool {
	return slices.ContainsFunc(r.nodes, func(source *node) bool {
		return source.shard != importer.shard && (source.sleeps() || source.silent() && source.Volume.Exists) && !source.LastSlots.Intersect(importer.slots).Empty()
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

// possibleImporters returns the dormant or silent members of other shards that may have taken over some of a shard's slots with no
// witness. On starting, such a one would have the shard's primary delete what it has taken since.
func (r *revival) possibleImporters(source *shard) []*node {
	if !r.uneven() {
		return nil
	}
	return filter(r.nodes, func(n *node) bool {
		passedOver := n.held() && !r.isHidden(n)
		away := r.isDormant(n) && !n.Volume.Replaced && r.mayHaveLed(n) || n == n.shard.leader && n.silent() && n.Volume.Exists && !passedOver
		return n.shard != source && !n.joining() && away
	})
}

// soonHeard reports whether a possible importer is worth holding up a promotion for. The kubelet may have yet to tell of its death.
func (r *revival) soonHeard(n *node) bool {
	if r.isDormant(n) {
		return r.coming(n)
	}
	return n.SilentFor < NodeTimeout
}

// deposing reports whether an owner will yet hear of a dead importer, and delete the keys that only that one's shard then has.
func (r *revival) deposing() bool {
	return !r.desired.Standalone && slices.ContainsFunc(r.nodes, func(importer *node) bool {
		return importer.ID != "" && !importer.answers() && slices.ContainsFunc(r.owners, func(owner *node) bool { return r.willDepose(importer, owner) })
	})
}
