package simulation

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/metrics"
	"github.com/valkeyoperator/valkey-operator/internal/reconcile"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

const (
	busyPause    = 100 * time.Millisecond
	longestPause = 2 * time.Second
	settledPause = 5 * time.Second
)

// dawn is the date of instant 0.
var dawn = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// operator is what the world knows of the operator: the faults that it is under, and the requests that it makes.
type operator struct {
	// process is nil after a restart, until the next pass.
	process *process
	metrics *metrics.Operator

	// blind cuts it off from every server, and timeouts is the chance that one reading fails.
	blind     bool
	timeouts  float64
	downUntil instant
	pause     time.Duration
	// diesAtTakeover ends its process once it has had a replica take over.
	diesAtTakeover bool

	// readAt is when it last listed the members, and decidedAt what that was when it asked for a pod.
	readAt, decidedAt instant
	// hostsAt is how old its picture of the hosts is, which only its informer gives it.
	hostsAt instant
	// replicas is the fewest that the cluster which it was handed can be taken to ask for.
	replicas int
	// editWaits is true if that cluster is still being created with another number than its spec has.
	editWaits   bool
	endedInPass []*server
	passes      int
	// linesRead counts each line of CLUSTER NODES, and each server's INFO as one.
	linesRead int
	// silencedAt is when any write or command became a violation.
	silencedAt instant

	// last is the result of the last pass that had one. It serves the story and the schedule, never a verdict.
	last   reconcile.Result
	failed bool
	// acted, if set, is told of each action that was planned.
	acted func(topology.Action)
}

// process is one life of the operator. It runs the shipped code, and is its pace.Pace.
type process struct {
	clock.RealClock
	w      *world
	keeper *reconcile.Keeper
	cache  objects
}

func (w *world) surroundings(p *process) reconcile.Surroundings {
	if w.operator.metrics == nil {
		w.operator.metrics = metrics.NewOperator(prometheus.NewRegistry())
	}
	return reconcile.Surroundings{
		Options: reconcile.Options{ClusterDomain: "cluster.local", DefaultZoneSpread: v1alpha1.ZoneSpreadBestEffort, Metrics: w.operator.metrics},
		Client:  &apiClient{process: p, cached: true}, API: &apiClient{process: p}, Events: &events.FakeRecorder{}, Pace: p,
		Dial: func(address netip.AddrPort, _ valkey.Access) valkey.Server {
			return &connection{process: p, ip: cmp.Or(w.led[address], address.Addr()), dialled: address}
		},
		NodeName: func(_ string, shard int) string { return w.nameMember(shard) },
	}
}

func (p *process) dead() bool                       { return p.w.operator.process != p }
func (p *process) Now() time.Time                   { return dawn.Add(p.w.now) }
func (p *process) Since(at time.Time) time.Duration { return p.Now().Sub(at) }
func (p *process) Sleep(pause time.Duration)        { p.w.tick(max(moment, pause)) }

func (p *process) Each(_, count int, visit func(int)) {
	if p.w.jitter > 0 && count > 1 {
		for _, i := range p.w.dice.Perm(count) {
			visit(i)
		}
		return
	}
	for i := range count {
		visit(i)
	}
}

// Within now and then meets a slow admission webhook.
func (p *process) Within(patience time.Duration, work func()) bool {
	w, readAt := p.w, p.w.operator.readAt
	run := func() {
		w.operator.decidedAt = readAt
		work()
	}
	if w.meddle != nil && w.chance(w.jitter/2) {
		w.logf("fault: a pod's admission is slow")
		w.after(w.between(patience, 6*patience), run)
		return false
	}
	run()
	return true
}

// interrupted comes before each request, which may be lost or may find the operator dead.
func (p *process) interrupted() bool {
	w := p.w
	if p.dead() {
		return true
	}
	// A standalone's handover is the operator's own work, so it must die at each of its steps.
	if w.interleave(); w.meddle != nil && (w.chance(w.jitter/10) || w.standalone && w.now-w.stirredAt < 200*time.Millisecond && w.chance(0.05)) {
		w.logf("fault: the operator restarts")
		w.restartOperator(w.between(moment, 2*time.Second))
	}
	return p.dead() || w.violation != nil || w.meddle != nil && w.chance(w.jitter/2)
}

// replyLost comes after each request that had its effect.
func (p *process) replyLost() bool { return p.w.meddle != nil && p.w.chance(p.w.jitter/4) }

// restartOperator loses all that is in its memory, and the rest of the current plan.
func (w *world) restartOperator(downtime time.Duration) {
	w.operator.process, w.operator.downUntil = nil, w.now+downtime
}

// step makes one pass and waits for the next, or until a time. It never comes back sooner than the operator
// asks, and often later, which a busy work queue would too.
func (w *world) step(until instant) {
	o := &w.operator
	w.changed = false
	if w.now >= o.downUntil {
		w.pass()
	}
	if o.failed || w.changed || len(o.last.Plan.Actions)+len(o.last.Plan.Foundations) > 0 {
		o.pause = busyPause
	} else {
		o.pause = max(min(max(busyPause, 2*o.pause), longestPause), o.last.Report.Requeue)
	}
	w.changed = false
	wakeAt := min(until, max(w.now+o.pause, o.downUntil))
	for elapsed := busyPause; ; elapsed = min(2*elapsed, longestTick) {
		w.tick(max(moment, min(elapsed, wakeAt-w.now)))
		if w.now >= wakeAt || w.changed && w.now >= o.downUntil || w.violation != nil {
			return
		}
	}
}

var unlogged = logr.NewContext(context.Background(), logr.Discard())

func (w *world) pass() {
	o := &w.operator
	o.passes++
	if o.process == nil {
		o.process = &process{w: w}
		o.process.keeper = reconcile.NewKeeper(clusterKey, w.surroundings(o.process))
	}
	w.refresh(&o.process.cache)
	cluster := o.process.cache.cluster
	o.hostsAt = o.process.cache.hostsAt
	o.replicas, o.editWaits = int(cluster.Spec.ReplicasPerShard), false
	if target := cluster.Status.TargetSpec; target != nil {
		o.replicas, o.editWaits = min(o.replicas, int(target.ReplicasPerShard)), int(target.ReplicasPerShard) != o.replicas
	}
	result, err := o.process.keeper.Pass(unlogged, cluster)
	if o.failed = err != nil; result.Plan == nil {
		return
	}
	w.logPlan(result)
	o.last = result
	for _, action := range result.Plan.Actions {
		if o.acted != nil {
			o.acted(action)
		}
	}
	if len(result.Plan.Actions) > 0 {
		w.checkCopies()
	}
}

// reportsReady reads the cluster's status as a user would.
func (w *world) reportsReady() bool {
	cluster := w.clusterObject()
	return cluster.Status.ObservedGeneration == cluster.Generation && meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady)
}

// logPlan puts a plan into the story before its effects.
func (w *world) logPlan(result reconcile.Result) {
	if !w.tracing {
		return
	}
	var lines []string
	if words := describePlan(result.Plan.Topology); words != describePlan(w.operator.last.Plan.Topology) {
		lines = append(lines, traceLine(w.operator.readAt, "status: "+words))
	}
	for _, action := range result.Plan.Actions {
		lines = append(lines, traceLine(w.operator.readAt, "plan: "+action.String()))
	}
	w.trace = slices.Insert(w.trace, w.traceAtRead, lines...)
}
