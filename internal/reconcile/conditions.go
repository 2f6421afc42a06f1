package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// stallGrace is how long an obstacle may last before it is called a stall. GitOps tools fail a
	// rollout at the first sight of Stalled, and apply a cluster and its config in any order.
	stallGrace = 5 * time.Second
	// capacityGrace replaces it while an autoscaler may be adding a Kubernetes node.
	capacityGrace = 5 * time.Minute
	// stuckAfter is how long one step may last, even the copying of a large shard.
	stuckAfter = 30 * time.Minute
	// maxListed bounds the causes in one message.
	maxListed = 5
)

// outcome is everything that keeps a cluster from being ready.
type outcome struct {
	steps  []string
	stalls []topology.Stall
}

func (o outcome) ready() bool { return len(o.steps)+len(o.stalls) == 0 }

// outcome gathers what the parts of the pass have found, causes before their effects.
func (p *pass) outcome() outcome {
	o := outcome{steps: slices.Clone(p.plan.Steps)}
	stall := func(reason topology.StallReason, message string) {
		if message != "" {
			o.stalls = append(o.stalls, topology.Stall{Reason: reason, Message: message})
		}
	}
	stall(stallInvalidTLS, p.tls.Invalid)
	for _, fault := range p.intent.Faults {
		stall(stallChangeHeld, fault)
	}
	o.stalls = append(o.stalls, p.plan.Stalls...)
	for _, change := range []live.Outcome{p.tls.Outcome, p.live} {
		stall(stallLiveChange, change.Stall)
		if change.Working != "" {
			o.steps = append(o.steps, change.Working)
		}
	}
	for _, obstacle := range p.obstacles {
		if obstacle.Reason == stallStale {
			o.steps = append(o.steps, "updating the cluster's objects")
		} else {
			o.stalls = append(o.stalls, obstacle)
		}
	}
	if o.ready() && p.plan.Standings == nil {
		o.steps = append(o.steps, "preparing the cluster")
	}
	for _, member := range p.members {
		// Until the kubelet agrees, the disruption budget allows no eviction.
		if o.ready() && member.Object != nil && !hasCondition(member.Object, corev1.PodReady) {
			o.steps = append(o.steps, "waiting for the pod "+member.Name+" to be ready")
		}
	}
	if len(o.steps) > 0 && len(o.stalls) == 0 && !p.paused() && p.memory.progress == p.progress(o) && p.now.Sub(p.memory.progressed) > stuckAfter {
		stall(stallNoProgress, fmt.Sprintf("no progress for %.0f minutes (%s); have someone look at that pod's log, events and finalizers", stuckAfter.Minutes(), o.steps[0]))
	}
	return o
}

// progress differs between two passes unless they did and waited for the same.
func (p *pass) progress(o outcome) string {
	return fmt.Sprint(p.cluster.Generation, p.plan.Actions, o.steps)
}

// awaitsCapacity reports whether the only obstacle is that pods fit no Kubernetes node, where more can come.
func (p *pass) awaitsCapacity(ctx context.Context, o outcome) bool {
	otherCause := slices.ContainsFunc(o.stalls, func(stall topology.Stall) bool { return stall.Reason != topology.StallPodBlocked })
	otherPod := slices.ContainsFunc(p.members, func(member *observe.Member) bool {
		return member.Pod.Problem != "" && (member.Pod.Phase == topology.PodUnmade || member.Pod.Phase == topology.PodPending && member.Pod.Host != "")
	})
	if len(o.stalls) == 0 || otherCause || otherPod {
		return false
	}
	hosts, err := p.cached().Hosts(ctx)
	return err == nil && hosts.FromAProvider()
}

// setConditions is the one place where an outcome becomes conditions and the status message.
func (p *pass) setConditions(ctx context.Context, o outcome) {
	p.setAvailable()
	grace := stallGrace
	if p.awaitsCapacity(ctx, o) {
		grace = capacityGrace
	}
	stalled := p.hasStalled(o, grace)
	reason, message := "Progressing", ""
	switch {
	case o.ready():
		reason, message = "Ready", p.readyMessage()
	case stalled:
		reason, message = string(o.stalls[0].Reason), p.stallMessage(o.stalls)
	case p.paused():
		reason, message = "Paused", "paused, so nothing is changed or repaired; set spec.paused to false to go on"
		if len(o.steps) > 0 {
			message += " with: " + o.steps[0]
		}
	case len(o.steps) > 0 && len(p.intent.Faults) == 0 && grace == stallGrace:
		message = o.steps[0]
	default:
		message = p.stallMessage(o.stalls)
	}

	set := func(kind string, holds bool) {
		if holds {
			p.setCondition(kind, metav1.ConditionTrue, reason, message)
		} else {
			p.setCondition(kind, metav1.ConditionFalse, "Not"+kind, "")
		}
	}
	if o.ready() {
		p.setCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, reason, message)
	} else {
		p.setCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, message)
	}
	set(v1alpha1.ConditionReconciling, !o.ready() && !stalled && !p.paused())
	set(v1alpha1.ConditionStalled, stalled)

	switch status := &p.cluster.Status; {
	case p.tls.Invalid != "":
		status.Message = truncate(p.tls.Invalid, maxMessage)
	case stalled:
		status.Message = truncate(message, maxMessage)
	default:
		status.Message = ""
	}
}

func (p *pass) hasStalled(o outcome, grace time.Duration) bool {
	if len(o.stalls) == 0 {
		p.memory.blockedSince = time.Time{}
		return false
	}
	if p.memory.blockedSince.IsZero() {
		p.memory.blockedSince = p.now
	}
	return p.now.Sub(p.memory.blockedSince) >= grace || meta.IsStatusConditionTrue(p.stored.Conditions, v1alpha1.ConditionStalled)
}

func (p *pass) stallMessage(stalls []topology.Stall) string {
	if was := meta.FindStatusCondition(p.stored.Conditions, v1alpha1.ConditionStalled); stalls[0].Continued && was != nil && was.Reason == string(stalls[0].Reason) {
		return was.Message
	}
	// Many pods fail for one reason, so one example of each is enough. Faults in a manifest all count.
	var messages []string
	for i, stall := range stalls {
		repeats := slices.ContainsFunc(stalls[:i], func(earlier topology.Stall) bool { return earlier.Reason == stall.Reason })
		if !repeats || stall.Reason == stallChangeHeld {
			messages = append(messages, stall.Message)
		}
	}
	return list(messages, maxListed)
}

func (p *pass) readyMessage() string {
	message := "the cluster matches its spec, with " + p.size()
	if p.paused() {
		message += "; paused"
	}
	if len(p.intent.Warnings) > 0 {
		message += "; warning: " + list(p.intent.Warnings, maxListed)
	}
	return message
}

// size describes the cluster as in "6 nodes in 3 shards".
func (p *pass) size() string {
	counted := func(number int, noun string) string {
		if number == 1 {
			return "1 " + noun
		}
		return fmt.Sprintf("%d %ss", number, noun)
	}
	return counted(len(p.members), "node") + " in " + counted(int(p.cluster.Status.ShardCount), "shard")
}

func list(messages []string, limit int) string {
	if extra := len(messages) - limit; extra > 0 {
		messages = append(slices.Clone(messages[:limit]), fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(messages, "; ")
}

func (p *pass) setAvailable() {
	switch {
	case p.plan.Availability == topology.Available:
		p.setCondition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, "SlotsServed", "every slot is served")
	case p.plan.Availability == topology.Unavailable || !p.formed():
		p.setCondition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, "SlotsNotServed", "not every slot is served")
	default:
		p.setCondition(v1alpha1.ConditionAvailable, metav1.ConditionUnknown, "Unreachable", "the operator cannot ask every primary")
	}
}

func (p *pass) setCondition(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&p.cluster.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: truncate(message, maxMessage), ObservedGeneration: p.cluster.Generation,
	})
}
