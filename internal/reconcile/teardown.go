package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// teardownPoll backs up the watches while pods are ending.
const teardownPoll = 2 * time.Second

// tearDown removes a deleted cluster's servers. The garbage collector takes the rest.
func (p *pass) tearDown(ctx context.Context) (time.Duration, error) {
	if !controllerutil.ContainsFinalizer(p.cluster, v1alpha1.FinalizerCluster) {
		return 0, nil
	}
	// With --cascade=orphan the members stay, and stop being ours once this finalizer is gone.
	if controllerutil.ContainsFinalizer(p.cluster, metav1.FinalizerOrphanDependents) {
		return teardownPoll, nil
	}
	if next, err := p.removeAllMembers(ctx); next > 0 || err != nil {
		return next, err
	}
	if err := p.releaseAuthSecret(ctx, p.key); err != nil {
		return 0, err
	}
	return 0, p.logWrite(ctx, "release", p.cluster, p.removeFinalizer(ctx, p.cluster, v1alpha1.FinalizerCluster))
}

// goDownWithNamespace stops the servers at once. Kubernetes deletes the pods before the cluster, and
// each primary would wait out its grace period for a handover that cannot come.
func (p *pass) goDownWithNamespace(ctx context.Context) (time.Duration, error) {
	next, err := p.removeAllMembers(ctx)
	if err != nil {
		return 0, err
	}
	const reason, message = "NamespaceTerminating", "the namespace is being deleted"
	p.setCondition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, reason, message)
	p.setCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, message)
	return next, client.IgnoreNotFound(p.saveStatus(ctx))
}

func (p *pass) removeAllMembers(ctx context.Context) (time.Duration, error) {
	var err error
	if p.members, err = p.uncached().Members(ctx, p.cluster); err != nil {
		return 0, err
	}
	if err := p.stopServers(ctx); err != nil {
		log.FromContext(ctx).Info("some servers are left to their kubelets", "error", err.Error())
	}
	if done, err := p.removeMembers(ctx, p.members); !done {
		return teardownPoll, err
	}
	return 0, nil
}

// stopServers tells every server to exit. Someone else may have deleted its pod first, and a shorter grace
// period does not end a pre-stop hook that is already waiting.
func (p *pass) stopServers(ctx context.Context) error {
	if !slices.ContainsFunc(p.members, func(member *observe.Member) bool { return member.Pod.Phase == topology.PodRunning }) {
		return nil
	}
	secret, err := p.getSecret(ctx, resources.AuthSecretName(p.key.Name))
	if secret == nil {
		return err
	}
	access := valkey.Access{Password: string(secret.Data[resources.OperatorPasswordKey])}
	if p.members[0].Node.Spec.TLSSecret != "" {
		if err := p.readTLSCopy(ctx); p.memory.live.tls.copy.revision == "" {
			return err
		}
		access.TLS = p.tlsClient()
	}
	defer p.memory.servers.Close()
	p.memory.servers.Ask(ctx, p.members, access, valkey.Brief)
	return inParallel(p.members, func(member *observe.Member) error {
		if member.Client == nil {
			return nil
		}
		return p.command(ctx, member.Name, func(server *valkey.Client) error { return server.Shutdown(ctx) })
	})
}

// removeMembers ends members without any handover, and reports whether all are gone.
func (c *clusterController) removeMembers(ctx context.Context, members []*observe.Member) (bool, error) {
	// A pod on a node that is down may never vanish.
	ended := func(member *observe.Member) bool {
		return member.Object == nil || member.Pod.Terminating && member.Pod.HostState != topology.HostReady
	}
	err := inParallel(members, func(member *observe.Member) error {
		if err := c.deleteMember(ctx, member, true); err != nil || !ended(member) {
			return err
		}
		return c.logWrite(ctx, "release", member.Node, c.release(ctx, member.Node))
	})
	return err == nil && !slices.ContainsFunc(members, func(member *observe.Member) bool { return !ended(member) }), err
}

// removeStrays finishes the deletion of nodes that have outlived their cluster, and reports whether there
// were any. current is the cluster that has its name now, or nil.
func (c *clusterController) removeStrays(ctx context.Context, key client.ObjectKey, current *v1alpha1.ValkeyCluster) (bool, error) {
	nodes, err := c.cached().Nodes(ctx, key)
	nodes = slices.DeleteFunc(nodes, func(node *v1alpha1.ValkeyNode) bool {
		return node.DeletionTimestamp == nil || current != nil && metav1.IsControlledBy(node, current)
	})
	if err != nil || len(nodes) == 0 {
		return false, err
	}
	strays, err := c.uncached().Describe(ctx, nodes)
	if err == nil {
		_, err = c.removeMembers(ctx, strays)
	}
	return true, err
}

// cleanUpAfter a cluster that is gone matters if its finalizer was removed by hand.
func (c *clusterController) cleanUpAfter(ctx context.Context, key client.ObjectKey) error {
	if err := c.api.Get(ctx, key, &v1alpha1.ValkeyCluster{}); !apierrors.IsNotFound(err) {
		return err
	}
	wasKnown := c.forget(key)
	hadStrays, err := c.removeStrays(ctx, key, nil)
	if wasKnown || hadStrays {
		err = errors.Join(err, c.releaseAuthSecret(ctx, key))
	}
	return err
}

func (c *clusterController) removeFinalizer(ctx context.Context, object client.Object, finalizer string) error {
	before, _ := object.DeepCopyObject().(client.Object)
	if !controllerutil.RemoveFinalizer(object, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(c.client.Patch(ctx, object, lockedMergeFrom(before)))
}
