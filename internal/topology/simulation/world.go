// Package simulation drives the operator's real pass against a model of Valkey and Kubernetes. Run makes up a
// history of changes and faults from a seed, and Play follows a script. Both check the invariants after
// every step, and neither reads a clock or any source of chance but its seed.
package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/plan"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// instant is the time since the world began. Zero means never.
type instant = time.Duration

const (
	moment      = 20 * time.Millisecond
	longestTick = 500 * time.Millisecond
)

// climate is what stays the same throughout a run.
type climate struct {
	// jitter is the chance that a message, a cache or a command is late or lost. At 0 every delay is
	// its typical value.
	jitter float64
	// gentle is true if nothing but planned operations happens, so that no loss at all is excused.
	gentle     bool
	standalone bool
	// durable gives each member a volume.
	durable bool
	// firewallRejects has a host that is hidden from the operator refuse its connections, and not drop them.
	firewallRejects bool
	// reuseAddresses hands out the most recently freed pod address first.
	reuseAddresses bool
	// flushFirst makes a replica drop its keys when a full sync starts, as with repl-diskless-load.
	flushFirst     bool
	requiredSpread bool
	// width is how many shards are rolled at once.
	width        int
	hostsPerZone int
	keyBytes     int64
	// notReadyAfter is how long Kubernetes takes to give up on a silent kubelet.
	notReadyAfter time.Duration
}

// world is one cluster with everything around it.
type world struct {
	climate
	dice *rand.Rand
	now  instant

	kubernetes
	// servers holds the processes that have not ended, and born counts all that ever ran.
	servers []*server
	// fallen holds each shard's primary that ended last.
	fallen map[int]*server
	// chosen is the standalone's server that was last labelled as the primary.
	chosen    *server
	born      int
	histories int
	jobs      []*job
	maxMemory int64
	// evicts is true if the policy allows eviction. Clients cause none in the model.
	evicts bool
	// otherDatabases is only reported: the model has one database.
	otherDatabases bool
	// failingJobs is the number of migrations that are yet to fail under load.
	failingJobs int

	operator operator
	// readings counts the times that the operator has listed the members.
	readings int
	lastView *topology.View
	shardOf  map[topology.ID]int
	harm     harm
	ledger   ledger
	// meddle, if set, may cause a fault between any two steps.
	meddle func(elapsed time.Duration)
	timers []timer
	// disturbedAt is when a user or a fault last changed anything.
	disturbedAt instant
	// stirredAt is when a role last changed or a server died, and target the shard that was last struck.
	stirredAt instant
	target    int
	turn      turn

	// ticking is true during a tick, in which a request that went on alone may arrive.
	ticking     bool
	tracing     bool
	traceAtRead int
	trace       []string
	violation   *Violation
}

type timer struct {
	at   instant
	fire func()
}

func newWorld(dice *rand.Rand) *world {
	w := &world{dice: dice, fallen: map[int]*server{}, shardOf: map[topology.ID]int{}, now: time.Millisecond, readings: 1}
	w.operator.last.Plan = &plan.Plan{}
	return w
}

func (w *world) chance(p float64) bool { return p > 0 && w.dice.Float64() < p }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.dice.Int64N(int64(most-least)+1))
}

// about returns a delay near the typical one, and now and then a much longer one.
func (w *world) about(typical time.Duration) time.Duration {
	switch {
	case w.jitter == 0:
		return typical
	case w.chance(w.jitter):
		return w.between(typical, 4*typical)
	default:
		return w.between(typical/2, 3*typical/2)
	}
}

func pick[T any](w *world, from []T) (chosen T) {
	if len(from) == 0 {
		return chosen
	}
	return from[w.dice.IntN(len(from))]
}

func those[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// without returns a copy, so that a loop over the original is not disturbed.
func without[T comparable](all []T, gone T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return one == gone })
}

func (w *world) after(delay time.Duration, fire func()) {
	w.timers = append(w.timers, timer{w.now + delay, fire})
}

func (w *world) fireTimers(until instant) {
	for i := 0; i < len(w.timers); i++ {
		if due := w.timers[i]; due.at <= until {
			w.timers = slices.Delete(w.timers, i, i+1)
			i--
			due.fire()
			w.disturbedAt = w.now
		}
	}
}

// tick lets everything but the operator take one step.
func (w *world) tick(elapsed time.Duration) {
	w.now, w.ticking = w.now+elapsed, true
	defer func() { w.ticking = false }()
	w.fireTimers(w.now)
	w.runKubernetes()
	for _, s := range w.servers {
		if s.running() && w.standalone {
			w.runReplication(s)
		} else if s.running() {
			w.runBus(s)
			w.runReplication(s)
			w.runElection(s)
			w.updateState(s)
		}
	}
	w.runMigrations()
	w.noteHarm()
	w.runClients()
	w.checkCopies()
	if w.meddle != nil {
		w.meddle(elapsed)
	}
}

// interleave lets the world move on between two things that the operator does.
func (w *world) interleave() {
	if !w.ticking && w.chance(w.jitter) {
		w.tick(moment)
	}
}

func (w *world) logf(format string, args ...any) {
	if w.tracing && w.violation == nil {
		w.trace = append(w.trace, traceLine(w.now, fmt.Sprintf(format, args...)))
	}
}

func traceLine(at instant, text string) string { return fmt.Sprintf("%7.2fs  %s", at.Seconds(), text) }
