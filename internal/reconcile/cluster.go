// Package reconcile holds the controllers. They observe, ask the planners, act and report.
package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/metrics"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
)

const (
	// passTimeout ends a pass that the API server leaves hanging.
	passTimeout = 2 * time.Minute
	// The wait for the cache to catch up doubles from firstStaleWait to lastStaleWait.
	firstStaleWait = 10 * time.Millisecond
	lastStaleWait  = time.Second
)

// errStale ends a pass that was working from an outdated copy of its cluster.
var errStale = errors.New("the cluster has changed")

// Options configure the cluster controller.
type Options struct {
	ClusterDomain     string
	DefaultZoneSpread v1alpha1.ZoneSpread
	Metrics           *metrics.Operator
}

// clusterController makes passes over ValkeyClusters, their ValkeyNodes included.
type clusterController struct {
	Options
	// client reads from the cache, and api reads past it. Secrets are only ever read through api.
	client client.Client
	api    client.Reader
	events events.EventRecorder

	mu       sync.Mutex
	memories map[types.NamespacedName]*memory
}

// Reconcile makes one pass over one cluster.
func (c *clusterController) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	next, err := c.reconcile(ctx, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: next}, nil
}

// reconcile returns the time until the next pass, or 0 if none is due.
func (c *clusterController) reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	cluster := &v1alpha1.ValkeyCluster{}
	if err := c.client.Get(ctx, key, cluster); apierrors.IsNotFound(err) {
		return 0, c.cleanUpAfter(ctx, key)
	} else if err != nil {
		return 0, err
	}
	namespace := &corev1.Namespace{}
	if err := c.client.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace); apierrors.IsNotFound(err) {
		return firstStaleWait, nil
	} else if err != nil {
		return 0, err
	}

	p := &pass{
		clusterController: c, key: key, cluster: cluster, stored: cluster.Status.DeepCopy(),
		namespace: namespace, memory: c.remember(key, cluster.UID), now: time.Now(),
	}
	work := p.run
	if cluster.DeletionTimestamp != nil {
		work = p.tearDown
	} else if namespace.DeletionTimestamp != nil {
		work = p.goDownWithNamespace
	}
	next, err := work(ctx)
	if errors.Is(err, errStale) || apierrors.IsConflict(err) {
		p.memory.staleWait = min(max(2*p.memory.staleWait, firstStaleWait), lastStaleWait)
		return p.memory.staleWait, nil
	}
	p.memory.staleWait = 0
	return next, err
}

func (c *clusterController) cached() observe.Source { return observe.Source{Cache: c.client} }

func (c *clusterController) uncached() observe.Source {
	return observe.Source{Cache: c.client, API: c.api}
}
