package simulation

import (
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	busyPause    = 100 * time.Millisecond
	longestPause = 2 * time.Second
	settledPause = 5 * time.Second
)

// operator is the process that drives the planner.
type operator struct {
	planner topology.Planner

	// target, slotsGiven and formed are in the cluster's status, and outlast a restart.
	target             spec
	slotsGiven, formed bool

	// blind cuts it off from every server, and timeouts is the chance that one reading fails.
	blind     bool
	timeouts  float64
	downUntil instant

	cache       []topology.Member
	cachedAt    instant
	silentSince map[string]instant
	pause       time.Duration
	settled     bool

	// The rest describes the current or last pass.
	readAt      instant
	desired     topology.Desired
	seen        []topology.Member
	answered    map[string]*server
	plan        topology.Plan
	endedInPass []*server
	passes      int
	// linesRead counts each line of CLUSTER NODES, and each server's INFO as one.
	linesRead int
	// acted, if set, is told of each action that is tried.
	acted func(topology.Action)
}

// restartOperator loses all that is in its memory, and the rest of the current plan.
func (w *world) restartOperator(downtime time.Duration) {
	o := &w.operator
	o.downUntil, o.cache, o.settled = w.now+downtime, nil, false
	clear(o.silentSince)
}

// step makes one pass and waits for the next, or until a time.
func (w *world) step(until instant) {
	o := &w.operator
	if w.now >= o.downUntil {
		w.pass()
	}
	switch {
	case len(o.plan.Actions) > 0 || w.changed:
		o.pause = busyPause
	case o.settled:
		o.pause = settledPause
	default:
		o.pause = min(max(busyPause, 2*o.pause), longestPause)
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

func (w *world) pass() {
	o := &w.operator
	o.passes++
	if o.formed || !o.slotsGiven {
		o.target = w.spec
	}
	o.target.revision = w.spec.revision

	stale := o.cache != nil && w.now-o.cachedAt < 3*time.Second && w.chance(2*w.jitter)
	if !stale {
		o.cache, o.cachedAt = w.list(), w.now
	}
	previous := o.plan
	w.observeAndPlan(slices.Clone(o.cache))
	if slices.ContainsFunc(o.plan.Actions, topology.Guarded) {
		w.observeAndPlan(w.list())
	}
	if w.now < o.downUntil {
		return
	}
	w.logPlan(previous)
	for _, seen := range o.seen {
		if m := w.member(seen.Name); m != nil && m.ID == "" {
			m.ID = seen.ID
		}
	}
	if w.actAll(o.plan.Actions) {
		w.record()
	}
}

func (w *world) observeAndPlan(members []topology.Member) {
	o := &w.operator
	o.readAt, o.endedInPass = w.now, o.endedInPass[:0]
	o.desired = topology.Desired{Shards: o.target.shards, Replicas: o.target.replicas, Revision: o.target.revision, Formed: o.formed}
	if w.requiredSpread {
		o.desired.SpreadOver = w.openZones()
	}
	w.ask(members)
	o.seen, o.plan = members, o.planner.Plan(o.desired, members, dawn.Add(w.now))
	o.settled = o.plan.Settled()
}

// actAll runs a plan's actions in any order, and reports whether the operator lived to the end.
func (w *world) actAll(actions []topology.Action) bool {
	o := &w.operator
	if w.jitter > 0 {
		w.dice.Shuffle(len(actions), func(i, j int) { actions[i], actions[j] = actions[j], actions[i] })
	}
	var heirs []*server
	for _, action := range actions {
		if o.acted != nil {
			o.acted(action)
		}
		if w.interrupted() {
			w.logf("operator: fails to %s", action)
		} else {
			w.logf("operator: %s", action)
			if heir := w.act(action); heir != nil {
				heirs = append(heirs, heir)
			}
		}
		w.checkCopies()
		if w.now < o.downUntil || w.violation != nil {
			return false
		}
	}
	pending := func(heir *server) bool { return w.answers(heir) && !heir.isPrimary() }
	for elapsed := moment; elapsed < time.Second && slices.ContainsFunc(heirs, pending); elapsed *= 2 {
		w.tick(elapsed)
	}
	return w.now >= o.downUntil
}

// interrupted comes before each request, which may be lost or may find the operator dead. One whose reply
// is lost has its effect, and the request after it is interrupted.
func (w *world) interrupted() bool {
	w.interleave()
	if w.meddle != nil && w.chance(w.jitter/5) {
		w.logf("fault: the operator restarts")
		w.restartOperator(w.between(moment, 2*time.Second))
	}
	return w.now < w.operator.downUntil || w.meddle != nil && w.chance(w.jitter/2)
}

// record writes the members' and the cluster's status.
func (w *world) record() {
	o := &w.operator
	for _, m := range w.members {
		standing, known := o.plan.Standings[m.Name]
		if !known {
			continue
		}
		m.LastSlots = standing.Slots
		if m.pod != nil && !standing.Unverified {
			m.pod.ready, w.ledger.open = standing.Ready, w.ledger.open || standing.Ready
		}
	}
	o.formed = o.formed || o.settled
}

func (w *world) logPlan(previous topology.Plan) {
	if plan := w.operator.plan; w.tracing && (!slices.Equal(plan.Steps, previous.Steps) || !slices.Equal(plan.Stalls, previous.Stalls)) {
		w.logf("status: %s", describePlan(plan))
	}
}
