package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/seats"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// keepSeats keeps the Services that clients are sent to, and has the servers announce the outermost that works.
// Until the wanted one does, they go on with what they had.
func (p *planning) keepSeats() {
	accepted, seating := p.Intent.Accepted, &p.seen.Seating
	target := seats.Target{PodDomain: p.serviceHost(p.seen.Cluster.Name), TLSRevision: p.seen.TLSCopy.Revision}
	var unwanted []*corev1.Service
	if !p.exposed() {
		p.Status.External = nil
	}
	if accepted.Spec.External != nil {
		target.Row = p.keepExternalRow()
	} else {
		unwanted = p.unwanted(resources.ExternalServiceName(p.seen.Cluster.Name), seating.External)
	}
	if !menu.HasSeats(accepted.Config) {
		unwanted = append(unwanted, p.unwanted(resources.SeatsServiceName(p.seen.Cluster.Name), seating.Stable)...)
	} else if row := p.keepStableRow(); target.Row == nil && row != nil && p.certifies(row.Host) {
		target.Row = row
	}

	target.Vacating = len(unwanted) > 0
	rows := p.Seats.Outcome
	p.Seats = seats.Announce(target, p.seen)
	p.Seats.Outcome = live.Outcome{Working: cmp.Or(rows.Working, p.Seats.Working), Stall: cmp.Or(rows.Stall, p.Seats.Stall)}
	p.Memory.Seating = p.Seats.SeatingMemory
	// Only a member that has yet to join may announce an untried seat, and the cache may not show that it has joined.
	p.guarded = p.guarded || slices.ContainsFunc(p.Seats.Changes, func(change seats.Change) bool { return change.Port != 0 })
	if row := target.Row; row != nil && row.External && p.Seats.Seated > 0 {
		p.Status.External = &v1alpha1.ExternalStatus{Host: row.Host, Port: row.Entry()}
	}
	for _, service := range unwanted {
		p.dropRow(service)
	}
}

func (p *planning) isOurs(service snapshot.Read[corev1.Service]) bool {
	return service.Object != nil && metav1.IsControlledBy(service.Object, p.seen.Cluster)
}

// exposed reports whether the external Service exists. A cloud may hold it for minutes after its deletion.
func (p *planning) exposed() bool { return p.isOurs(p.seen.Seating.External) }

func (p *planning) serviceHost(service string) string {
	return resources.ServiceHost(service, p.seen.Cluster.Namespace, p.ClusterDomain)
}

// keepRow returns nil while the Service cannot be used.
func (p *planning) keepRow(name string, found snapshot.Read[corev1.Service], external *v1alpha1.External) *seats.Row {
	spec, writes := &p.Intent.Accepted.Spec, len(p.Foundations)
	count := max(seats.Count(int(spec.Shards), int(spec.ReplicasPerShard)), len(p.seen.Members))
	kept := keep[corev1.Service]
	// But for the count, its shape follows from the goal.
	if found.Object != nil && seats.NewRow(found.Object).Seats() >= count {
		kept = keepStable[corev1.Service]
	}
	owned := kept(p, &p.Foundations, name, found, func(service *corev1.Service) {
		resources.ShapeSeatsService(service, p.seen.Cluster.Name, count, external)
	})
	if owned = owned && found.Object.DeletionTimestamp == nil && len(found.Object.Spec.IPFamilies) > 0; !owned || len(p.Foundations) > writes {
		p.Seats.Working = fmt.Sprintf("preparing Service %q", name)
	}
	if !owned {
		return nil
	}
	row := seats.NewRow(found.Object)
	row.Formed = Formed(&p.Status)
	row.Lasting = slices.DeleteFunc(slices.Clone(p.seen.Members), func(member *snapshot.Member) bool {
		pod := member.Pod
		return p.outdated(member) || member.Deleted || pod.Cordoned || pod.Terminating || pod.Phase != topology.PodRunning
	})
	row.Complete = len(row.Lasting) >= int(spec.Shards*(1+spec.ReplicasPerShard))
	return row
}

// assign rests on fresh state: a stale cache could empty the seat of a member that has just started.
func (p *planning) assign(row *seats.Row) {
	p.dropSlices(row.Service.Name, row.Has)
	writes, recalls := row.Assign(p.seen)
	if p.Recalls = append(p.Recalls, recalls...); len(writes) > 0 || row.Vacant {
		p.Seats.Working = cmp.Or(p.Seats.Working, fmt.Sprintf("giving out the seats of Service %q", row.Service.Name))
	}
	for _, slice := range writes {
		verb := VerbUpdate
		if slice.ResourceVersion == "" {
			verb = VerbCreate
		}
		p.Foundations, p.guarded = append(p.Foundations, Write{Verb: verb, Object: slice}), true
	}
}

func (p *planning) keepStableRow() *seats.Row {
	row := p.keepRow(resources.SeatsServiceName(p.seen.Cluster.Name), p.seen.Seating.Stable, nil)
	if row == nil {
		return nil
	}
	row.Host, row.ByName = p.serviceHost(row.Service.Name), p.Intent.Accepted.Spec.TLS != nil
	p.assign(row)
	return row
}

// defaultIsOpen holds back the Service that leads in from outside.
func (p *planning) defaultIsOpen(service string) bool {
	open := func(member *snapshot.Member) bool {
		return member.Node.Status.Live.Anonymous && (!member.Leaving() || member.Label == v1alpha1.RolePrimary)
	}
	if p.exposed() || p.Live.ACL.Revision != "" && !p.Live.ACL.Anonymous && !slices.ContainsFunc(p.seen.Members, open) {
		return false
	}
	p.Seats.Working = fmt.Sprintf("shutting the default user before Service %q is made", service)
	return true
}

func (p *planning) keepExternalRow() *seats.Row {
	external, name := p.Intent.Accepted.Spec.External, resources.ExternalServiceName(p.seen.Cluster.Name)
	if p.defaultIsOpen(name) {
		return nil
	}
	row := p.keepRow(name, p.seen.Seating.External, external)
	if row == nil {
		return nil
	}
	row.External = true
	row.TimeNewSeats(p.Memory.SeatsAddedAt, p.seen.Now)
	p.Memory.SeatsAddedAt = row.AddedAt

	switch host := p.externalHost(); {
	case p.awaitsBalancer(row.Service):
	case !seats.OfFamily(row.Service, host):
		p.Seats.Stall = fmt.Sprintf("the servers cannot announce %s, as their pods' addresses are of the other IP family; set external.host to a DNS name for it", host)
	case p.certifies(host):
		row.Host = host
	}
	if announced := p.Status.External; row.Host == "" && announced != nil {
		row.Host = announced.Host
	}
	_, err := netip.ParseAddr(row.Host)
	row.ByName = err != nil || p.Intent.Accepted.Spec.TLS != nil
	if p.assign(row); row.Host == "" {
		return nil
	}
	return row
}

// externalHost returns what clients outside should dial, or nothing.
func (p *planning) externalHost() string {
	switch external := p.Intent.Accepted.Spec.External; {
	case external == nil:
		return ""
	case external.Host == "" && p.exposed():
		return seats.BalancerHost(p.seen.Seating.External.Object)
	default:
		return external.Host
	}
}

// seatHosts returns what a certificate must cover besides the released names.
func (p *planning) seatHosts() (hosts []string) {
	if p.standalone() {
		hosts = append(hosts, p.serviceHost(resources.ReadServiceName(p.seen.Cluster.Name)))
	} else if menu.HasSeats(p.Intent.Accepted.Config) || p.isOurs(p.seen.Seating.Stable) {
		hosts = append(hosts, p.serviceHost(resources.SeatsServiceName(p.seen.Cluster.Name)))
	}
	if host := p.externalHost(); host != "" {
		hosts = append(hosts, host)
	}
	return hosts
}

// certifies reports whether clients that are sent to host would accept the servers' certificate.
func (p *planning) certifies(host string) bool {
	tls, mounted := p.Intent.Accepted.Spec.TLS, p.seen.TLSCopy
	switch ip, _ := netip.ParseAddr(host); {
	case tls == nil:
		return true
	case ip.Is6() && !p.standalone():
		p.Seats.Stall = fmt.Sprintf("with TLS, Valkey cannot announce the IPv6 address %s; set external.host to a DNS name for it", host)
	case mounted.Material.Identity.Holds(host):
		return true
	case tls.IssuerRef != nil || mounted.Revision == "" || p.TLS.Working != "":
		p.Seats.Working = fmt.Sprintf("waiting for a certificate with the SAN %q", host)
	default:
		p.Seats.Stall = fmt.Sprintf("%v, so clients are not sent there yet; issue it again with that name", certs.MissingSAN(tls.SecretRef, host))
	}
	return false
}

// droppedHost returns a host that clients are sent to, and that a new certificate no longer covers.
func (p *planning) droppedHost(next certs.Identity) string {
	// The operator sends nobody to that Service.
	hosts := slices.DeleteFunc(p.seatHosts(), func(host string) bool { return host == p.serviceHost(resources.ReadServiceName(p.seen.Cluster.Name)) })
	if announced := p.Status.External; announced != nil && p.Intent.Accepted.Spec.External != nil && !next.Holds(p.externalHost()) {
		hosts = append(hosts, announced.Host)
	}
	for _, host := range hosts {
		if p.seen.TLSCopy.Material.Identity.Holds(host) && !next.Holds(host) {
			return host
		}
	}
	return ""
}

// unwanted returns the cluster's Service of that name, if there is one. Its slices follow it, since they say who may
// still be reached through it.
func (p *planning) unwanted(name string, found snapshot.Read[corev1.Service]) []*corev1.Service {
	switch {
	case p.isOurs(found):
		return []*corev1.Service{found.Object}
	case found.Err == nil && (found.Object == nil || !p.takeBack(found.Object)):
		p.dropSlices(name, func(*discoveryv1.EndpointSlice) bool { return false })
	}
	return nil
}

// dropRow deletes a Service once no server sends clients to it. The way in from outside does not wait for one that is silent.
func (p *planning) dropRow(service *corev1.Service) {
	p.Seats.Working = cmp.Or(p.Seats.Working, fmt.Sprintf("removing Service %q", service.Name))
	silent := func(member *snapshot.Member) bool {
		return member.Info == nil && member.Pod.Phase == topology.PodRunning && !member.Leaving()
	}
	if p.Seats.Settled && service.DeletionTimestamp == nil && (service == p.seen.Seating.External.Object || !slices.ContainsFunc(p.seen.Members, silent)) {
		p.Foundations, p.guarded = append(p.Foundations, Write{Verb: VerbDelete, Object: service}), true
	}
}

func (p *planning) dropSlices(service string, needed func(*discoveryv1.EndpointSlice) bool) {
	for i := range p.seen.Seating.Slices {
		if slice := &p.seen.Seating.Slices[i]; slice.Labels[discoveryv1.LabelServiceName] == service && !needed(slice) {
			p.Foundations = append(p.Foundations, Write{Verb: VerbDelete, Object: slice})
			p.Seats.Working = fmt.Sprintf("removing seats of Service %q", service)
		}
	}
}
