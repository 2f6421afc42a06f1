package simulation

import (
	"slices"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// job is an atomic slot migration: a snapshot, a pause of the source, and a takeover by the target.
type job struct {
	source, target *server
	slots          topology.Slots
	export, intake jobEnd
	// pausedAt is 0 until the snapshot, which is due at copiedAt, has arrived.
	copiedAt, pausedAt, heardAt instant
	overloaded                  bool
}

// jobEnd is a job as one of its servers has it.
type jobEnd struct {
	*job
	state     topology.JobState
	changedAt instant
	message   string
}

func (end *jobEnd) running() bool { return end.state == topology.JobRunning }

func (w *world) finish(end *jobEnd, state topology.JobState, message string) {
	if end.running() {
		end.state, end.changedAt, end.message = state, w.now, message
		if state != topology.JobSucceeded && end == &end.export {
			w.logf("valkey: the migration from %s to %s ends: %s", end.source, end.target, message)
		}
	}
}

// migrate is CLUSTER MIGRATESLOTS.
func (w *world) migrate(source, target *server, slots topology.Slots) bool {
	busy := slices.ContainsFunc(source.jobs, func(end *jobEnd) bool { return end.running() && !end.slots.Intersect(slots).Empty() })
	if p := source.peer(target); p == nil || p.replica || busy || !slots.Minus(source.self.slots).Empty() {
		return false
	}
	j := &job{source: source, target: target, slots: slots, heardAt: w.now, overloaded: w.failingJobs > 0}
	w.failingJobs = max(0, w.failingJobs-1)
	j.copiedAt = w.now + w.transferTime(source.keys.and(w.ledger.in(slots)))
	j.export, j.intake = jobEnd{job: j, changedAt: w.now}, jobEnd{job: j, changedAt: w.now}
	source.jobs, target.jobs, w.jobs = append(source.jobs, &j.export), append(target.jobs, &j.intake), append(w.jobs, j)
	return true
}

func (w *world) cancelMigrations(source *server) {
	for _, end := range source.jobs {
		if end.source == source {
			w.finish(end, topology.JobCancelled, "cancelled")
		}
	}
}

func (w *world) runMigrations() {
	for _, j := range w.jobs {
		w.runJob(j)
	}
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool { return !j.export.running() && !j.intake.running() })
}

func (w *world) runJob(j *job) {
	source, target := j.source, j.target
	connected := w.connected(source, target)
	inTouch := connected && source.running() && target.running()
	if inTouch {
		j.heardAt = w.now
	}
	timedOut := w.now-j.heardAt > replicationTimeout

	switch owned := j.slots.Intersect(source.self.slots); {
	case source.frozen:
	case owned.Empty() && j.intake.state == topology.JobSucceeded:
		w.finish(&j.export, topology.JobSucceeded, "")
	case source.ended() || !owned.Equal(j.slots):
		w.finish(&j.export, topology.JobFailed, "the slots are no longer owned")
	case timedOut || j.pausedAt != 0 && w.now-j.pausedAt > 2*manualFailoverTime:
		w.finish(&j.export, topology.JobFailed, "timed out")
	case connected && (target.ended() || j.intake.state == topology.JobFailed):
		w.finish(&j.export, topology.JobFailed, "connection lost")
	}

	switch {
	case target.frozen || !j.intake.running():
	case target.ended() || !target.isPrimary() || timedOut || connected && !j.export.running():
		w.finish(&j.intake, topology.JobFailed, "connection lost")
	case !inTouch || w.now < j.copiedAt:
	case j.overloaded:
		w.finish(&j.intake, topology.JobFailed, "the output buffer is full")
	case w.maxMemory > 0 && w.bytes(target.keys.or(source.keys.and(w.ledger.in(j.slots)))) > w.maxMemory:
		w.finish(&j.intake, topology.JobFailed, "out of memory")
	case j.pausedAt == 0:
		j.pausedAt = w.now
	default:
		w.takeOverSlots(j)
	}
}

// takeOverSlots ends an import. It waits for none of the target's replicas.
func (w *world) takeOverSlots(j *job) {
	target := j.target
	if w.paused(target) {
		w.crashOnImport(target)
		return
	}
	w.logf("valkey: %s takes over slots %s from %s", target, j.slots, j.source)
	w.turn = turn{w.now, j.source, target}
	moved := w.ledger.in(j.slots)
	w.ledger.move(moved, j.source, target)
	w.ledger.arrive(moved, w.now)
	target.keys = target.keys.or(j.source.keys.and(moved))
	target.unassign(j.slots)
	target.self.slots = target.self.slots.Union(j.slots)
	target.bumpEpoch()
	w.finish(&j.intake, topology.JobSucceeded, "")
	w.propagate(target)
	w.broadcast(target)
	if target.struckAt != 0 {
		w.strike(target, "its pod was deleted by force")
	}
}
