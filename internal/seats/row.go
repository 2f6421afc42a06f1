// Package seats plans the addresses that outlive pods: who has which, and what each server announces. It does no I/O.
package seats

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
)

// portDelay is how long a load balancer that does not list its ports is given to serve a new one.
const portDelay = 3 * time.Minute

// Row is the seats of one Service.
type Row struct {
	Service *corev1.Service
	// Host is the DNS name or IP address that clients dial, or empty while there is none.
	Host string
	// ByName is true if the host is announced as a name.
	ByName bool
	// External seats lead only to servers that ask for a password.
	External bool
	// Formed is true once the cluster has served, so that clients may know its seats.
	Formed bool
	// Lasting are the members that no work in hand will replace or remove. Complete is true if no further one is to come.
	Lasting  []*snapshot.Member
	Complete bool
	// AddedAt is when each seat was added to a load balancer that already served.
	AddedAt []time.Time
	// Vacant is true if, after Assign, a seat that clients may know refuses them.
	Vacant bool

	ports []corev1.ServicePort
	entry corev1.ServicePort
	// held holds each member's seat.
	held map[string]resources.Seat
	// unrecorded names the members whose seat has yet to be written.
	unrecorded []string
	// opens is true if one of the writes leads a seat somewhere that led nowhere.
	opens bool
}

// NewRow reads a Service that resources.ShapeSeatsService has shaped.
func NewRow(service *corev1.Service) *Row {
	row := &Row{Service: service}
	row.ports, row.entry = resources.SeatPorts(service)
	return row
}

// Count returns how many seats a cluster needs. A roll adds a member before it retires one, and a drain one to each shard.
func Count(shards, replicas int) int { return shards*(1+replicas) + max(2, shards) }

// Has reports whether a slice is that of one of the row's seats.
func (r *Row) Has(slice *discoveryv1.EndpointSlice) bool {
	seat, ok := resources.SeatOf(slice, r.Service.Name)
	return ok && seat.Number < len(r.ports)
}

// Seats returns how many the row has.
func (r *Row) Seats() int { return len(r.ports) }

// Entry is the port that reaches any member.
func (r *Row) Entry() int32 { return r.entry.Port }

// OfFamily reports false for an IP address that the Service's servers could not announce. They go by the family of
// the connection that they see, whichever the client used.
func OfFamily(service *corev1.Service, host string) bool {
	ip, err := netip.ParseAddr(host)
	return err != nil || ip.Is6() == slices.Equal(service.Spec.IPFamilies[:min(1, len(service.Spec.IPFamilies))], []corev1.IPFamily{corev1.IPv6Protocol})
}

func ingress(service *corev1.Service) corev1.LoadBalancerIngress {
	all := service.Status.LoadBalancer.Ingress
	if len(all) == 0 || service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return corev1.LoadBalancerIngress{}
	}
	return all[max(0, slices.IndexFunc(all, func(one corev1.LoadBalancerIngress) bool { return OfFamily(service, one.IP) }))]
}

// BalancerHost returns the address of a Service's load balancer, or nothing.
func BalancerHost(service *corev1.Service) string {
	return cmp.Or(ingress(service).IP, ingress(service).Hostname)
}

// TimeNewSeats brings AddedAt up to date. The seats that a load balancer has when it is first seen to serve count as old.
func (r *Row) TimeNewSeats(addedAt []time.Time, now time.Time) {
	switch {
	case BalancerHost(r.Service) == "":
	case addedAt == nil:
		r.AddedAt = make([]time.Time, len(r.ports))
	default:
		r.AddedAt = append(slices.Clip(addedAt), slices.Repeat([]time.Time{now}, max(0, len(r.ports)-len(addedAt)))...)
	}
}

// serves reports whether a seat is open on the way from outside, which the operator cannot try.
func (r *Row) serves(seat int, now time.Time) bool {
	port := r.ports[seat]
	switch listed := ingress(r.Service).Ports; {
	case r.Service.Spec.Type == corev1.ServiceTypeNodePort:
		return port.Port == port.NodePort && r.entry.Port == r.entry.NodePort
	case r.Service.Spec.Type != corev1.ServiceTypeLoadBalancer:
		return true
	case len(listed) > 0:
		return slices.ContainsFunc(listed, func(status corev1.PortStatus) bool { return status.Port == port.Port && status.Error == nil })
	default:
		return seat < len(r.AddedAt) && now.Sub(r.AddedAt[seat]) > portDelay
	}
}

func (r *Row) clusterIP() netip.Addr {
	ip, _ := netip.ParseAddr(r.Service.Spec.ClusterIP) // without one, no knock succeeds
	return ip
}

// inside is a seat's address on the cluster IP.
func (r *Row) inside(seat int) netip.AddrPort {
	return netip.AddrPortFrom(r.clusterIP(), uint16(r.ports[seat].Port))
}

// endpoint is what the holder of a seat announces. It has an address that works also where it has a name, for
// the servers that do not go by names yet, and the clients that never do.
func (r *Row) endpoint(seat int) engine.Endpoint {
	inside := r.inside(seat)
	endpoint := engine.Endpoint{IP: inside.Addr(), Port: inside.Port()}
	for _, text := range []string{ingress(r.Service).IP, r.Host} {
		if ip, err := netip.ParseAddr(text); err == nil && OfFamily(r.Service, text) {
			endpoint.IP = ip
		}
	}
	if r.ByName {
		endpoint.Hostname = r.Host
	}
	return endpoint
}
