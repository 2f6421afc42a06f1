package plan

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// sameIncident is the time within which lost slots are added to the last record of a loss.
const sameIncident = 10 * time.Second

// Identity is stored before a server is sent any command. Should it then die, the record says whom to forget.
type Identity struct{ Member, PodUID, NodeID, PodIP, Version string }

// Standing publishes a member's role and sync state, and through those its pod's readiness.
type Standing struct {
	Member, Host string
	Role         v1alpha1.NodeRole
	Slots        string
	Sync         v1alpha1.SyncState
	Stale        bool
	Restarts     int32
	SeatPort     int32
	// Ready is nil if the pod's readiness gate stays as it is.
	Ready *bool
}

// Setback is a server that was restarted in place, serves from a volume that was not the last primary's, or else was promoted while it was stale.
type Setback struct {
	Member    string
	Restarted bool
	// Volume says why its volume serves.
	Volume string
	// Slots are those that lost writes by it.
	Slots topology.Slots
}

// keepRecords plans the changes of each node's status.
func (p *planning) keepRecords() {
	for _, member := range p.seen.Members {
		stored := &member.Node.Status
		moved := member.Info != nil && member.Volume.Held > 0 && member.Pod.IP.String() != stored.PodIP
		if member.Object != nil && (stored.PodUID == "" || string(member.ID) != stored.NodeID || moved) {
			identity := Identity{member.Name, string(member.Object.UID), string(member.ID), stored.PodIP, stored.Version}
			if member.Info != nil {
				identity.PodIP, identity.Version = member.Pod.IP.String(), member.Info.Version
			}
			p.Identities = append(p.Identities, identity)
		}
		// What is on record of a member that sleeps is all that is known of it, and its revival writes that.
		if stands, known := p.Topology.Standings[member.Name]; known && !stands.Dormant {
			p.keepStanding(member, stands)
		}
	}
}

func (p *planning) keepStanding(member *snapshot.Member, stands topology.Standing) {
	stored := &member.Node.Status
	was := Standing{Member: member.Name, Host: stored.Host, Role: stored.Role, Slots: stored.Slots, Sync: stored.Sync, Stale: stored.Stale, Restarts: stored.Restarts, SeatPort: stored.SeatPort}
	standing := was
	standing.Host, standing.Role, standing.Slots = cmp.Or(member.Pod.Host, was.Host), stands.Role, stands.Slots.String()
	standing.Sync, standing.Stale = stands.Sync, stands.Stale
	if member.Info != nil {
		standing.SeatPort = int32(member.Info.Announced.Port)
	}
	if stands.Role == "" && (!stands.Slots.Empty() || was.Role != v1alpha1.RolePrimary) {
		standing.Role = was.Role
	}
	if member.Object != nil && !member.Pod.Terminating && !stands.Unverified && member.PodHas(resources.ReadinessGate) != stands.Ready {
		standing.Ready = new(stands.Ready)
	}
	switch {
	case member.Info == nil:
	case member.Pod.Restarts != was.Restarts:
		standing.Restarts = member.Pod.Restarts
		// An earlier release kept no count, and its node's role then may have been another.
		if member.Node.Annotations[resources.AnnotationShape] != "" || p.seen.Now.Sub(member.Pod.Since) < time.Minute {
			p.Setbacks = append(p.Setbacks, Setback{Member: member.Name, Restarted: true, Slots: stands.Slots.Intersect(member.LastSlots)})
		}
	case was.Stale && !stands.Stale && !stands.Slots.Empty() && member.Name != p.Memory.Heir:
		p.Setbacks = append(p.Setbacks, Setback{Member: member.Name, Slots: stands.Slots})
	}
	if stands.Stale && member.Name == p.Memory.Heir {
		p.Memory.Heir = ""
	}
	switch {
	case standing == was:
	case stands.Succession:
		p.Successions = append(p.Successions, standing)
	default:
		p.Standings = append(p.Standings, standing)
	}
}

// recordLoss puts the slots that the actions give up on, and those of the setbacks, into the status.
func (p *planning) recordLoss() {
	var emptied, setBack, recent topology.Slots
	for _, action := range p.Actions {
		switch a := action.(type) {
		case topology.Claim:
			if a.Lost {
				emptied = emptied.Union(a.Slots)
			}
		case topology.Free:
			if !a.SetBack.Empty() {
				p.Setbacks = append(p.Setbacks, Setback{Member: a.Member, Volume: a.Why, Slots: a.SetBack})
			}
		case topology.Failover:
			if !a.SetBack.Empty() {
				p.Setbacks = append(p.Setbacks, Setback{Member: a.Member, Slots: a.SetBack})
			}
		case topology.Promote:
			if a.Lost {
				emptied = topology.AllSlots()
			}
		}
		if failover, ok := topology.FailoverOf(action); ok && failover.Mode == topology.FailoverPlain {
			p.Memory.Heir = failover.Member
		}
	}
	partial := emptied.Empty()
	if last := p.Status.LastDataLoss; last != nil && p.seen.Now.Sub(last.Time.Time) < sameIncident {
		recent, _ = topology.ParseSlots(last.Slots) // an unreadable record is replaced
		partial = partial && last.Partial
	}
	p.Setbacks = slices.DeleteFunc(p.Setbacks, func(s Setback) bool { return !s.Slots.Empty() && s.Slots.Minus(recent).Empty() })
	for _, setback := range p.Setbacks {
		setBack, partial = setBack.Union(setback.Slots), partial && (!setback.Restarted || setback.Slots.Empty())
	}
	if emptied.Empty() && setBack.Empty() {
		return
	}
	p.Status.LastDataLoss = &v1alpha1.DataLoss{
		Time: metav1.NewTime(p.seen.Now).Rfc3339Copy(), Slots: emptied.Union(setBack).Union(recent).String(), Partial: partial,
	}
	p.Lost = emptied.Minus(recent)
}
