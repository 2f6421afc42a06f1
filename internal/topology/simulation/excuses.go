package simulation

import (
	"slices"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// This file lists the losses that no operator can prevent. Any other breaks an invariant, and in a gentle run
// so do all but a grace period that runs out. An excuse goes by the injected faults, by what is true in the
// model and by what servers have told the operator, never by what it made of that. Each covers only the
// writes that its fault put at risk.

func (w *world) excuse(lost writes, why string) {
	if !w.gentle {
		w.writeOff(lost, why)
	}
}

func (w *world) writeOff(lost writes, why string) {
	if lost = lost.and(w.ledger.allOwed()); lost.none() {
		return
	}
	w.logf("ledger: %d writes are lost, as %s", lost.count(), why)
	if w.ledger.excuses == nil {
		w.ledger.excuses = map[string]int{}
	}
	w.ledger.excused += lost.count()
	w.ledger.excuses[why] += lost.count()
	w.ledger.forgive(lost)
}

// dependable is false for a server that was rightly retired, or that someone has declared to be gone.
func (s *server) dependable() bool {
	return s.pod != nil && !s.pod.member.dismissed && s.pod.phase != topology.PodGone
}

// unheld returns the owed writes that no dependable server of their shard has.
func (w *world) unheld() (lost writes) {
	left := w.ledger.owed
	for shard, kept := range w.onVolumes() {
		left[shard] = left[shard].minus(kept)
	}
	for _, s := range w.servers {
		if s.dependable() {
			left[s.shard()] = left[s.shard()].minus(s.keys)
		}
	}
	for _, some := range left {
		lost = lost.or(some)
	}
	return lost
}

// strike follows a fault that takes a server away: those of its writes that no other one has are gone.
func (w *world) strike(s *server, why string) {
	if s.pod != nil {
		w.harm.note(s.shard(), w.now)
		w.harm.accidentAt, w.harm.struck = w.now, append(w.harm.struck, s)
		s.struckAt, s.struckWith = w.now, s.keys
		w.excuse(s.keys.and(w.unheld()), why)
	}
}

// excuseOvertaken covers a retirement, or the deletion of a claim, that was right when it was planned: a fault has since struck the other copies.
func (w *world) excuseOvertaken(retired *server) {
	for _, s := range w.harm.struck {
		if s.struckAt >= w.operator.readAt {
			w.excuse(retired.keys.and(s.keys.or(s.struckWith)).and(w.unheld()), "their other copies were struck while one was being retired")
		}
	}
}

// excuseExit covers the writes on a pod that someone else deleted.
func (w *world) excuseExit(s *server) {
	syncing := slices.ContainsFunc(w.servers, func(r *server) bool { return r.source == s && r.link != linkUp })
	switch p, lost := s.pod, s.keys.and(w.unheld()); {
	case p.member.retired:
	case s.hasSlots() && w.now >= p.killAt && (syncing && w.longestSync(s.keys) > gracePeriod/2 || w.disturbedAt > p.killAt-gracePeriod/2):
		w.writeOff(lost, "much data or further changes left no time for a sync within the grace period")
	case w.harm.accidentAt != 0 && w.harm.accidentAt > p.deletedAt-recoveryTime:
		w.excuse(lost, "their last copy's pod was deleted during an accident")
	}
}

// evidence is what the servers told the operator in one reading.
type evidence struct {
	// within holds the writes that some server had, and credited those whose slots some gave to the shard.
	within, credited writes
}

func (w *world) evidence(shard int) (told evidence) {
	var credited topology.Slots
	for _, s := range slices.Concat(w.servers, w.operator.endedInPass) {
		if !w.hasTold(s) {
			continue
		}
		if !s.told.info.Loading {
			told.within = told.within.or(s.told.keys)
		}
		for id, line := range s.told.info.View.Peers {
			if owner, isOurs := w.shardOf[id]; isOurs && owner == shard {
				credited = credited.Union(line.Slots)
			}
		}
	}
	told.credited = w.ledger.in(credited)
	return told
}

// excusePromotion covers asynchronous replication: a failover without the primary's consent loses what a
// fault kept from the heir. Valkey picks whom it likes. The operator must pick a copy, and answers for every
// write that a server which answered it had, and still has.
func (w *world) excusePromotion(heir *server, mode topology.FailoverMode) {
	byValkey := mode == byElection || mode == byShutdown
	if mode == topology.FailoverPlain || !byValkey && !heir.copied {
		return
	}
	claimed, owed := w.ledger.in(heir.self.slots), w.ledger.owed[heir.shard()]
	missed, unheard := w.atRisk(heir).minus(heir.keys), owed.minus(claimed)
	if byValkey {
		w.excuse(missed.and(claimed), "Valkey promoted a replica without them")
	} else {
		inReach := heir.evidence.within.and(w.heldBy(func(*server) bool { return true }))
		w.excuse(missed.and(claimed).minus(inReach), "they had reached no copy that answered")
		unheard = unheard.minus(heir.evidence.credited)
	}
	w.excuse(missed.and(unheard).minus(w.heldBesides(heir)), "its primary imported them behind a partition")
	// It may not have heard of a migration, and so undo it.
	w.ledger.assign(claimed.and(heir.keys), heir.shard())
}

// excuseAppointment is excusePromotion for a standalone, where the operator makes every choice.
func (w *world) excuseAppointment(heir *server) {
	if heir.copied || heir.served {
		inReach := w.evidence(0).within.and(w.heldBy(func(*server) bool { return true }))
		w.excuse(w.atRisk(heir).minus(heir.keys).minus(inReach), "they had reached no copy that answered")
	}
}

// atRisk returns the writes that came after, or were still on their way to the heir at, the first fault of
// its shard's current spell. All are at risk if such a fault has emptied it: through a pod at its primary's
// address, or with flushFirst through a full sync that broke off.
func (w *world) atRisk(heir *server) writes {
	spell := w.harm.spells[heir.shard()]
	switch {
	case spell.until == 0:
		return writes{}
	case (w.flushFirst || heir.misled) && !heir.copied:
		return w.ledger.since(0)
	default:
		return w.ledger.since(spell.from - topology.NodeTimeout - w.longestSync(heir.keys))
	}
}

// excuseStrays covers the keys that a new primary deletes because it never heard that their slots were
// imported. The operator can prevent that only if it makes the promotion, and some server has told it.
func (w *world) excuseStrays(heir *server, strays writes, mode topology.FailoverMode) {
	if mode != byElection && mode != byShutdown {
		strays = strays.minus(heir.evidence.credited)
	}
	w.excuse(strays.and(w.ledger.owed[heir.shard()]).and(w.atRisk(heir)), "the heir never heard of their import")
}

// excuseDeposed covers a primary that was replaced while it was away, and whose successors have died since.
// Valkey has it delete its keys on their behalf.
func (w *world) excuseDeposed(s, successor *server, dropped writes) {
	if s.pod != nil && successor.ended() && w.recentlyTroubled(s) {
		w.excuse(dropped.and(w.ledger.owed[s.shard()]).minus(w.heldBesides(s)), "their last copy was on a deposed primary")
	}
}

// heldBesides returns the writes on all other servers that are in touch with the cluster.
func (w *world) heldBesides(s *server) writes {
	return w.heldBy(func(other *server) bool { return other != s && !w.recentlyTroubled(other) })
}

func (w *world) heldBy(match func(*server) bool) (held writes) {
	for _, s := range w.servers {
		if s.dependable() && match(s) {
			held = held.or(s.keys)
		}
	}
	return held
}

// excuseImpostor covers a pod that took a dead primary's address, but had been made before Kubernetes
// told of the death, or while the replica was cut off for who knew how long. That primary's ValkeyNode must be
// gone, since the operator otherwise has its address on record.
func (w *world) excuseImpostor(replica, source *server) {
	primary := replica.self.follows
	if source == primary || primary.pod == nil || w.member(primary.pod.member.name) != nil {
		return
	}
	// A replica that is slow to hear of a successor matters only once that has died too.
	unforeseen := slices.ContainsFunc([]*server{primary, w.fallen[replica.shard()]}, func(dead *server) bool {
		return dead != nil && (dead.pod.exitedAt == 0 || source.pod.decidedAt <= max(dead.pod.exitedAt, dead.endedAt))
	})
	if unforeseen || replica.troubledAt != 0 && source.pod.decidedAt < replica.troubledAt+recoveryTime {
		replica.misled = true
		safe := w.heldBy(func(s *server) bool { return s.shard() == replica.shard() && s.upstream != replica.upstream }).or(w.onVolumes()[replica.shard()])
		w.excuse(w.ledger.owed[replica.shard()].and(replica.keys).minus(safe), "a new pod took their primary's address")
	}
}

// undisputed is false for a write to a server that has been replaced, or written off, and does not know.
func (w *world) undisputed(s *server, slot int) bool {
	return s.dependable() && !slices.ContainsFunc(w.servers, func(other *server) bool {
		if other == s {
			return false
		}
		if holds(other.self.slots, slot) {
			return true
		}
		return slices.ContainsFunc(other.peers, func(p *peer) bool { return p.of != s && p.epoch > s.self.epoch && holds(p.slots, slot) })
	})
}
