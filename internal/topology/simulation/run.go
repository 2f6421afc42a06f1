package simulation

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// passesToSettle and timeToSettle bound the way from any state to the spec. Both are besides those for one roll's syncs.
	passesToSettle = 600
	timeToSettle   = 5 * time.Minute
	// quietTime outlasts the ban on a forgotten server.
	quietTime = banTime + 5*time.Second
)

// Outcome is how a run went.
type Outcome struct {
	// Violation is nil if every invariant held.
	Violation *Violation
	// Trace tells the story, one line an event, and ends with the final state.
	Trace []string
	// Actions counts the operator's actions by kind.
	Actions map[string]int
	// Passes counts those from the last fault until the cluster had settled.
	Passes int
	// Writes counts the acknowledged ones, and Excused those that were lost beyond prevention, by the excuse.
	Writes  int
	Excused map[string]int
}

// Setup is the kind of cluster that a run has, and of its history.
type Setup struct {
	Mode    v1alpha1.Mode
	Volumes bool
	// Harsh aims its faults at changes of slots and roles.
	Harsh bool
}

func (s Setup) String() string {
	if s.Volumes {
		return "volumes-" + string(s.Mode)
	}
	return string(s.Mode)
}

// Run plays the history that a seed stands for. Tracing makes it slower and changes nothing.
func Run(setup Setup, seed uint64, tracing bool) Outcome {
	w := newWorld(rand.New(rand.NewPCG(seed, 0)))
	w.tracing = tracing
	w.drawClimate(setup)
	odds := setup.odds()
	outcome := Outcome{Actions: map[string]int{}}
	w.operator.acted = func(action topology.Action) { outcome.Actions[topology.Kind(action)]++ }

	w.edit(spec{shards: 1 + w.dice.IntN(4), replicas: pick(w, []int{0, 1, 1, maxReplicas}), revision: "v1", stable: w.chance(0.4)})
	// The others have their faults while they form.
	if w.chance(0.85) {
		w.settle()
		w.fill(pick(w, odds.keys))
	}
	w.ledger.rate = pick(w, odds.writeRates)
	for range w.fromTo(odds.fewestStorms, mostStorms) {
		if odds.ambushes {
			if w.ambush(); w.chance(0.3) {
				w.runFor(8 * time.Second)
				continue
			}
		}
		w.storm(odds)
	}
	w.calm()
	outcome.Passes = w.settle()
	w.stayQuiet()

	outcome.Violation, outcome.Writes, outcome.Excused = w.violation, len(w.ledger.slots), w.ledger.excuses
	if tracing {
		outcome.Trace = append(w.trace, w.describeState()...)
	}
	return outcome
}

func (w *world) drawClimate(setup Setup) {
	w.climate = climate{
		jitter: pick(w, setup.odds().jitters), gentle: w.chance(setup.odds().gentle),
		reuseAddresses: w.chance(0.5), flushFirst: w.chance(0.1), requiredSpread: w.chance(0.4),
		width: pick(w, []int{1, 1, 2, mostShards}), hostsPerZone: 1 + w.dice.IntN(2), keyBytes: pick(w, []int64{1 << 10, 1 << 20, 4 << 20}),
		notReadyAfter: pick(w, []time.Duration{8 * time.Second, 40 * time.Second}),
	}
	if w.durable, w.standalone = setup.Volumes, setup.Mode == v1alpha1.ModeStandalone; w.standalone {
		w.firewallRejects = w.chance(0.5)
	}
	w.addHosts()
	w.logf("climate: %+v", w.climate)
}

func (w *world) fill(keys int) {
	if w.standalone {
		w.runFor(proxyLag)
	}
	for range keys {
		w.write()
	}
}

// storm lets a few kinds of event happen at random. With all kinds in every storm, the rare ones would
// seldom meet.
func (w *world) storm(odds *odds) {
	var kinds []event
	for range 2 + w.dice.IntN(5) {
		switch {
		case w.gentle || w.chance(odds.planned):
			kinds = append(kinds, pick(w, plannedEvents))
		case w.durable && w.chance(0.3):
			kinds = append(kinds, pick(w, volumeAccidents))
		default:
			kinds = append(kinds, pick(w, accidents))
		}
	}
	if w.chance(odds.edit) {
		pick(w, specChanges)(w)
	}
	left := w.fromTo(odds.fewestEvents, mostEvents)
	gap := pick(w, odds.gaps)
	w.meddle = func(elapsed time.Duration) {
		due := float64(elapsed) / float64(gap)
		// A fault is of most interest just after another, or while slots or roles change hands.
		if len(w.jobs) > 0 || w.now-w.stirredAt < 300*time.Millisecond {
			due = max(due, 0.15)
		}
		if left > 0 && w.chance(due) {
			left, w.disturbedAt = left-1, w.now
			pick(w, kinds)(w)
		}
	}
	for left > 0 && w.violation == nil {
		w.step(w.now + settledPause)
	}
	w.runFor(pick(w, odds.lulls))
	w.meddle = nil
}

func (w *world) runFor(duration time.Duration) {
	for until := w.now + duration; w.now < until && w.violation == nil; {
		w.step(until)
	}
}

// calm ends every fault and mends the spec. Now and then a host stays away for good.
func (w *world) calm() {
	w.logf("faults stop")
	w.disturbedAt = w.now
	lost := pick(w, w.hosts)
	fenced, draining := lost.fault == hostOff, lost.draining
	w.fireTimers(math.MaxInt64)
	if fenced {
		w.breakHost(lost, hostOff)
		w.fence(lost)
	} else if draining {
		w.cordon(lost, true, true)
	}
	w.failingJobs, w.crashingPods, w.maxMemory = 0, 0, 0
	if !runs(w.spec.revision) {
		w.edit(spec{w.spec.shards, w.spec.replicas, fmt.Sprint("v", 1+w.dice.IntN(2)), w.spec.stable})
	}
}

// settle runs until the operator reports the spec as reached, and that is true. It returns the passes.
func (w *world) settle() int {
	o := &w.operator
	first, deadline := o.passes, w.now+timeToSettle
	for w.violation == nil {
		w.step(w.now + busyPause + o.pause)
		w.giveUpOnVolumes()
		flaw := "the operator is not done"
		if !o.failed && o.passes > first && w.reportsReady() && w.podsAreCached() {
			if flaw = w.flaw(); flaw == "" {
				w.logf("settled")
				break
			}
		}
		syncs := (maxReplicas + 1) * w.usualTransfer(w.ledger.since(0))
		if o.passes-first > passesToSettle+int(syncs/longestPause) || w.now > deadline+syncs {
			w.violate(Converges, "after %d passes %s; its status is: %s", o.passes-first, flaw, describePlan(o.last.Plan.Topology))
		}
	}
	return o.passes - first
}

func (w *world) stayQuiet() {
	w.operator.silencedAt = w.now
	for until := w.now + quietTime; w.now < until && w.violation == nil; {
		w.step(until)
		if flaw := w.flaw(); flaw != "" {
			w.violate(StaysQuiet, "%s", flaw)
		}
	}
}
