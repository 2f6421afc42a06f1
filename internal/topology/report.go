package topology

import (
	"slices"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Availability says whether every slot is served.
type Availability int

// The values of Availability.
const (
	// AvailabilityUnknown means that the operator cannot see: clients may well be served.
	AvailabilityUnknown Availability = iota
	Available
	Unavailable
)

// ShardReport is a shard's members and slots.
type ShardReport struct {
	Index    int
	Primary  string
	Replicas []string
	Slots    Slots
}

// Standing is how a member stands. A plan has none for a member of which it learned nothing.
type Standing struct {
	// Role is empty if it is not known.
	Role  v1alpha1.NodeRole
	Slots Slots
	Sync  v1alpha1.SyncState
	// Ready is true for a full member that holds its shard's data.
	Ready bool
	// Unverified is true if only the operator has lost touch, so that readiness should stay as it is.
	Unverified bool
	// Stale is the member's, brought up to date.
	Stale bool
	// Dormant is true while its shard waits for its volume. The rest is then a guess.
	Dormant bool
	// Succession is true if it tells of a failover in the same plan, and so is stored before that.
	Succession bool
}

func (p *planning) report() {
	if p.plan.Roll = p.rollProgress(); p.torn {
		p.plan.Availability = Available
		return
	}
	p.plan.Availability = p.availability()
	p.plan.Standings = make(map[string]Standing, len(p.nodes))
	for _, n := range p.nodes {
		if !n.ghost && (n.ID != "" || n.dead()) {
			p.plan.Standings[n.Name] = p.standing(n)
		}
	}
	for _, sh := range p.shards {
		report := ShardReport{Index: sh.index}
		for _, n := range sh.nodes {
			report.Slots = report.Slots.Union(n.slots)
			switch {
			case n.ghost:
			case n == sh.leader:
				report.Primary = n.Name
			case n.active() || n.linked() && !n.leaving():
				report.Replicas = append(report.Replicas, n.Name)
			}
		}
		p.plan.Shards = append(p.plan.Shards, report)
	}
}

func (p *planning) availability() Availability {
	if p.desired.Standalone {
		return p.standaloneAvailability()
	}
	down := func(n *node) bool {
		return n.dead() || n.answers() && !n.Server.StateOK || !n.answers() && p.suspected(n)
	}
	switch {
	case !p.vacant.Empty() || slices.ContainsFunc(p.owners, down):
		return Unavailable
	case p.covered:
		return Available
	default:
		return AvailabilityUnknown
	}
}

func (p *planning) suspected(n *node) bool {
	return slices.ContainsFunc(p.views, func(view *View) bool { return view.Peers[n.ID].Suspected })
}

func (p *planning) standing(n *node) Standing {
	standing := Standing{Slots: n.slots.Union(n.dropped), Stale: n.Stale}
	if misses, known := n.missesWrites(); known {
		standing.Stale = misses
	}
	switch {
	case n.dead():
		standing.Sync = v1alpha1.SyncStopped
	case !n.answers():
		standing.Sync, standing.Unverified = v1alpha1.SyncUnreachable, !p.suspected(n)
	case n.linked() && !n.Server.Starved():
		standing.Sync, standing.Ready = v1alpha1.SyncInSync, n.active()
	default:
		// Readers stay on a standalone's replicas while there is no primary to compare those with.
		standing.Sync, standing.Unverified = v1alpha1.SyncSyncing, p.desired.Standalone && !p.covered && n.active()
	}
	switch {
	case n == n.shard.leader || !n.slots.Empty():
		standing.Role = v1alpha1.RolePrimary
	case n.self.Follows != "":
		standing.Role = v1alpha1.RoleReplica
	}
	return standing
}
