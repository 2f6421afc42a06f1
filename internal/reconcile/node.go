package reconcile

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// errPodRefused marks a refusal that is on the node's record, from where the planner reports it.
var errPodRefused = errors.New("the pod was refused")

func (p *pass) createNode(ctx context.Context, blueprint resources.Blueprint) (*v1alpha1.ValkeyNode, error) {
	node := resources.Node(p.cluster, blueprint)
	if err := p.client.Create(ctx, node); err != nil {
		return nil, err
	}
	if err := p.startNode(ctx, node); !errors.Is(err, errPodRefused) {
		return node, err
	}
	return node, nil
}

// startNode makes a node's ConfigMap and its one pod. If the pod's UID is not recorded and the pod is then
// deleted, a second is made; that is safe, as a server is not spoken to before its pod is on record.
func (p *pass) startNode(ctx context.Context, node *v1alpha1.ValkeyNode) error {
	hosts, err := p.cached().Hosts(ctx)
	if err != nil {
		return err
	}
	pod := resources.Pod(node, p.intent.Accepted.Spec, hosts.Unguarded(resources.Tolerations(node.Spec.Pod)))
	if err = p.createNodeConfig(ctx, node); err == nil {
		err = p.client.Create(ctx, pod)
	}
	if _, refused := errors.AsType[*apierrors.StatusError](err); err != nil && !refused {
		return err
	}
	recordErr := p.recordNode(ctx, node, func(status *v1alpha1.ValkeyNodeStatus) {
		status.PodUID, status.PodRefusal = string(pod.UID), ""
		if err != nil {
			status.PodRefusal = truncate(err.Error(), maxMessage)
		}
	})
	if err != nil && recordErr == nil {
		return fmt.Errorf("%w: %s", errPodRefused, err.Error())
	}
	return recordErr
}

func (p *pass) createNodeConfig(ctx context.Context, node *v1alpha1.ValkeyNode) error {
	config := resources.NodeConfigMap(node)
	err := p.client.Create(ctx, config)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing := config.DeepCopy()
	existing.OwnerReferences = nil
	if readErr := p.api.Get(ctx, client.ObjectKeyFromObject(config), existing); readErr != nil {
		return readErr
	}
	if metav1.IsControlledBy(existing, node) {
		return nil
	}
	return err
}

func (p *pass) activate(ctx context.Context, node *v1alpha1.ValkeyNode) error {
	before := node.DeepCopy()
	node.Spec.Lifecycle = v1alpha1.LifecycleActive
	if node.Labels[v1alpha1.LabelJoinType] == string(v1alpha1.JoinShard) {
		delete(node.Labels, v1alpha1.LabelJoinType)
	}
	return p.client.Patch(ctx, node, lockedMergeFrom(before))
}

func (p *pass) retire(ctx context.Context, member *observe.Member, retire topology.Retire) error {
	if node := member.Node; node.Spec.Lifecycle != v1alpha1.LifecycleLeaving {
		before := node.DeepCopy()
		node.Spec.Lifecycle = v1alpha1.LifecycleLeaving
		if err := p.client.Patch(ctx, node, lockedMergeFrom(before)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := p.deleteMember(ctx, member, retire.Hurry); err != nil || !retire.Shutdown {
		return err
	}
	return p.command(ctx, member.Name, func(server *valkey.Client) error { return server.Shutdown(ctx) })
}

// deleteMember deletes a member's pod and its ValkeyNode, which its finalizer then holds.
func (c *clusterController) deleteMember(ctx context.Context, member *observe.Member, hurry bool) error {
	if member.Object != nil && (!member.Pod.Terminating || hurry && !member.Pod.Hurried) {
		var options []client.DeleteOption
		if hurry {
			options = append(options, client.GracePeriodSeconds(observe.HurriedGraceSeconds))
		}
		if err := c.deleteExactly(ctx, member.Object, options...); err != nil {
			return err
		}
	}
	if member.Deleted {
		return nil
	}
	return c.deleteExactly(ctx, member.Node)
}

// release reads the node again, as deleting it has made any copy stale.
func (c *clusterController) release(ctx context.Context, node *v1alpha1.ValkeyNode) error {
	current := &v1alpha1.ValkeyNode{}
	if err := c.api.Get(ctx, client.ObjectKeyFromObject(node), current); err != nil || current.UID != node.UID {
		return client.IgnoreNotFound(err)
	}
	return c.removeFinalizer(ctx, current, v1alpha1.FinalizerNode)
}
