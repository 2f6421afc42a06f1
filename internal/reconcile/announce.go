package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// maxNote is the API server's limit on an event's text.
	maxNote = 1024
	// maxMessage keeps a status readable.
	maxMessage = 4096
)

// Reasons of stalls that the planners do not report.
const (
	stallNameTaken     topology.StallReason = "NameTaken"
	stallActionFailing topology.StallReason = "ActionFailing"
	stallChangeHeld    topology.StallReason = "ChangeHeldBack"
	stallInvalidTLS    topology.StallReason = "InvalidTLSSecret"
	stallLiveChange    topology.StallReason = "LiveChangeRefused"
	stallNoProgress    topology.StallReason = "NoProgress"
	// stallStale is no stall: the next pass reads a fresher cache.
	stallStale topology.StallReason = "Stale"
)

// announce gives an action its log line, its count and, if a team would want to know, an event.
func (p *pass) announce(ctx context.Context, action topology.Action, node *v1alpha1.ValkeyNode, err error) {
	logger := log.FromContext(ctx).WithValues("action", action.Kind())
	if node != nil {
		logger = logger.WithValues("node", node.Name)
	}
	if err != nil {
		logger.Info("failed to "+action.String(), "error", err.Error())
		return
	}
	logger.Info(action.String())
	p.Metrics.Action(p.key, action.Kind())

	switch a := action.(type) {
	case topology.Create:
		p.event(node, corev1.EventTypeNormal, "NodeCreated", fmt.Sprintf("created %s in shard %d", node.Name, a.Shard))
	case topology.Retire:
		if p.member(a.Member).Lifecycle != v1alpha1.LifecycleLeaving {
			p.event(node, corev1.EventTypeNormal, "NodeRetired", fmt.Sprintf("retired %s: %s", a.Member, a.Why))
		}
	case topology.Failover:
		severity := corev1.EventTypeWarning
		if a.Mode == topology.FailoverPlain {
			severity = corev1.EventTypeNormal
		}
		p.Metrics.Failover(p.key, a.Mode)
		p.event(p.reference(a.Member), severity, "Failover", fmt.Sprintf("promoted %s in place of %s (%s failover): %s", a.Member, a.Primary, a.Mode, a.Why))
	case topology.Migrate:
		p.event(p.reference(a.Source), corev1.EventTypeNormal, "SlotsMoving", fmt.Sprintf("moving %d slots from %s to %s", a.Slots.Count(), a.Source, a.Target))
	}
}

// reference stands for a node that another action may be writing to.
func (p *pass) reference(node string) *v1alpha1.ValkeyNode {
	reference := &v1alpha1.ValkeyNode{}
	reference.Namespace, reference.Name = p.key.Namespace, node
	return reference
}

// event records an event on the cluster. Events that differ only in their text are merged, so those about
// a node name it; node may be nil.
func (p *pass) event(node *v1alpha1.ValkeyNode, severity, reason, note string) {
	var related runtime.Object
	if node != nil {
		related = node
	}
	p.events.Eventf(p.cluster, related, severity, reason, "Reconcile", "%s", truncate(note, maxNote))
}

// logWrite logs a write that succeeded, and says of one that failed what it was.
func (c *clusterController) logWrite(ctx context.Context, verb string, object client.Object, err error) error {
	what := fmt.Sprintf("%s %s %q", verb, kindOf(object), object.GetName())
	if err != nil {
		return fmt.Errorf("cannot %s: %w", what, err)
	}
	log.FromContext(ctx).Info(what, "action", verb+"-object")
	return nil
}

// note logs an error and keeps it for the status, without ending the pass. It reports whether err is nil.
func (p *pass) note(ctx context.Context, err error) bool {
	if _, taken := errors.AsType[nameTakenError](err); err != nil && !taken && !apierrors.IsConflict(err) {
		log.FromContext(ctx).Info("a step failed", "error", err.Error())
	}
	p.obstruct(err)
	return err == nil
}

func (p *pass) obstruct(err error) {
	if err == nil {
		return
	}
	reason := stallActionFailing
	if _, taken := errors.AsType[nameTakenError](err); taken {
		reason = stallNameTaken
	} else if apierrors.IsConflict(err) {
		reason = stallStale
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	p.obstacles = append(p.obstacles, topology.Stall{Reason: reason, Message: first})
}

func truncate(text string, limit int) string {
	const ellipsis = "…"
	if len(text) > limit {
		text = text[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(text, "")
}
