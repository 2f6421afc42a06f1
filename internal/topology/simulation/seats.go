package simulation

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// stableSuffix ends the name of a config with stable addresses.
const stableSuffix = "-stable"

// proxy is the Services' side of the network.
type proxy struct {
	slices    []*discoveryv1.EndpointSlice
	sliceList listing[discoveryv1.EndpointSlice]
	// led is what kube-proxy has made of them, and syncAt when it next looks, or 0 if nothing has changed.
	led        map[netip.AddrPort]netip.Addr
	selected   []*pod
	syncAt     instant
	clusterIPs int
}

func (w *world) seatsService() *corev1.Service {
	return named(w.services, resources.SeatsServiceName(clusterKey.Name))
}

func (w *world) allocate(service *corev1.Service) {
	if service.Spec.ClusterIP == "" {
		w.clusterIPs++
		service.Spec.ClusterIP = netip.AddrFrom4([4]byte{172, 16, 0, byte(w.clusterIPs)}).String()
		service.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
}

// reroute follows any change of a Service or a slice.
func (w *world) reroute() {
	if w.changed = true; w.syncAt == 0 {
		if w.syncAt = w.now + w.about(kubeletDelay)/2; w.standalone && w.jitter > 0 {
			w.syncAt = w.now + w.between(moment, proxyLag)
		}
	}
}

// seatsOf returns the addresses that a slice leads somewhere.
func (w *world) seatsOf(slice *discoveryv1.EndpointSlice) (addresses []netip.AddrPort) {
	service := named(w.services, slice.Labels[discoveryv1.LabelServiceName])
	if service == nil || len(slice.Endpoints) == 0 {
		return nil
	}
	for _, port := range service.Spec.Ports {
		if slices.ContainsFunc(slice.Ports, func(led discoveryv1.EndpointPort) bool { return *led.Name == port.Name }) {
			addresses = append(addresses, netip.AddrPortFrom(netip.MustParseAddr(service.Spec.ClusterIP), uint16(port.Port)))
		}
	}
	return addresses
}

func (w *world) runProxy() {
	if w.syncAt == 0 || w.now < w.syncAt {
		return
	}
	w.syncAt, w.led = 0, map[netip.AddrPort]netip.Addr{}
	w.selectPrimaries()
	for _, slice := range w.slices {
		for _, address := range w.seatsOf(slice) {
			if w.led[address].IsValid() || len(slice.Endpoints) > 1 || len(slice.Endpoints[0].Addresses) > 1 {
				w.violate(OneServerASeat, "%s has several endpoints", address)
			}
			w.led[address] = netip.MustParseAddr(slice.Endpoints[0].Addresses[0])
			if s := w.serverAt(w.led[address]); s != nil && s.pod != nil && s.pod.meta.UID == slice.Endpoints[0].TargetRef.UID && !slices.Contains(s.connectedAt, address) {
				s.connectedAt = append(s.connectedAt, address)
			}
		}
	}
}

// collectSlices is the garbage collector's part when a pod goes.
func (w *world) collectSlices(p *pod) {
	for _, slice := range w.slices {
		if slice.OwnerReferences[0].UID == p.meta.UID {
			w.slices = without(w.slices, slice)
			w.reroute()
		}
	}
}

func (s *server) seat() netip.AddrPort { return netip.AddrPortFrom(s.announced.IP, s.announced.Port) }

func (s *server) listed() engine.Endpoint {
	return engine.Endpoint{IP: cmp.Or(s.announced.IP, s.ip), Port: cmp.Or(s.announced.Port, engine.Port)}
}

// storeSlice follows a write, and passes its error on. A server that has lost its pod or its node is beyond the operator's reach.
func (w *world) storeSlice(slice *discoveryv1.EndpointSlice, err error) error {
	if err != nil {
		return err
	}
	w.reroute()
	for _, address := range w.seatsOf(slice) {
		for _, s := range w.servers {
			if w.gentle && w.formed() && len(s.peers) == 1 && !s.hasSlots() && s.pod != nil && s.pod.meta.UID == slice.Endpoints[0].TargetRef.UID {
				w.violate(NoEmptyLayout, "%s is led to %s, which has met nobody", address, s)
			}
			if s.seat() == address && s.pod != nil && s.pod.meta.UID != slice.Endpoints[0].TargetRef.UID &&
				s.pod.phase != topology.PodGone && slices.Contains(w.members, s.pod.member) && !standsInForRetired(slice, s) {
				w.violate(OneServerASeat, "%s is given to %s while %s announces it", address, slice.Endpoints[0].TargetRef.Name, s)
			}
		}
	}
	return nil
}

// standsInForRetired is the one case in which a seat is led away from the server that announces it.
func standsInForRetired(slice *discoveryv1.EndpointSlice, s *server) bool {
	seat, _ := resources.SeatOf(slice, slice.Labels[discoveryv1.LabelServiceName])
	return seat.StandIn == slice.Endpoints[0].TargetRef.Name && s.pod.member.leaving()
}

// checkSeat runs when a server becomes a full member, or a full member is told to send clients elsewhere.
func (w *world) checkSeat(s *server) {
	if s.announced.Port != 0 && !slices.Contains(s.reachedAt, s.seat()) {
		w.violate(SeatsAreReachable, "%s announces %s, which has never led to it", s, s.seat())
	}
	for _, other := range w.servers {
		if other != s && slices.Contains(other.connectedAt, s.seat()) && other.dependable() {
			w.violate(OneServerASeat, "%s announces %s while clients may be connected to %s through it", s, s.seat(), other)
		}
	}
}

func (c *connection) DisconnectClients(context.Context) error {
	return c.order("CLIENT KILL", func(w *world, s *server) {
		s.connectedAt = slices.DeleteFunc(s.connectedAt, func(address netip.AddrPort) bool { return w.led[address] != s.ip })
	})
}

// checkSeated runs when planned work is about to send clients to a server.
func (w *world) checkSeated(s *server) {
	if w.spec.stable && !w.everUnstable && s.announced.Port == 0 && w.refused == "" && w.seatsService() != nil &&
		w.seatsService().CreationTimestamp.Before(new(stamp(w.operator.readAt-longestLag))) {
		w.violate(SeatsAreReachable, "%s gets slots before it has a seat", s)
	}
}

// seatFlaw returns how a member's address differs from the spec, or nothing.
func (w *world) seatFlaw(s *server) string {
	switch {
	case w.standalone:
		return w.standaloneFlaw(s)
	case w.spec.stable && w.led[s.seat()] != s.ip:
		return fmt.Sprintf("%s announces %s, which does not lead to it", s, s.seat())
	case !w.spec.stable && (s.announced != engine.Announcement{} || w.seatsService() != nil || len(w.slices) > 0):
		return fmt.Sprintf("%s announces %s, or seats are left", s, s.seat())
	default:
		return ""
	}
}
