package execute

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/plan"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// node returns a member's node as the run last knew it, read-only.
func (r *run) node(name string) *v1alpha1.ValkeyNode {
	r.mu.Lock()
	defer r.mu.Unlock()
	if node := r.written[name]; node != nil {
		return node
	}
	return r.seen.Member(name).Node
}

func (r *run) remember(node *v1alpha1.ValkeyNode, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.written[node.Name] = node
	}
	return err
}

// record writes a change of a node's status, if it is one. change must replace what it changes.
func (r *run) record(ctx context.Context, node *v1alpha1.ValkeyNode, change func(*v1alpha1.ValkeyNodeStatus)) error {
	status := node.Status
	if change(&status); reflect.DeepEqual(&status, &node.Status) {
		return nil
	}
	// The reply fills in the rest.
	before := &v1alpha1.ValkeyNode{Status: node.Status}
	before.Namespace, before.Name, before.ResourceVersion = node.Namespace, node.Name, node.ResourceVersion
	changed := &v1alpha1.ValkeyNode{ObjectMeta: before.ObjectMeta, Status: *status.DeepCopy()}
	return r.remember(changed, r.Client.Status().Patch(ctx, changed, lockedMergeFrom(before)))
}

func (r *run) recordIdentity(ctx context.Context, identity plan.Identity) error {
	return r.record(ctx, r.node(identity.Member), func(status *v1alpha1.ValkeyNodeStatus) {
		status.PodUID, status.PodRefusal, status.NodeID = identity.PodUID, "", identity.NodeID
		status.PodIP, status.Version = identity.PodIP, identity.Version
	})
}

func (r *run) recordStanding(ctx context.Context, standing plan.Standing) error {
	// Readiness comes first, since a disruption budget counts on it.
	var gateErr error
	if standing.Ready != nil {
		gate := corev1.PodCondition{
			Type: resources.ReadinessGate, Status: corev1.ConditionFalse, Reason: string(standing.Sync), LastTransitionTime: metav1.NewTime(r.seen.Now),
		}
		if *standing.Ready {
			gate.Status = corev1.ConditionTrue
		}
		// The patch names this one condition, and leaves the kubelet's alone.
		before, after := r.barePod(standing.Member), r.barePod(standing.Member)
		after.UID, after.Status.Conditions = r.seen.Member(standing.Member).Object.UID, []corev1.PodCondition{gate}
		gateErr = client.IgnoreNotFound(r.Client.Status().Patch(ctx, after, client.StrategicMergeFrom(before)))
	}
	return cmp.Or(gateErr, client.IgnoreNotFound(r.record(ctx, r.node(standing.Member), func(status *v1alpha1.ValkeyNodeStatus) {
		// A server that starts again reads its config file, and has none of what was changed since.
		if standing.Restarts != status.Restarts {
			status.Live = v1alpha1.LiveStatus{}
		}
		status.Role, status.Slots, status.Sync, status.Host = standing.Role, standing.Slots, standing.Sync, standing.Host
		status.SeatPort = standing.SeatPort
		// Until a loss is on the cluster's record, this one is all that tells of it.
		if !r.outcome.Unrecorded || len(r.plan.Setbacks) == 0 {
			status.Stale, status.Restarts = standing.Stale, standing.Restarts
		}
	})))
}

func (r *run) recordSample(ctx context.Context, sample plan.Sample) error {
	return client.IgnoreNotFound(r.record(ctx, r.node(sample.Member), func(status *v1alpha1.ValkeyNodeStatus) { status.Sample = sample.Load }))
}

func (r *run) barePod(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Key.Namespace, Name: name}}
}

func (r *run) setLifecycle(ctx context.Context, member string, lifecycle v1alpha1.Lifecycle) error {
	before := r.node(member)
	if before.Spec.Lifecycle == lifecycle {
		return nil
	}
	node := before.DeepCopy()
	node.Spec.Lifecycle = lifecycle
	if lifecycle == v1alpha1.LifecycleActive && node.Labels[v1alpha1.LabelJoinType] == string(v1alpha1.JoinShard) {
		delete(node.Labels, v1alpha1.LabelJoinType)
	}
	return r.remember(node, r.Client.Patch(ctx, node, lockedMergeFrom(before)))
}

func (r *run) retire(ctx context.Context, retire topology.Retire) error {
	member := r.seen.Member(retire.Member)
	if err := r.setLifecycle(ctx, member.Name, v1alpha1.LifecycleLeaving); client.IgnoreNotFound(err) != nil || retire.Linger {
		return client.IgnoreNotFound(err)
	}
	// That would close a standalone's port, before it could be told to exit.
	if member.Info != nil && (!retire.Shutdown || !engine.IsStandalone(member.Node.Spec.ValkeySettings)) {
		if err := r.command(ctx, member.Name, func(server valkey.Server) error { return server.MarkRetired(ctx) }); err != nil {
			log.FromContext(ctx).Info("the pod's hook will wait out its patience", "node", member.Name, "error", err.Error())
		}
	}
	if err := r.deleteMember(ctx, member, retire.Hurry); err != nil || !retire.Shutdown {
		return err
	}
	return r.command(ctx, member.Name, func(server valkey.Server) error { return server.Shutdown(ctx) })
}

func (r *run) dismiss(ctx context.Context, dismissal plan.Dismissal) error {
	member := dismissal.Member
	if member.Info != nil {
		if err := r.command(ctx, member.Name, func(server valkey.Server) error { return server.Shutdown(ctx) }); err != nil {
			log.FromContext(ctx).Info("the server is left to its kubelet", "node", member.Name, "error", err.Error())
		}
	}
	err := r.deleteMember(ctx, member, true)
	if err == nil && dismissal.Release {
		err = r.release(ctx, member.Node)
	}
	if err != nil {
		return fmt.Errorf("cannot remove ValkeyNode %q: %w", member.Name, err)
	}
	return nil
}

// deleteMember deletes a member's pod and its ValkeyNode, which its finalizer then holds.
func (r *run) deleteMember(ctx context.Context, member *snapshot.Member, hurry bool) error {
	if member.Object != nil && (!member.Pod.Terminating || hurry && !member.Pod.Hurried) {
		var options []client.DeleteOption
		if hurry {
			options = append(options, client.GracePeriodSeconds(snapshot.HurriedGraceSeconds))
		}
		if err := r.deleteExactly(ctx, member.Object, options...); err != nil {
			return err
		}
	}
	if member.Deleted {
		return nil
	}
	return r.deleteExactly(ctx, member.Node)
}

// release reads the node again, as deleting it has made any copy stale.
func (r *run) release(ctx context.Context, node *v1alpha1.ValkeyNode) error {
	current := &v1alpha1.ValkeyNode{}
	if err := r.API.Get(ctx, client.ObjectKeyFromObject(node), current); err != nil || current.UID != node.UID {
		return client.IgnoreNotFound(err)
	}
	return r.removeFinalizer(ctx, current, v1alpha1.FinalizerNode)
}
