package simulation

import (
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	manualFailoverTime = 5 * time.Second
	// oldestElectable is how long a replica may have been without its primary and still stand unasked.
	oldestElectable = 65 * time.Second
	shutdownTimeout = 10 * time.Second

	// Valkey's own ways to promote a replica.
	byElection topology.FailoverMode = "election"
	byShutdown topology.FailoverMode = "shutdown"
)

// candidacy is a replica's attempt to become the primary.
type candidacy struct {
	// mode is how it was told to, until manualUntil.
	mode        topology.FailoverMode
	manualUntil instant
	// awaited is the offset at which its primary paused, once it has.
	primaryPaused bool
	awaited       int64

	electionAt    instant
	electionEpoch uint64
	asked         []*server
	votes         int
}

// failover is CLUSTER FAILOVER. No mode asks whether the replica has any data.
func (w *world) failover(s *server, mode topology.FailoverMode) bool {
	if s.isPrimary() || mode == topology.FailoverPlain && (s.head().failed || s.head().of.ended()) {
		return false
	}
	s.candidacy = candidacy{mode: mode, manualUntil: w.now + manualFailoverTime}
	if mode == topology.FailoverTakeover {
		s.bumpEpoch()
		if w.promote(s, mode); w.operator.diesAtTakeover {
			w.restartOperator(moment)
		}
	}
	return true
}

func (w *world) runElection(s *server) {
	if s.isPrimary() || s.loading || s.held && s.mode == "" {
		return
	}
	if s.mode != "" && w.now > s.manualUntil {
		s.mode = ""
	}
	head := s.head()
	if head.slots.Empty() || s.mode == "" && !head.failed || s.mode == topology.FailoverPlain && !w.hasConsent(s) {
		return
	}
	if s.mode == "" && s.link != linkUp && (s.linkLostAt == 0 || w.now-s.linkLostAt > oldestElectable) {
		return
	}
	if s.electionAt == 0 || w.now-s.electionAt > 4*s.timeout {
		s.electionAt, s.electionEpoch = w.now, 0
		if s.mode == "" {
			s.electionAt += w.between(500*time.Millisecond, time.Second) + time.Duration(s.rank())*time.Second
		}
	}
	if w.now < s.electionAt || w.now-s.electionAt > 2*s.timeout {
		return
	}
	if s.electionEpoch == 0 {
		s.currentEpoch++
		s.electionEpoch, s.asked, s.votes = s.currentEpoch, nil, 0
	}
	w.canvass(s)
}

// hasConsent has the primary pause its writes, and reports whether the replica has reached its offset.
func (w *world) hasConsent(s *server) bool {
	// The request is sent once, so a server that starts on the primary's volume later never gets it.
	askedAt := s.manualUntil - manualFailoverTime
	if primary := s.self.follows; !s.primaryPaused && primary.startedAt <= askedAt && w.hears(primary, s) && w.hears(s, primary) {
		if p := primary.peer(s); p == nil || p.follows != primary {
			s.mode = ""
			return false
		}
		primary.pausedUntil, primary.successor = w.now+manualFailoverTime, s
		s.primaryPaused, s.awaited = true, primary.offset
	}
	return s.primaryPaused && s.offset == s.awaited
}

// rank counts the siblings that are further ahead.
func (s *server) rank() int {
	rank := 0
	for _, p := range s.peers {
		if p.follows == s.self.follows && p.of.offset > s.offset {
			rank++
		}
	}
	return rank
}

func (w *world) canvass(s *server) {
	for _, p := range s.peers {
		if p == s.self || slices.Contains(s.asked, p.of) || !w.hears(p.of, s) || !w.hears(s, p.of) || w.chance(w.jitter) {
			continue
		}
		s.asked = append(s.asked, p.of)
		if w.now >= p.redialAt && p.of.vote(s) && w.now >= p.of.peer(s).redialAt && !p.slots.Empty() {
			s.votes++
		}
	}
	if s.votes >= s.quorum() {
		s.self.epoch = max(s.self.epoch, s.electionEpoch)
		if s.mode == "" {
			s.mode = byElection
		}
		w.promote(s, s.mode)
	}
}

func (s *server) vote(candidate *server) bool {
	p := s.peer(candidate)
	if p == nil {
		return false
	}
	s.currentEpoch = max(s.currentEpoch, candidate.electionEpoch)
	primary := s.peer(p.follows)
	if !s.hasSlots() || candidate.electionEpoch < s.currentEpoch || s.lastVote == s.currentEpoch ||
		primary == nil || !primary.failed && candidate.mode == "" {
		return false
	}
	claim := candidate.head()
	for _, holder := range s.peers {
		if holder.epoch > claim.epoch && !holder.slots.Minus(holder.disowned).Intersect(claim.slots).Empty() {
			return false
		}
	}
	s.lastVote = s.currentEpoch
	return true
}

// promote makes a replica the primary of all that it thinks its primary had.
func (w *world) promote(s *server, mode topology.FailoverMode) {
	old := s.head()
	w.logf("valkey: %s succeeds %s (%s) with epoch %d", s, old.of, mode, s.self.epoch)
	w.turn = turn{w.now, old.of, s}
	s.self.replica, s.self.follows, s.self.slots = false, nil, old.slots
	old.slots, old.disowned = nil, nil
	s.candidacy, s.promotedAt, s.unsyncable = candidacy{}, w.now, false
	s.pod.member.dismissed, s.pod.member.retired = false, false
	w.startHistory(s)
	w.reconcileKeys(s, mode)
	w.excusePromotion(s, mode)
	w.updateState(s)
	w.broadcast(s)
}

// reconcileKeys has a new primary delete the keys of others' slots, and claim the unassigned slots of the rest.
func (w *world) reconcileKeys(s *server, mode topology.FailoverMode) {
	var strays writes
	for number, slot := range w.ledger.slots {
		switch {
		case !s.keys.has(number) || holds(s.self.slots, slot):
		case slices.ContainsFunc(s.peers, func(p *peer) bool { return holds(p.slots, slot) }):
			strays.add(number)
		default:
			s.self.slots = s.self.slots.Union(topology.Slots{{First: slot, Last: slot}})
		}
	}
	s.keys = s.keys.minus(strays)
	if !strays.none() {
		s.offset++
		w.excuseStrays(s, strays, mode)
	}
}

// shutDown is one step of a server that got SIGTERM. It waits for its replicas, asks one to take over
// by force, and exits without waiting for the outcome.
func (w *world) shutDown(s *server) {
	if s.stopBy == 0 {
		s.stopBy = w.now + shutdownTimeout
	}
	replicas := those(w.servers, func(r *server) bool { return r.source == s && r.link == linkUp })
	current := those(replicas, func(r *server) bool { return r.offset == s.offset })
	if s.isPrimary() && len(current) < len(replicas) && w.now < s.stopBy {
		return
	}
	if s.hasSlots() && !w.standalone && len(current) > 0 && current[0].running() {
		w.failover(current[0], byShutdown)
	}
	w.logf("valkey: %s shuts down", s)
	w.end(s)
	w.excuseExit(s)
}
