package topology

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// The other rules see nothing of a revival: to them a held member is silent while its shard is revived, and dead afterwards.

// disguised returns the members as the other rules are to see them.
func (r *revival) disguised(members []Member) (seen []Member) {
	// An address matters only while a replica that cannot be asked may dial it.
	dialled := map[string]netip.Addr{}
	for _, n := range filter(r.nodes, r.isHidden) {
		dialled[n.Name] = netip.Addr{}
		if slices.ContainsFunc(n.shard.nodes, func(replica *node) bool { return replica.silent() && !replica.held() }) {
			dialled[n.Name] = n.Pod.IP
		}
	}
	for _, m := range members {
		switch address, hidden := dialled[m.Name]; {
		case m.Volume.Spare:
			continue
		case hidden:
			m.ID, m.Server, m.SilentFor, m.Silence, m.SteppedDown = cmp.Or(m.ID, ID(m.Name)), nil, 0, Silence{}, false
			m.Pod = Pod{Phase: PodRunning, Since: r.now, IP: address, Host: m.Pod.Host, Zone: m.Pod.Zone}
		case m.Volume.Held > 0:
			m.LastSlots = m.LastSlots.Minus(r.disowned(m))
			// Its pod may never have run, and so has no silence of its own.
			m.Server, m.Pod.Phase, m.SilentFor = nil, max(m.Pod.Phase, PodExited), max(m.SilentFor, votingPatience)
		}
		seen = append(seen, m)
	}
	return seen
}

// disowned returns the slots that a member's own server gives to other shards. A record that has them is from before an export.
func (r *revival) disowned(m Member) (slots Slots) {
	if m.Server == nil {
		return nil
	}
	for id, line := range m.Server.View.Peers {
		if peer := r.byID[id]; peer != nil && peer.Shard != m.Shard {
			slots = slots.Union(line.Slots)
		}
	}
	return slots
}

// around puts the revival in front of the other rules' plan.
func (r *revival) around(plan Plan) Plan {
	named := func(name string) *node {
		return r.nodes[slices.IndexFunc(r.nodes, func(n *node) bool { return n.Name == name })]
	}
	actions := r.plan.Actions
	plan.Deposing = r.deposing()
	for _, action := range plan.Actions {
		if retire, ok := action.(Retire); ok && named(retire.Member).held() {
			retire.Hurry, retire.Shutdown, retire.Linger, retire.Why = true, named(retire.Member).answers(), false, "another volume serves"
			action = retire
		}
		if failover, ok := action.(Failover); ok && failover.Mode != FailoverPlain {
			heir := named(failover.Member)
			if importers := append(r.unheardImporters(heir), filter(r.possibleImporters(heir.shard), r.soonHeard)...); len(importers) > 0 {
				r.step("shard %d: waiting for %s to hear from %s, which may have taken over its slots", heir.Shard, heir.Name, importers[0].Name)
				continue
			}
			action = r.secure(failover, heir, plan.Standings)
		}
		// It may have been given slots that nobody has heard of.
		if retire, ok := action.(Retire); ok && r.founding && len(r.dormant) == 0 && named(retire.Member).sleeps() {
			actions = append(actions, Discard{Claim: retire.Member})
		}
		// A source that is on its way out cannot wait.
		if migrate, ok := action.(Migrate); ok && !named(migrate.Source).evicted() {
			if former := r.keptPrimary(named(migrate.Source)); former != nil {
				r.step("shard %d: moving no slot until its replicas are in sync, or the claim %s is deleted", former.Shard, former.Name)
				continue
			}
		}
		forget, forgets := action.(Forget)
		switch departed := r.byID[forget.ID]; {
		case r.disturbsHidden(action, named):
		case !forgets || departed == nil || !departed.Volume.Exists:
			actions = append(actions, action)
		case !plan.Deposing && r.outlived(departed):
			// A forgotten server is banned for a minute, so none is forgotten while its volume might be started.
			actions = append(actions, Discard{Claim: departed.Name})
		}
	}
	if len(r.dormant) > 0 {
		plan.Stalls = slices.DeleteFunc(plan.Stalls, func(stall Stall) bool { return stall.Reason == StallUnreachable })
		plan.Availability = Unavailable
	}
	r.keepRecords(plan.Standings)
	plan.Actions = append(actions, r.overruleImporters(actions)...)
	plan.Reunited, plan.HeardEpochs = r.plan.Reunited, r.plan.HeardEpochs
	plan.Steps, plan.Stalls = append(r.plan.Steps, plan.Steps...), append(r.plan.Stalls, plan.Stalls...)
	return plan
}

// keepRecords keeps slots on a volume's record until another member is seen to serve them.
func (r *revival) keepRecords(standings map[string]Standing) {
	var served Slots
	for _, owner := range filter(r.owners, func(n *node) bool { return n.answers() && !n.held() }) {
		served = served.Union(owner.slots)
	}
	unlabelled := r.desired.Standalone && r.shards[0].leader != nil && r.shards[0].leader.Label != v1alpha1.RolePrimary
	for _, n := range r.nodes {
		standing, known := standings[n.Name]
		switch {
		case !known:
			continue
		case unlabelled:
			standing.Slots = n.LastSlots
		case !r.desired.Standalone && n.Volume.Exists && !n.answers():
			standing.Slots = standing.Slots.Union(n.LastSlots.Minus(served))
		}
		// Another shard's keys must not pass for a copy once it dials its own primary again.
		standing.Dormant, standing.Stale = r.isHidden(n), standing.Stale || n.answers() && r.misled(n)
		standings[n.Name] = standing
	}
}

// secure tells an heir of the imports that only held servers know of. It also puts the succession on record first: if the
// heir dies before the next pass, no other volume shows that it has served, and its own epoch may be no higher.
func (r *revival) secure(failover Failover, heir *node, standings map[string]Standing) Failover {
	if primary := r.byID[heir.self.Follows]; primary != nil {
		failover.Frees = failover.Frees.Union(heir.creditsToOthers(primary))
		standing := standings[heir.Name]
		standing.Slots, standing.Succession = primary.slots, true
		standings[heir.Name] = standing
		// An earlier heir that it never heard of may have the very epoch that it gets.
		for _, former := range heir.shard.nodes {
			if standing, known := standings[former.Name]; known && (former == primary || former.dead() && !former.LastSlots.Intersect(primary.slots).Empty()) {
				standing.Stale, standing.Succession = true, true
				standings[former.Name] = standing
			}
		}
	}
	return failover
}

func (r *revival) disturbsHidden(action Action, named func(string) *node) bool {
	switch a := action.(type) {
	case Retire:
		return r.isHidden(named(a.Member))
	case Release:
		return r.isHidden(named(a.Member))
	case Forget:
		// A held replica is the next to serve if the chosen volume fails, and needs its primary's slots for that.
		return r.byID[a.ID] != nil && r.isHidden(r.byID[a.ID]) || slices.ContainsFunc(r.nodes, func(n *node) bool {
			return n.held() && n.self.Follows == a.ID && (!n.leaving() || r.isHidden(n))
		})
	case Claim:
		// The other rules overlook a shard that has only retired members.
		return a.Lost && len(r.dormant) > 0
	default:
		return false
	}
}

// outlived reports whether every slot is served, and a member's shard has all its copies in sync or nothing to copy.
func (r *revival) outlived(n *node) bool {
	served := r.covered && !slices.ContainsFunc(r.owners, (*node).held)
	return served && (n.shard.slotCount == 0 && n.shard.quiet() || count(r.counted(n.shard), func(other *node) bool { return other.inSync() && !other.held() }) >= r.copies())
}
