package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// tornPatience is how long servers may seem to be read in the middle of a handover of slots.
	tornPatience = 10 * time.Second
	// failoverTime is the 5 s for which Valkey pursues a plain failover, and one for the command to get there.
	failoverTime = 6 * time.Second
)

// Create is the topology's, with what the node is made from.
type Create struct {
	topology.Create
	Blueprint resources.Blueprint
}

// steer takes the servers one step toward the intent.
func (p *planning) steer(mountable bool) {
	desired := topology.Desired{
		Shards: int(p.shape().Shards), Replicas: int(p.shape().ReplicasPerShard), Revision: p.revision, Formed: Formed(&p.Status),
		Standalone: p.standalone(), Choice: p.storedChoice(), ShardsWait: p.Passage.ShardsWait,
	}
	if rollout := p.Intent.Rollout; rollout != nil {
		desired.Width = int(rollout.MaxConcurrentShards)
	}
	if p.placement.ZoneSpread == v1alpha1.ZoneSpreadRequired {
		desired.SpreadOver = p.seen.Hosts.OpenZones(p.placement, resources.Tolerations(p.Intent.Accepted.Config.Pod))
	}
	members, abdicates := make([]topology.Member, len(p.seen.Members)), p.handOverRequest()
	p.Memory.Succeeding = map[string]time.Time{}
	for i, member := range p.seen.Members {
		members[i] = member.Member
		if at := p.seen.Memory.Succeeding[member.Name]; p.seen.Now.Sub(at) < failoverTime && (member.Info == nil || !member.Info.Primary) {
			members[i].Succeeding, p.Memory.Succeeding[member.Name] = true, at
		}
		members[i].Seat, members[i].Abdicates = p.Seats.Standings[member.Name], member.Name == abdicates
		if _, known := p.changed[member.Revision]; !known {
			p.changed[member.Revision] = menu.WhatChanged(member.Node.Spec, p.Intent.Accepted)
		}
		members[i].Changed = p.changed[member.Revision]
		if member.Volume.Held > 0 && member.Volume.Exists && member.Pod.Problem != "" && p.recordedOnClaim(member) {
			anew := p.houseClaim(topology.Rehouse{Claim: member.Name, Shard: member.Shard})
			members[i].Volume.Renewable = menu.NodeRevision(anew.Node.Spec) != member.Revision
		}
		members[i].Misshapen = member.Pod.Problem != "" && member.Node.Annotations[resources.AnnotationShape] != p.podShape
	}
	members = append(members, p.seen.Spares...)
	desired.NotTorn = !p.Memory.TornSince.IsZero() && p.seen.Now.Sub(p.Memory.TornSince) > tornPatience
	if p.Topology = topology.Decide(desired, members, p.seen.Now); !p.Topology.Torn {
		p.Memory.TornSince = time.Time{}
	} else if p.Memory.TornSince.IsZero() {
		p.Memory.TornSince = p.seen.Now
	}
	p.recordChoice()
	p.noteReunions()
	p.Memory.Settled = p.Topology.Settled() && p.Seats.Working == ""
	// The cache may not show yet that a seat has been emptied.
	p.guarded = p.guarded || p.Memory.Settled && !p.seen.Memory.Settled && p.Seats.Seated > 0

	for _, action := range p.Topology.Actions {
		switch a := action.(type) {
		case topology.Create:
			if mountable {
				p.Actions = append(p.Actions, Create{a, p.blueprint(a)})
			}
		case topology.Start:
			if mountable && !p.seen.Member(a.Member).Starting {
				p.Actions = append(p.Actions, a)
			}
		case topology.Failover:
			if p.Actions = append(p.Actions, a); a.Mode == topology.FailoverPlain {
				p.Memory.Succeeding[a.Member] = p.seen.Now
			}
		case topology.Rehouse:
			p.Actions = append(p.Actions, p.houseClaim(a))
		case topology.Revive:
			if mountable && !p.seen.Member(a.Member).Starting {
				p.Actions = append(p.Actions, a)
			}
		default:
			p.Actions = append(p.Actions, a)
		}
	}
}

func (p *planning) blueprint(create topology.Create) resources.Blueprint {
	accepted := p.Intent.Accepted
	blueprint := resources.Blueprint{
		Config: accepted.Config, Placement: p.placement, TLS: accepted.Spec.TLS != nil, ClusterDomain: p.ClusterDomain, Shape: p.podShape, Restart: accepted.Restart,
		Standalone: p.standalone(), Shard: create.Shard, Join: create.Join, Attempt: create.Attempt,
	}
	if blueprint.TLS {
		blueprint.ClientAuth = p.startingClientAuth(accepted.Spec.TLS)
	}
	if create.Like != "" {
		model := p.seen.Member(create.Like).Node
		spec, placement := model.Spec, cmp.Or(model.Spec.Placement, &v1alpha1.Placement{})
		// Either list may be the one that can pull the old image.
		pullSecrets := slices.Compact(slices.Sorted(slices.Values(slices.Concat(spec.PullSecrets, accepted.Config.PullSecrets))))
		blueprint.Config = v1alpha1.ResolvedConfig{
			Image: spec.Image, PullSecrets: pullSecrets, CPU: spec.CPU, Memory: spec.Memory, Pod: spec.Pod, Volume: spec.Volume, Settings: settingsInForce(model),
		}
		blueprint.FoundRevision, blueprint.Restart = model.Annotations[resources.AnnotationFoundRevision], spec.Restart
		blueprint.Placement.Zones, blueprint.Placement.NodeSelector = placement.Zones, placement.NodeSelector
	} else if settings := p.lastGoodSettings(); settings != nil {
		blueprint.Config.Settings = settings
	}
	return blueprint
}

// lastGoodSettings returns a running sibling's settings if none has taken the wanted ones yet, and nil
// otherwise. A value that the servers refuse live would stop a new one from starting.
func (p *planning) lastGoodSettings() map[string]string {
	wanted := engine.LiveSettings(p.Intent.Accepted.Config.Settings)
	if p.standalone() {
		delete(wanted, engine.PingSetting)
	}
	var lastGood map[string]string
	for _, member := range p.seen.Members {
		if member.Revision != p.revision || member.Lifecycle != v1alpha1.LifecycleActive {
			continue
		}
		inForce := live.Settings{Started: member.Started, Record: member.Node.Status.Live}.InForce()
		withWanted := maps.Clone(inForce)
		if maps.Copy(withWanted, wanted); maps.Equal(inForce, withWanted) {
			return nil
		}
		lastGood = settingsInForce(member.Node)
	}
	return lastGood
}

func settingsInForce(node *v1alpha1.ValkeyNode) map[string]string {
	return live.Settings{Started: node.Spec.ValkeySettings, Record: node.Status.Live}.InForce()
}
