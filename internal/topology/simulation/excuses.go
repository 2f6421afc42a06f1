package simulation

import (
	"slices"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// This file lists the losses that no operator can prevent. Any other breaks an invariant, and in a
// gentle run so do all but a grace period that runs out.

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
	w.ledger.excused += lost.count()
	w.ledger.forgive(lost)
}

// dependable is false for a server that was rightly retired, or that someone has declared to be gone.
func (s *server) dependable() bool {
	return s.pod != nil && !s.pod.member.dismissed && s.pod.phase != topology.PodGone
}

// unheld returns the owed writes that no dependable server of their shard has.
func (w *world) unheld() (lost writes) {
	left := w.ledger.owed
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

// excuseLostCopies follows a fault that ends a server: the writes that no other one had are gone.
func (w *world) excuseLostCopies(why string) { w.excuse(w.unheld(), why) }

// excuseExit covers a pod that someone else deleted.
func (w *world) excuseExit(s *server) {
	syncing := slices.ContainsFunc(w.servers, func(r *server) bool { return r.source == s && r.link != linkUp })
	switch p := s.pod; {
	case p.member.retired:
	case s.hasSlots() && w.now >= p.killAt && (syncing || w.disturbedAt > p.killAt-gracePeriod/2):
		w.writeOff(w.unheld(), "much data or further changes left no time for a sync within the grace period")
	default:
		w.excuseLostCopies("their last copy's pod was deleted amid faults")
	}
}

// excusePromotion covers asynchronous replication: a failover without the primary's consent loses what
// had not reached the heir. Valkey picks whom it likes, but the operator must pick a copy.
func (w *world) excusePromotion(heir *server, mode topology.FailoverMode) {
	if mode == topology.FailoverPlain {
		return
	}
	claimed := w.ledger.in(heir.self.slots)
	switch {
	case mode == byElection || mode == byShutdown:
		w.excuse(claimed.minus(heir.keys), "Valkey promoted a replica without them")
	case heir.copied:
		w.excuse(claimed.minus(heir.keys).minus(w.heldBesides(heir)), "they were out of reach")
	default:
		return
	}
	w.excuse(w.ledger.owed[heir.shard()].and(claimed).minus(heir.keys), "they had not reached the heir")
	unknown := w.ledger.owed[heir.shard()].minus(w.knownIn(heir.shard()))
	w.excuse(unknown.minus(w.heldBy(func(s *server) bool { return !w.recentlyTroubled(s) })), "its primary imported them behind a partition")
	// It may not have heard of a migration, and so undo it.
	w.ledger.assign(claimed.and(heir.keys), heir.shard())
}

// excuseStrays covers the keys that a new primary deletes because it never heard that their slots were
// imported. The operator can prevent that only if it makes the promotion, and some server has told it.
func (w *world) excuseStrays(heir *server, strays writes, mode topology.FailoverMode) {
	if mode != byElection && mode != byShutdown {
		strays = strays.minus(w.knownIn(heir.shard()))
	}
	w.excuse(strays.and(w.ledger.owed[heir.shard()]), "the heir never heard of their import")
}

// knownIn returns the writes to the slots that the operator knows a shard to have.
func (w *world) knownIn(index int) (known writes) {
	for _, shard := range w.operator.plan.Shards {
		if shard.Index == index {
			known = w.ledger.in(shard.Slots)
		}
	}
	return known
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
// told of the death, or while the replica was cut off for who knew how long.
func (w *world) excuseImpostor(replica, source *server) {
	primary := replica.self.follows
	if source == primary || primary.pod == nil {
		return
	}
	// A replica that is slow to hear of a successor matters only once that has died too.
	unforeseen := slices.ContainsFunc([]*server{primary, w.fallen[replica.shard()]}, func(dead *server) bool {
		return dead != nil && (dead.pod.exitedAt == 0 || source.pod.decidedAt <= max(dead.pod.exitedAt, dead.endedAt))
	})
	if unforeseen || replica.troubledAt != 0 && source.pod.decidedAt < replica.troubledAt+recoveryTime {
		safe := w.heldBy(func(s *server) bool { return s.shard() == replica.shard() && s.upstream != replica.upstream })
		w.excuse(w.ledger.owed[replica.shard()].minus(safe), "a new pod took their primary's address")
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
