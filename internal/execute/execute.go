// Package execute carries out a plan, and says what came of it. It decides nothing: each write and
// command only checks that its object or server is still the one that was observed.
package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/metrics"
	"github.com/valkeyoperator/valkey-operator/internal/pace"
	"github.com/valkeyoperator/valkey-operator/internal/plan"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/status"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

const parallelActions = 16

// Executor acts on one cluster, one pass at a time.
type Executor struct {
	Key      client.ObjectKey
	Client   client.Client
	API      client.Reader
	Pool     *valkey.Pool
	Pace     pace.Pace
	Events   events.EventRecorder
	Metrics  *metrics.Operator
	NodeName func(cluster string, shard int) string
	Starts   *Starts
}

// run is one plan being carried out.
type run struct {
	*Executor
	seen *snapshot.Snapshot
	plan *plan.Plan

	// mu guards the rest.
	mu      sync.Mutex
	outcome plan.Outcome
	// written holds the nodes that the run has changed. The snapshot's are never touched.
	written map[string]*v1alpha1.ValkeyNode
}

// Execute goes on after a failure, with all that does not rest on what failed.
func (e *Executor) Execute(ctx context.Context, seen *snapshot.Snapshot, planned *plan.Plan) plan.Outcome {
	r := &run{Executor: e, seen: seen, plan: planned, outcome: plan.Outcome{Cluster: seen.Cluster}, written: map[string]*v1alpha1.ValkeyNode{}}
	if r.adopt(ctx); r.outcome.Aborted != nil {
		return r.outcome
	}
	ended := each(ctx, r, planned.Dismissals, r.dismiss)
	for _, release := range planned.Releases {
		ended = ended && r.note(ctx, r.write(ctx, release))
	}
	r.outcome.WroteFoundations = each(ctx, r, planned.Foundations, r.write)
	if len(planned.Actions)+len(planned.Setbacks) > 0 || planned.Data.Start != nil {
		saved, err := e.saveStatus(ctx, r.outcome.Cluster, &planned.Status)
		if r.outcome.Unrecorded = !r.wroteCluster(ctx, saved, err); r.outcome.Aborted != nil {
			return r.outcome
		}
	}
	each(ctx, r, planned.Identities, r.recordIdentity)
	each(ctx, r, planned.Seats.Changes, r.announce)
	each(ctx, r, planned.Data.Disconnects, r.disconnectBackup)
	each(ctx, r, planned.Successions, r.recordStanding)
	if r.act(ctx); len(planned.Data.Pauses) > 0 {
		r.pauseWriters(ctx)
	}
	each(ctx, r, planned.Standings, r.recordStanding)
	each(ctx, r, planned.Samples, r.recordSample)
	each(ctx, r, planned.Recalls, r.recall)
	each(ctx, r, planned.Upkeep, r.write)
	each(ctx, r, planned.Updates, r.update)
	if each(ctx, r, planned.Data.Records, r.recordBackup) && planned.Data.Start != nil && !r.outcome.Unrecorded {
		r.startJob(ctx, planned.Data.Start)
	}
	return r.outcome
}

// each does all of items at once, and reports whether all succeeded.
func each[T any](ctx context.Context, r *run, items []T, do func(context.Context, T) error) bool {
	if len(items) == 0 {
		return true
	}
	errs, succeeded := make([]error, len(items)), true
	r.Pace.Each(parallelActions, len(items), func(i int) { errs[i] = do(ctx, items[i]) })
	for _, err := range errs {
		succeeded = r.note(ctx, err) && succeeded
	}
	return succeeded
}

// note logs an error and keeps it for the status. It reports whether err is nil.
func (r *run) note(ctx context.Context, err error) bool {
	if err != nil {
		if r.outcome.Failures = append(r.outcome.Failures, err); !apierrors.IsConflict(err) {
			log.FromContext(ctx).Info("a step failed", "error", err.Error())
		}
	}
	return err == nil
}

func (r *run) adopt(ctx context.Context) {
	if r.plan.Adopt {
		cluster := r.seen.Cluster.DeepCopy()
		controllerutil.AddFinalizer(cluster, v1alpha1.FinalizerCluster)
		r.wroteCluster(ctx, cluster, r.Client.Patch(ctx, cluster, lockedMergeFrom(r.seen.Cluster)))
	}
}

// wroteCluster takes the result of a write to the cluster. Only one that shows the plan to be outdated ends the run.
func (r *run) wroteCluster(ctx context.Context, cluster *v1alpha1.ValkeyCluster, err error) bool {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		r.outcome.Aborted = err
	} else if r.note(ctx, err) {
		r.outcome.Cluster = cluster
	}
	return err == nil
}

// saveStatus writes a status if it differs, and returns the cluster as it is then stored.
func (e *Executor) saveStatus(ctx context.Context, cluster *v1alpha1.ValkeyCluster, status *v1alpha1.ValkeyClusterStatus) (*v1alpha1.ValkeyCluster, error) {
	// The first comparison is the fast one, and the second overlooks what a round trip changes.
	if reflect.DeepEqual(&cluster.Status, status) || equality.Semantic.DeepEqual(&cluster.Status, status) {
		return cluster, nil
	}
	// The reply is decoded into a copy, since both share memory with the cache.
	saved := (&v1alpha1.ValkeyCluster{ObjectMeta: cluster.ObjectMeta, Spec: cluster.Spec, Status: *status}).DeepCopy()
	if err := e.Client.Status().Update(ctx, saved); err != nil {
		return cluster, fmt.Errorf("saving the status: %w", err)
	}
	return saved, nil
}

func (r *run) write(ctx context.Context, write plan.Write) (err error) {
	object, _ := write.Object.DeepCopyObject().(client.Object)
	switch {
	case write.Verb == plan.VerbCreate:
		if err = r.Client.Create(ctx, object); write.MayExist {
			err = client.IgnoreAlreadyExists(err)
		}
	case write.Verb == plan.VerbDelete:
		// A Job's pods would otherwise stay.
		err = r.deleteExactly(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	case write.Verb == plan.VerbRelease:
		err = r.removeFinalizer(ctx, object, v1alpha1.FinalizerCluster)
	case write.Before != nil:
		err = client.IgnoreNotFound(r.Client.Patch(ctx, object, lockedMergeFrom(write.Before)))
	default:
		err = r.Client.Update(ctx, object)
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", write, err)
	}
	log.FromContext(ctx).Info(write.String(), "action", string(write.Verb)+"-object")
	r.wrote()
	return nil
}

func (r *run) wrote() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcome.Wrote = true
}

// deleteExactly deletes the object that was read, and no later one of its name.
func (r *run) deleteExactly(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return client.IgnoreNotFound(r.Client.Delete(ctx, object, append(options, client.Preconditions{UID: new(object.GetUID())})...))
}

func (r *run) removeFinalizer(ctx context.Context, object client.Object, finalizer string) error {
	before, _ := object.DeepCopyObject().(client.Object)
	if !controllerutil.RemoveFinalizer(object, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Patch(ctx, object, lockedMergeFrom(before)))
}

// lockedMergeFrom makes a patch that fails with a conflict if before was read from a stale cache.
func lockedMergeFrom(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// command runs send on a member's server, once that has shown that it is still the one that was observed.
func (r *run) command(ctx context.Context, name string, send func(valkey.Server) error) error {
	id, server := r.seen.Member(name).ID, r.Pool.Server(name)
	if r.node(name).Status.NodeID != string(id) && !r.seen.Ending() {
		return errUnrecorded
	}
	if err := server.Expect(ctx, id); err != nil {
		return err
	}
	return send(server)
}

// maxNote is the API server's limit on an event's text.
const maxNote = 1024

// Publish tells of what was done, saves the status, and only then tells of what changed in that.
func (e *Executor) Publish(ctx context.Context, outcome plan.Outcome, report status.Report) error {
	for _, done := range outcome.Done {
		e.Metrics.Action(e.Key, topology.Kind(done.Action))
		if failover, ok := topology.FailoverOf(done.Action); ok {
			e.Metrics.Failover(e.Key, failover.Mode)
		}
	}
	if report.LostData {
		e.Metrics.DataLoss(e.Key)
	}
	e.emit(outcome, report.Events)
	if report.Status == nil {
		return cmp.Or(outcome.Aborted, errors.Join(outcome.Failures...))
	}
	if _, err := e.saveStatus(ctx, outcome.Cluster, report.Status); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, transition := range report.Transitions {
		log.FromContext(ctx).Info(transition.Note, "event", transition.Reason)
	}
	e.emit(outcome, report.Transitions)
	e.Metrics.Conditions(e.Key, report.Status.Conditions)
	e.Metrics.CertificateExpiry(e.Key, report.CertificateExpiry)
	e.Metrics.Fleet(e.Key, report.Status)
	e.Metrics.Data(e.Key, report.Data)
	e.Metrics.Servers(e.Key, report.Servers)
	if loss := report.Status.LastDataLoss; loss != nil {
		e.Metrics.LastDataLoss(e.Key, loss.Time.Time)
	}
	return nil
}

func (e *Executor) emit(outcome plan.Outcome, events []status.Event) {
	for _, event := range events {
		var related runtime.Object
		if event.Node != nil {
			related = event.Node
		}
		e.Events.Eventf(outcome.Cluster, related, event.Severity, event.Reason, "Reconcile", "%s", status.Truncate(event.Note, maxNote))
	}
}
