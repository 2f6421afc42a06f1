package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/seats"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

func (p *planning) standalone() bool { return p.Intent.Accepted.Spec.IsStandalone() }

func (p *planning) storedChoice() topology.Choice {
	if stored := p.Status.Primary; stored != nil {
		return topology.Choice{
			Member: stored.Name, Predecessor: stored.Predecessor,
			History: topology.History(stored.ReplicationID), Former: topology.History(stored.FormerReplicationID), Branch: stored.FormerOffset,
		}
	}
	return topology.Choice{}
}

// recordChoice keeps a paused operator from naming a primary that it will not promote.
func (p *planning) recordChoice() {
	held := slices.ContainsFunc(p.Topology.Actions, func(action topology.Action) bool {
		_, promotes := action.(topology.Promote)
		return promotes && p.seen.Cluster.Spec.Paused && !p.endsAHandover(action)
	})
	if choice := p.Topology.Choice; choice != p.storedChoice() && !held {
		p.Status.Primary = &v1alpha1.PrimaryStatus{
			Name: choice.Member, Predecessor: choice.Predecessor,
			ReplicationID: string(choice.History), FormerReplicationID: string(choice.Former), FormerOffset: choice.Branch,
		}
	}
}

// endsAHandover reports whether an action gives a primary to a standalone that the operator has left without.
func (p *planning) endsAHandover(action topology.Action) bool {
	promote, ok := action.(topology.Promote)
	stored := p.seen.Cluster.Status.Primary
	return ok && (promote.Mode == topology.FailoverPlain || stored != nil && stored.Name == promote.Member)
}

func (p *planning) keepPrimaryService() bool {
	cluster := p.seen.Cluster.Name
	return keepStable(p, &p.Foundations, cluster, p.seen.Service, func(service *corev1.Service) {
		resources.ShapeRoleService(service, cluster, v1alpha1.RolePrimary, p.Intent.Accepted.Spec.Service)
	})
}

// keepReadService leads readers to the primary while no replica is in sync.
func (p *planning) keepReadService() {
	cluster, role := p.seen.Cluster.Name, v1alpha1.RolePrimary
	// Without replicas in the spec, one that appears is about to be the primary.
	if p.shape().ReplicasPerShard > 0 && slices.ContainsFunc(p.seen.Members, func(member *snapshot.Member) bool {
		stands := p.Topology.Standings[member.Name]
		return (stands.Ready || stands.Unverified) && member.Label == v1alpha1.RoleReplica && !member.Pod.Terminating && member.PodHas(corev1.PodReady)
	}) {
		role = v1alpha1.RoleReplica
	}
	keep(p, &p.Upkeep, resources.ReadServiceName(cluster), p.seen.ReadService, func(service *corev1.Service) {
		resources.ShapeRoleService(service, cluster, role, p.Intent.Accepted.Spec.ReadService)
	})
}

// keepWayIn keeps the Service behind spec.external. A standalone announces no address, so it needs no seats.
func (p *planning) keepWayIn() {
	external, name := p.Intent.Accepted.Spec.External, resources.ExternalServiceName(p.seen.Cluster.Name)
	found := p.seen.Seating.External
	if found.Err == nil && (external == nil || !p.exposed()) {
		p.Status.External = nil
	}
	if external == nil {
		for _, service := range p.unwanted(name, found) {
			if p.Seats.Working = fmt.Sprintf("removing Service %q", name); service.DeletionTimestamp == nil {
				p.Foundations = append(p.Foundations, Write{Verb: VerbDelete, Object: service})
			}
		}
		return
	}
	if p.defaultIsOpen(name) {
		return
	}
	writes := len(p.Foundations)
	owned := keep(p, &p.Foundations, name, found, func(service *corev1.Service) {
		resources.ShapeExternalPrimary(service, p.seen.Cluster.Name, external)
	})
	if !owned || len(p.Foundations) > writes || found.Object.DeletionTimestamp != nil {
		p.Seats.Working = fmt.Sprintf("preparing Service %q", name)
		return
	}
	host, port := p.externalHost(), found.Object.Spec.Ports[0]
	if external.Type == v1alpha1.ExternalNodePort {
		port.Port = port.NodePort
	}
	if !p.awaitsBalancer(found.Object) && p.certifies(host) {
		p.Status.External = &v1alpha1.ExternalStatus{Host: host, Port: port.Port}
	}
}

func (p *planning) awaitsBalancer(service *corev1.Service) bool {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || seats.BalancerHost(service) != "" {
		return false
	}
	p.Seats.Working = fmt.Sprintf("waiting for the load balancer of Service %q to get an address", service.Name)
	if p.seen.Now.Sub(service.CreationTimestamp.Time) > seats.BalancerPatience {
		p.Seats.Stall = fmt.Sprintf("Service %q has no load balancer; see its events, and external.loadBalancerClass, or use type NodePort", service.Name)
	}
	return true
}
