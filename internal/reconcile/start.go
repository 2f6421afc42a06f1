package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// startPatience is how long a pass waits for a pod to be admitted. Someone's slow webhook must not
	// hold up the next failover, so after that the request goes on alone.
	startPatience = 500 * time.Millisecond
	// The wait after a refused pod doubles from firstStartRetry to lastStartRetry.
	firstStartRetry = 100 * time.Millisecond
	lastStartRetry  = 15 * time.Second
)

// errPodRefused marks a refusal that is on the node's record, from where the planner reports it.
var errPodRefused = errors.New("the pod was refused")

// starts paces the attempts to make each node's pod. The zero value is ready for use.
type starts struct {
	mu     sync.Mutex
	byNode map[string]startAttempt
}

type startAttempt struct {
	running bool
	wait    time.Duration
	next    time.Time
}

func (s *starts) begin(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNode == nil {
		s.byNode = map[string]startAttempt{}
	}
	s.byNode[node] = startAttempt{running: true, wait: s.byNode[node].wait}
}

func (s *starts) end(node string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := min(max(2*s.byNode[node].wait, firstStartRetry), lastStartRetry)
	s.byNode[node] = startAttempt{wait: wait, next: now.Add(wait)}
}

// due returns actions without the starts that are under way or were tried too recently.
func (s *starts) due(actions []topology.Action, members []*observe.Member, now time.Time) []topology.Action {
	s.mu.Lock()
	defer s.mu.Unlock()
	for node, attempt := range s.byNode {
		if !attempt.running && !slices.ContainsFunc(members, func(m *observe.Member) bool { return m.Name == node && m.Object == nil }) {
			delete(s.byNode, node)
		}
	}
	return slices.DeleteFunc(actions, func(action topology.Action) bool {
		start, ok := action.(topology.Start)
		return ok && (s.byNode[start.Member].running || now.Before(s.byNode[start.Member].next))
	})
}

// startNode makes a node's ConfigMap and its one pod.
func (p *pass) startNode(ctx context.Context, node *v1alpha1.ValkeyNode) error {
	hosts, err := p.cached().Hosts(ctx)
	if err != nil {
		return err
	}
	node = node.DeepCopy()
	pod := resources.Pod(node, p.intent.Accepted.Spec, hosts.Unguarded(resources.Tolerations(node.Spec.Pod)))

	result := make(chan error, 1)
	p.memory.starts.begin(node.Name)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), passTimeout)
		defer cancel()
		err := p.makePod(ctx, node, pod)
		p.memory.starts.end(node.Name, time.Now())
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(startPatience):
		log.FromContext(ctx).Info("the API server is slow to admit a pod", "node", node.Name)
		return nil
	}
}

// makePod records the pod's UID, or why it was refused. If that is not recorded and the pod is then
// deleted, a second is made; that is safe, as a server is not spoken to before its pod is on record.
func (p *pass) makePod(ctx context.Context, node *v1alpha1.ValkeyNode, pod *corev1.Pod) error {
	err := p.createNodeConfig(ctx, node)
	if err == nil {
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
	existing := &corev1.ConfigMap{}
	if readErr := p.api.Get(ctx, client.ObjectKeyFromObject(config), existing); readErr != nil {
		return readErr
	}
	if metav1.IsControlledBy(existing, node) {
		return nil
	}
	return err
}
