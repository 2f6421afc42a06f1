package simulation

import (
	"slices"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// This file lists the losses that no operator can prevent. Any other breaks an invariant, and in a
// gentle run these do too.

func (w *world) excuse(lost writes, why string) {
	if lost = lost.and(w.ledger.allOwed()); w.gentle || lost.none() {
		return
	}
	w.logf("ledger: %d writes are lost, as %s", lost.count(), why)
	w.ledger.excused += lost.count()
	w.ledger.forgive(lost)
}

// dependable is false for a server that was rightly retired, or that someone has declared to be gone.
func (s *server) dependable() bool {
	return s.pod != nil && !s.pod.member.retired && s.pod.phase != topology.PodGone
}

// excuseLostCopies follows a fault that ends a server: the writes that no other one had are gone.
func (w *world) excuseLostCopies(why string) {
	left := w.ledger.owed
	for _, s := range w.servers {
		if s.dependable() {
			left[s.shard()] = left[s.shard()].minus(s.keys)
		}
	}
	for _, lost := range left {
		w.excuse(lost, why)
	}
}

// excuseExit covers a pod that someone else deleted, while faults may have prevented a handover.
func (w *world) excuseExit(s *server) {
	if !s.pod.member.retired {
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
	w.excuse(w.ledger.owed[heir.shard()].minus(heir.keys), "they had not reached the heir")
	// It may not have heard of a migration, and so undo it.
	w.ledger.assign(claimed.and(heir.keys), heir.shard())
}

// excuseDeposed covers a primary that was replaced while it was away, and whose successors have died since.
// Valkey has it delete its keys on their behalf.
func (w *world) excuseDeposed(s, successor *server, dropped writes) {
	if s.pod != nil && successor.ended() && w.recentlyTroubled(s) {
		w.excuse(dropped.and(w.ledger.owed[s.shard()]).minus(w.heldBesides(s)), "their last copy was on a deposed primary")
	}
}

// heldBesides returns the writes on all other servers that are in touch with the cluster.
func (w *world) heldBesides(s *server) (held writes) {
	for _, other := range w.servers {
		if other != s && other.dependable() && !w.recentlyTroubled(other) {
			held = held.or(other.keys)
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
	knownAt := primary.pod.exitedAt
	if knownAt == 0 || source.pod.decidedAt <= knownAt || source.pod.decidedAt < replica.troubledAt+recoveryTime && replica.troubledAt != 0 {
		others := writes{}
		for _, s := range w.servers {
			if s.dependable() && s.shard() == replica.shard() && s.upstream != replica.upstream {
				others = others.or(s.keys)
			}
		}
		w.excuse(w.ledger.owed[replica.shard()].minus(others), "a pod that was already starting took their primary's address")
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
