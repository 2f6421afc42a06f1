package reconcile

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// recordNode writes a change of a node's status, if it is one, and updates node.
func (p *pass) recordNode(ctx context.Context, node *v1alpha1.ValkeyNode, change func(*v1alpha1.ValkeyNodeStatus)) error {
	status := node.Status.DeepCopy()
	change(status)
	if equality.Semantic.DeepEqual(*status, node.Status) {
		return nil
	}
	changed := node.DeepCopy()
	changed.Status = *status
	if err := p.client.Status().Patch(ctx, changed, lockedMergeFrom(node)); err != nil {
		return err
	}
	*node = *changed
	return nil
}

// recordIdentities stores each new server's ID before it is sent any command. Should it then die, the
// record says whom to forget.
func (p *pass) recordIdentities(ctx context.Context) error {
	return inParallel(p.members, func(member *observe.Member) error {
		if member.Object == nil || member.Node.Status.PodUID != "" && string(member.ID) == member.Node.Status.NodeID {
			return nil
		}
		return p.recordNode(ctx, member.Node, func(status *v1alpha1.ValkeyNodeStatus) {
			status.PodUID, status.PodRefusal, status.NodeID = string(member.Object.UID), "", string(member.ID)
			if member.Info != nil {
				status.PodIP, status.Version = member.Pod.IP.String(), member.Info.Version
			}
		})
	})
}

// recordStandings publishes each member's role and sync state, and through those its pod's readiness.
func (p *pass) recordStandings(ctx context.Context) error {
	return inParallel(p.members, func(member *observe.Member) error {
		standing, known := p.plan.Standings[member.Name]
		if !known {
			return nil
		}
		// Readiness comes first, since a disruption budget counts on it.
		if err := p.setReadiness(ctx, member, standing); err != nil {
			return client.IgnoreNotFound(err)
		}
		return client.IgnoreNotFound(p.recordNode(ctx, member.Node, func(status *v1alpha1.ValkeyNodeStatus) {
			status.Slots, status.Sync = standing.Slots.String(), standing.Sync
			if standing.Role != "" || standing.Slots.Empty() && status.Role == v1alpha1.RolePrimary {
				status.Role = standing.Role
			}
		}))
	})
}

func (p *pass) setReadiness(ctx context.Context, member *observe.Member, standing topology.Standing) error {
	pod := member.Object
	if pod == nil || member.Pod.Terminating || standing.Unverified || hasCondition(pod, resources.ReadinessGate) == standing.Ready {
		return nil
	}
	gate := corev1.PodCondition{Type: resources.ReadinessGate, Status: corev1.ConditionFalse, Reason: string(standing.Sync), LastTransitionTime: metav1.Now()}
	if standing.Ready {
		gate.Status = corev1.ConditionTrue
	}
	// The patch names this one condition, and leaves the kubelet's alone.
	before := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	after := before.DeepCopy()
	after.UID, after.Status.Conditions = pod.UID, []corev1.PodCondition{gate}
	return p.client.Status().Patch(ctx, after, client.StrategicMergeFrom(before))
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// keepPodMetadata puts the spec's labels and annotations on running pods.
func (p *pass) keepPodMetadata(ctx context.Context) error {
	return inParallel(p.members, func(member *observe.Member) error {
		if member.Object == nil || member.Pod.Terminating {
			return nil
		}
		before := &corev1.Pod{ObjectMeta: member.Object.ObjectMeta}
		after := before.DeepCopy()
		resources.ShapePodMetadata(after, member.Node, p.intent.Accepted.Spec)
		if maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) {
			return nil
		}
		return client.IgnoreNotFound(p.logWrite(ctx, "update", after, p.client.Patch(ctx, after, lockedMergeFrom(before))))
	})
}
