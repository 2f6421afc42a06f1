package resources

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

// A seat is a port of a Service that has no selector. An EndpointSlice leads it to one pod.

const (
	// SeatManager is the value of discoveryv1.LabelManagedBy on a seat's EndpointSlice.
	SeatManager = v1alpha1.Group

	seatPrefix        = "seat-"
	annotationHolder  = v1alpha1.ReservedPrefix + "holder"
	annotationStandIn = v1alpha1.ReservedPrefix + "stand-in"
	annotationSince   = v1alpha1.ReservedPrefix + "since"
)

// SeatsServiceName names the Service behind `addresses: stable`.
func SeatsServiceName(cluster string) string { return cluster + "-seats" }

// ExternalServiceName names the Service behind spec.external.
func ExternalServiceName(cluster string) string { return cluster + "-ext" }

func seatPortName(seat int) string { return seatPrefix + strconv.Itoa(seat) }

// SeatPorts returns the ports of a Service's seats, in the order of their numbers, and the one that reaches any member.
func SeatPorts(service *corev1.Service) (seats []corev1.ServicePort, entry corev1.ServicePort) {
	seats = service.Spec.Ports
	if len(seats) > 0 && seats[0].Name == portName {
		entry, seats = seats[0], seats[1:]
	}
	for seat := range seats {
		if seats[seat].Name != seatPortName(seat) {
			return seats[:seat], entry
		}
	}
	return seats, entry
}

// ShapeSeatsService gives a Service at least the given number of seats. With external nil it is a ClusterIP. It
// never loses a seat, since a load balancer takes minutes to get a port back, and a NodePort would be another.
func ShapeSeatsService(service *corev1.Service, cluster string, seats int, external *v1alpha1.External) {
	wanted, spec := cmp.Or(external, &v1alpha1.External{}), &service.Spec
	applyMetadata(&service.ObjectMeta, ClusterLabels(cluster), wanted.Labels, wanted.Annotations)
	shapeType(spec, wanted)
	spec.Selector = nil

	nodePorts := map[string]int32{}
	for _, port := range spec.Ports {
		nodePorts[port.Name] = port.NodePort
	}
	had, _ := SeatPorts(service)
	spec.Ports = nil
	add := func(name string, offset int) {
		port := corev1.ServicePort{
			Name: name, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(engine.Port),
			Port: cmp.Or(wanted.Port, engine.Port) + int32(offset), NodePort: nodePorts[name],
		}
		// With the same number on the cluster IP, an announced port is right for either address.
		switch {
		case external == nil:
			port.NodePort = 0
		case wanted.Type != v1alpha1.ExternalNodePort:
		case wanted.Port != 0:
			port.NodePort = port.Port
		default:
			port.Port = cmp.Or(port.NodePort, port.Port)
		}
		spec.Ports = append(spec.Ports, port)
	}
	if external != nil {
		add(portName, 0)
	}
	for seat := range max(seats, len(had)) {
		add(seatPortName(seat), 1+seat)
	}
}

func shapeType(spec *corev1.ServiceSpec, external *v1alpha1.External) {
	spec.Type = cmp.Or(corev1.ServiceType(external.Type), corev1.ServiceTypeClusterIP)
	spec.LoadBalancerSourceRanges = external.SourceRanges
	// Without one in the spec, the class is whatever a cloud's webhook has made the default.
	if external.LoadBalancerClass != "" {
		spec.LoadBalancerClass = new(external.LoadBalancerClass)
	}
}

// Seat is what an EndpointSlice says of one.
type Seat struct {
	Number int
	// Holder names the member that has it, or that it led to before its stand-in. Since is when that was seated, or the seat emptied.
	Holder string
	Since  time.Time
	// StandIn names the member that it leads to once its holder has left it, until that member has no connection through it.
	StandIn string
	// Pod is where it leads, or nil if it refuses connections.
	Pod *corev1.Pod
	// Entry leads the port that reaches any member there too.
	Entry bool
}

// SeatSlice returns a seat's EndpointSlice. Its pod owns it, so that it goes with the pod's address also while
// the operator is down. An empty one is the cluster's, and keeps the record.
func SeatSlice(cluster *v1alpha1.ValkeyCluster, service string, family corev1.IPFamily, seat Seat) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: ChildMeta(cluster, service+"."+seatPortName(seat.Number)), AddressType: discoveryv1.AddressType(family),
	}
	slice.Labels[discoveryv1.LabelServiceName], slice.Labels[discoveryv1.LabelManagedBy] = service, SeatManager
	slice.Annotations = map[string]string{annotationHolder: seat.Holder, annotationStandIn: seat.StandIn, annotationSince: seat.Since.UTC().Format(time.RFC3339Nano)}
	for _, name := range []string{seatPortName(seat.Number), portName} {
		if name != portName || seat.Entry {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &name, Protocol: new(corev1.ProtocolTCP), Port: new(int32(engine.Port))})
		}
	}
	if pod := seat.Pod; pod != nil {
		slice.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}}
		slice.Endpoints = []discoveryv1.Endpoint{{
			Addresses: []string{pod.Status.PodIP}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}, NodeName: new(pod.Spec.NodeName),
			TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		}}
	}
	return slice
}

// SliceSays reports whether a stored slice has a seat's record, and leads where SeatSlice would. Each pass asks it of each
// seat, so it builds nothing.
func SliceSays(slice *discoveryv1.EndpointSlice, cluster *v1alpha1.ValkeyCluster, service string, seat Seat) bool {
	names, owner := []string{seatPortName(seat.Number), portName}, cluster.UID
	if !seat.Entry {
		names = names[:1]
	}
	var pods []*corev1.Pod
	if seat.Pod != nil {
		pods, owner = append(pods, seat.Pod), seat.Pod.UID
	}
	isPort := func(port discoveryv1.EndpointPort, name string) bool {
		return ptr.Equal(port.Name, &name) && ptr.Deref(port.Protocol, "") == corev1.ProtocolTCP && ptr.Deref(port.Port, 0) == engine.Port
	}
	leadsTo := func(endpoint discoveryv1.Endpoint, pod *corev1.Pod) bool {
		return slices.Equal(endpoint.Addresses, []string{pod.Status.PodIP}) && ptr.Deref(endpoint.Conditions.Ready, false) &&
			ptr.Deref(endpoint.NodeName, "") == pod.Spec.NodeName && endpoint.TargetRef != nil && endpoint.TargetRef.UID == pod.UID
	}
	return slice.Labels[discoveryv1.LabelServiceName] == service && len(slice.OwnerReferences) == 1 && slice.OwnerReferences[0].UID == owner &&
		slice.Annotations[annotationHolder] == seat.Holder && slice.Annotations[annotationStandIn] == seat.StandIn &&
		slices.EqualFunc(slice.Ports, names, isPort) && slices.EqualFunc(slice.Endpoints, pods, leadsTo)
}

// SeatOf reads back the record in a SeatSlice of the Service.
func SeatOf(slice *discoveryv1.EndpointSlice, service string) (seat Seat, ok bool) {
	text, ok := strings.CutPrefix(slice.Name, service+"."+seatPrefix)
	if !ok {
		return seat, false
	}
	number, err := strconv.ParseUint(text, 10, 16)
	since, _ := time.Parse(time.RFC3339Nano, slice.Annotations[annotationSince]) // an unreadable time is long ago
	return Seat{Number: int(number), Holder: slice.Annotations[annotationHolder], StandIn: slice.Annotations[annotationStandIn], Since: since}, err == nil
}

// HasOwnShape tells a Service that the operator has shaped from one of Valkey's own Helm chart.
func HasOwnShape(service *corev1.Service) bool {
	return service.Spec.Selector[v1alpha1.LabelRole] != "" ||
		slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == busPortName || port.Name == seatPortName(0) })
}
