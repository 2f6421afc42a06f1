package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/metrics"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// afterAction is the wait for an action to show. While nothing changes, the wait grows from
	// shortestWait to longestWait, as a tenth of the time without progress.
	afterAction  = 10 * time.Millisecond
	shortestWait = 50 * time.Millisecond
	longestWait  = 2 * time.Second
	// A TLS Secret is not watched, so a cluster that has one is looked at more often.
	settledWait    = 5 * time.Second
	settledWaitTLS = 2 * time.Second
)

// report turns the pass into status, events and metrics, and returns the time until the next one.
func (p *pass) report(ctx context.Context) (time.Duration, error) {
	before := p.stored
	p.describeTopology()
	justFormed := p.describeState()
	outcome := p.outcome()
	p.setConditions(ctx, outcome)
	p.cluster.Status.ObservedGeneration = p.cluster.Generation
	if err := p.saveStatus(ctx); err != nil {
		return 0, err
	}
	p.announceTransitions(ctx, before, justFormed)
	p.Metrics.Conditions(p.key, p.cluster.Status.Conditions)
	if loss := p.cluster.Status.LastDataLoss; loss != nil {
		p.Metrics.LastDataLoss(p.key, loss.Time.Time)
	}
	p.Metrics.Servers(p.key, serverMetrics(p.members))
	return p.nextPass(outcome), nil
}

func (p *pass) saveStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(*p.stored, p.cluster.Status) {
		return nil
	}
	// The reply is decoded into a copy, since the intent shares memory with the status.
	saved := p.cluster.DeepCopy()
	if err := p.client.Status().Update(ctx, saved); err != nil {
		return fmt.Errorf("saving the status: %w", err)
	}
	p.cluster.ResourceVersion, p.stored = saved.ResourceVersion, p.cluster.Status.DeepCopy()
	return nil
}

func (p *pass) describeTopology() {
	status := &p.cluster.Status
	status.Nodes = nil
	for _, member := range p.members {
		status.Nodes = append(status.Nodes, member.Name)
	}
	if p.plan.Standings == nil {
		return
	}
	status.Shards, status.ShardCount = nil, 0
	for _, shard := range p.plan.Shards {
		status.Shards = append(status.Shards, v1alpha1.ShardStatus{
			Index: int32(shard.Index), Primary: shard.Primary, Replicas: shard.Replicas, Slots: shard.Slots.String(),
		})
		if !shard.Slots.Empty() {
			status.ShardCount++
		}
	}
}

// describeState sets the coarse state, and reports whether bootstrap has just ended.
func (p *pass) describeState() (justFormed bool) {
	status := &p.cluster.Status
	if target := status.TargetSpec; target != nil && p.plan.Availability == topology.Available {
		ready := 0
		for _, standing := range p.plan.Standings {
			if standing.Ready {
				ready++
			}
		}
		if justFormed = ready >= int(target.Shards*(1+target.ReplicasPerShard)); justFormed {
			if target.Shards != p.intent.Accepted.Spec.Shards || target.ReplicasPerShard != p.intent.Accepted.Spec.ReplicasPerShard {
				p.plan.Steps = append(p.plan.Steps, "applying the edits that were made while the cluster formed")
			}
			status.TargetSpec = nil
		}
	}
	switch {
	case p.tls.Invalid != "":
		status.State = v1alpha1.StateInvalid
	case p.formed():
		status.State = v1alpha1.StateActive
	default:
		status.State = v1alpha1.StateCreating
	}
	return justFormed
}

func (p *pass) announceTransitions(ctx context.Context, before *v1alpha1.ValkeyClusterStatus, justFormed bool) {
	status := p.cluster.Status
	tell := func(severity, reason, note string) {
		log.FromContext(ctx).Info(note, "event", reason)
		p.event(nil, severity, reason, note)
	}
	if justFormed {
		tell(corev1.EventTypeNormal, "Formed", "formed the cluster, with "+p.size())
	}
	stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	was := cmp.Or(meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionStalled), &metav1.Condition{})
	switch {
	case status.State == v1alpha1.StateInvalid && status.Message != before.Message:
		tell(corev1.EventTypeWarning, "Invalid", status.Message)
	case status.State == v1alpha1.StateInvalid:
	case stalled.Status == metav1.ConditionTrue && (stalled.Reason != was.Reason || stalled.Reason == string(stallChangeHeld) && stalled.Message != was.Message):
		tell(corev1.EventTypeWarning, "Stalled", stalled.Message)
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && !meta.IsStatusConditionTrue(before.Conditions, v1alpha1.ConditionReady):
		tell(corev1.EventTypeNormal, "Ready", meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Message)
	}
}

func (p *pass) nextPass(outcome outcome) time.Duration {
	if outcome.ready() {
		p.memory.progress = ""
		if p.intent.Accepted.Spec.TLS != nil {
			return settledWaitTLS
		}
		return settledWait
	}
	progress := p.progress(outcome)
	if progress != p.memory.progress {
		p.memory.progress, p.memory.progressed = progress, time.Now()
		if p.acted {
			return afterAction
		}
	}
	return min(max(time.Since(p.memory.progressed)/10, shortestWait), longestWait)
}

func serverMetrics(members []*observe.Member) []metrics.Server {
	primaries := observe.Primaries(members)
	members = slices.DeleteFunc(slices.Clone(members), func(member *observe.Member) bool {
		return member.ID == "" || member.Lifecycle == v1alpha1.LifecycleLeaving
	})
	servers := make([]metrics.Server, len(members))
	for i, member := range members {
		server := metrics.Server{Node: member.Name, Shard: member.Shard, Role: string(member.Node.Status.Role)}
		if info := member.Info; info != nil {
			server.Up, server.MemoryUsed, server.MemoryMax, server.Keys = true, info.UsedMemory, info.MaxMemory, info.Keys
			server.Clients, server.Hits, server.Misses = info.Clients, info.Hits, info.Misses
			server.Evictions, server.Commands = info.Evictions, info.Commands
			if primary := primaries[info.Upstream]; primary != nil {
				server.LagBytes = max(0, primary.Info.Offset-info.Offset)
			}
		}
		servers[i] = server
	}
	return servers
}
