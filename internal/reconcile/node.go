package reconcile

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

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
	if member.Client != nil {
		if err := p.command(ctx, member.Name, func(server *valkey.Client) error { return server.MarkRetired(ctx) }); err != nil {
			log.FromContext(ctx).Info("the pod's hook will wait out its patience", "node", member.Name, "error", err.Error())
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
