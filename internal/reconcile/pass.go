package reconcile

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/intent"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// pass is one round of observing, planning, acting and reporting on one cluster.
type pass struct {
	*clusterController
	key       types.NamespacedName
	namespace *corev1.Namespace
	memory    *memory
	now       time.Time
	// cluster has the status that this pass is building, and stored the one that the API server has.
	cluster *v1alpha1.ValkeyCluster
	stored  *v1alpha1.ValkeyClusterStatus

	// intent.Accepted is what the pass works toward, in place of the cluster's spec.
	intent  intent.Intent
	tls     tlsState
	members []*observe.Member
	plan    topology.Plan
	live    live.Outcome

	// acted is true if an action of the plan succeeded.
	acted bool
	// holdPods is true if something that pods mount is missing or not ours.
	holdPods bool
	// obstacles are the stalls that the planners know nothing of.
	obstacles []topology.Stall
}

func (p *pass) paused() bool { return p.cluster.Spec.Paused }

func (p *pass) run(ctx context.Context) (time.Duration, error) {
	if err := p.addFinalizer(ctx); err != nil {
		return 0, err
	}
	if _, err := p.removeStrays(ctx, p.key, p.cluster); err != nil {
		return 0, err
	}
	var err error
	if p.members, err = p.cached().Members(ctx, p.cluster); err != nil {
		return 0, err
	}
	if err := p.decide(ctx); err != nil {
		return 0, err
	}
	if p.intent.Accepted != nil && p.prepare(ctx) {
		if err := p.steer(ctx); err != nil {
			return 0, err
		}
	}
	return p.report(ctx)
}

func (p *pass) addFinalizer(ctx context.Context) error {
	if controllerutil.ContainsFinalizer(p.cluster, v1alpha1.FinalizerCluster) {
		return nil
	}
	before := p.cluster.DeepCopy()
	controllerutil.AddFinalizer(p.cluster, v1alpha1.FinalizerCluster)
	return p.client.Patch(ctx, p.cluster, lockedMergeFrom(before))
}

// prepare keeps the objects that all members share, and reports whether the servers can be spoken to.
// What fails here is reported and holds up no repair that can do without it.
func (p *pass) prepare(ctx context.Context) bool {
	hasService := p.note(ctx, p.keepService(ctx))
	if !hasService && len(p.members) == 0 {
		return false
	}
	hasAuth := p.note(ctx, p.keepPasswords(ctx))
	if p.memory.passwords.Operator == "" {
		return false
	}
	hasACL := p.note(ctx, p.prepareACL(ctx))
	var err error
	p.tls, err = p.prepareTLS(ctx)
	p.note(ctx, err)
	if p.tls.Invalid != "" {
		p.holdChanges()
	}
	p.holdPods = !hasAuth || !hasACL
	return p.intent.Accepted.Spec.TLS == nil || p.tls.Client != nil
}

// steer takes the servers one step toward the intent.
func (p *pass) steer(ctx context.Context) error {
	depth := valkey.Full
	if p.memory.settled {
		depth = valkey.Brief
	}
	if err := p.makePlan(ctx, depth); err != nil {
		return err
	}
	// A pod that has only lost its labels is missing from the cache too.
	missesPod := slices.ContainsFunc(p.members, func(member *observe.Member) bool {
		return member.Pod.Phase == topology.PodGone && member.Lifecycle != v1alpha1.LifecycleLeaving
	})
	if missesPod || !p.paused() && slices.ContainsFunc(p.plan.Actions, topology.Guarded) {
		if err := p.replanUncached(ctx); err != nil {
			return err
		}
	}
	p.memory.settled = p.plan.Settled()

	if err := p.recordIdentities(ctx); err != nil {
		return err
	}
	if !p.paused() {
		if err := p.act(ctx); err != nil {
			return err
		}
	}
	p.note(ctx, p.recordStandings(ctx))
	if !p.paused() {
		p.note(ctx, p.keepPodMetadata(ctx))
		p.note(ctx, p.keepBudgets(ctx))
	}
	var err error
	p.live, err = p.applyLive(ctx)
	p.note(ctx, err)
	return nil
}

func (p *pass) makePlan(ctx context.Context, depth valkey.Depth) error {
	p.memory.servers.Ask(ctx, p.members, valkey.Access{Password: p.memory.passwords.Operator, TLS: p.tls.Client}, depth)
	desired, err := p.desired(ctx)
	if err != nil {
		return err
	}
	p.plan = topology.Planner{}.Plan(desired, observe.ForPlanner(p.members), time.Now())
	p.plan.Actions = p.memory.starts.due(p.plan.Actions, p.members, time.Now())
	return nil
}

// replanUncached checks every precondition again on fresh state, by planning again.
func (p *pass) replanUncached(ctx context.Context) error {
	current := &v1alpha1.ValkeyCluster{}
	if err := p.api.Get(ctx, p.key, current); client.IgnoreNotFound(err) != nil {
		return err
	}
	if current.ResourceVersion != p.cluster.ResourceVersion {
		return errStale
	}
	var err error
	if p.members, err = p.uncached().Members(ctx, p.cluster); err != nil {
		return err
	}
	return p.makePlan(ctx, valkey.Full)
}

// lockedMergeFrom makes a patch that fails with a conflict if before was read from a stale cache.
func lockedMergeFrom(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}
