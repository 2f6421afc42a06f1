package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	banTime = time.Minute
	// redialTime is the longest that a server waits before it dials a peer again.
	redialTime = 500 * time.Millisecond
)

// runBus completes a server's handshakes, pings the peers that are due, and times the silent ones out.
func (w *world) runBus(s *server) {
	if len(s.bans) > 0 {
		s.bans = slices.DeleteFunc(s.bans, func(b ban) bool { return b.until < w.now })
	}
	if len(s.handshakes) > 0 {
		s.handshakes = slices.DeleteFunc(s.handshakes, func(h handshake) bool { return w.shakeHands(s, h) || h.until < w.now })
	}
	for _, p := range s.peers {
		if p == s.self || w.now < p.nextPing || p.addressLost || s.peer(p.of) != p {
			continue
		}
		w.ping(s, p)
		if p.pingAt != 0 && w.now-p.pingAt > s.timeout && !p.failed {
			p.timedOut = true
			w.judge(s, p)
		}
	}
}

// shakeHands meets whoever is at the address, of whichever cluster.
func (w *world) shakeHands(s *server, h handshake) bool {
	other := w.serverAt(h.ip)
	if other == s || !w.hears(other, s) || !w.hears(s, other) || w.chance(w.jitter) {
		return false
	}
	// The second connection displaces the links that two acquainted servers have.
	if ours, theirs := s.peer(other), other.peer(s); ours != nil && theirs != nil && !h.returned {
		ours.redialAt, theirs.redialAt = w.now+w.between(redialTime/5, redialTime), w.now+w.between(redialTime/5, redialTime)
	}
	s.learn(other, w.now).nextPing = w.now + w.about(time.Second)
	if other.peer(s) == nil {
		other.handshakes = append(other.handshakes, handshake{ip: s.ip, until: w.now + other.timeout, returned: true})
	}
	// Only the one who asked learns the other's slots before the next ping.
	if !h.returned {
		w.receive(s, other)
	}
	return true
}

func (w *world) ping(s *server, p *peer) {
	other := p.of
	if other.ended() || other.ip != p.ip {
		other = w.serverAt(p.ip)
	}
	if p.portLost || other == s || !w.hears(other, s) || !w.hears(s, other) {
		if p.pingAt == 0 {
			p.pingAt = w.now
		}
		return
	}
	if other != p.of {
		p.addressLost = true
		w.condemn(s, p)
		return
	}
	p.pingAt, p.timedOut, p.nextPing = 0, false, w.now+w.between(s.timeout/5, s.timeout/2)
	if p.failed && (p.slots.Empty() || w.now-p.failedAt > 2*s.timeout) {
		p.failed = false
	}
	if back := other.peer(s); back != nil && back.pingAt == 0 && !back.suspected() {
		back.nextPing = max(back.nextPing, min(p.nextPing, w.now+other.timeout/2))
	} else if back == nil && w.now-p.knownAt > s.timeout && !other.banned(s) {
		// A server that is never pinged back meets the peer again.
		other.learn(s, w.now)
	}
	w.receive(other, s)
	w.receive(s, other)
}

// broadcast tells every peer of a change. Those who miss it hear with the next ping.
func (w *world) broadcast(s *server) {
	for _, p := range s.peers {
		if p == s.self || p.portLost {
			continue
		}
		if w.hears(p.of, s) && !w.chance(w.jitter) {
			w.receive(p.of, s)
		} else {
			p.nextPing = min(p.nextPing, w.now+w.about(100*time.Millisecond))
		}
	}
}

// receive processes one message. Those from unknown senders are ignored.
func (w *world) receive(s, sender *server) {
	p := s.peer(sender)
	if p == nil {
		return
	}
	if p.ip != sender.ip || p.portLost || p.addressLost && w.durable {
		p.portLost, p.addressLost = false, false
		w.readdress(s, p, sender.ip)
	}
	s.currentEpoch = max(s.currentEpoch, sender.currentEpoch)
	if sender.isPrimary() {
		w.hearPrimary(s, p)
	} else {
		w.hearReplica(s, p)
	}
	w.hearGossip(s, sender)
}

// readdress has a server dial a peer elsewhere, also to replicate it.
func (w *world) readdress(s *server, p *peer, ip netip.Addr) {
	if p.ip, p.nextPing = ip, w.now; s.self.follows == p.of {
		// Valkey closes the link that it has to the old address, and keepLink sees to the rest.
		if s.upstream = ip; s.source != p.of || s.source.ip != ip {
			s.source = nil
		}
	}
}

func (w *world) hearPrimary(s *server, p *peer) {
	sender, promoted := p.of, p.replica
	if sender.self.epoch > p.epoch {
		p.epoch = sender.self.epoch
		if s.electionEpoch != 0 && p.epoch >= s.electionEpoch {
			s.electionEpoch, s.electionAt = 0, 0
		}
	}
	p.replica, p.follows = false, nil
	if promoted || !p.slots.Equal(sender.self.slots) {
		if newer := w.acceptClaim(s, p, sender.self.slots); newer != nil && w.hears(sender, s) {
			w.correct(sender, s, newer)
		}
	}
	if s.isPrimary() && sender.isPrimary() && s.self.epoch == sender.self.epoch && s.name < sender.name {
		s.currentEpoch++
		s.self.epoch = s.currentEpoch
		w.broadcast(s)
	}
}

// correct is the UPDATE message, which tells a server who has the slots that it still claims.
func (w *world) correct(stale, informant *server, newer *peer) {
	if p := stale.peer(newer.of); p != nil && p != stale.self && stale.peer(informant) != nil && p.epoch < newer.epoch {
		w.logf("valkey: %s tells %s that %s has slots %s", informant, stale, newer.of, newer.slots)
		p.replica, p.follows, p.epoch = false, nil, newer.epoch
		w.acceptClaim(stale, p, newer.slots)
	}
}

// acceptClaim gives a peer the slots that it claims, except where the holder's epoch is no lower. It
// returns a holder with a higher one.
func (w *world) acceptClaim(s *server, claimant *peer, claimed topology.Slots) (newer *peer) {
	claimant.disowned = claimant.slots.Minus(claimed)
	gained, head := claimed.Minus(claimant.slots), s.head()
	var ours topology.Slots
	for _, holder := range s.peers {
		taken := holder.slots.Intersect(gained)
		if taken.Empty() {
			continue
		}
		if holder.epoch >= claimant.epoch {
			kept := taken.Minus(holder.disowned)
			taken, gained = taken.Minus(kept), gained.Minus(kept)
			if !kept.Empty() && holder.epoch > claimant.epoch {
				newer = holder
			}
		}
		holder.slots, holder.disowned = holder.slots.Minus(taken), holder.disowned.Minus(taken)
		if holder == head {
			ours = taken
		}
	}
	claimant.slots = claimant.slots.Union(gained)

	outranked := !ours.Empty() || claimed.Empty() && head != claimant && head.epoch < claimant.epoch
	switch {
	case outranked && head.slots.Empty() && s.family == claimant.of.family:
		w.follow(s, claimant.of)
	case !ours.Empty() && s.isPrimary():
		w.dropSlots(s, ours, claimant.of)
	}
	return newer
}

// dropSlots deletes the keys of slots that went to another primary.
func (w *world) dropSlots(s *server, slots topology.Slots, to *server) {
	w.logf("valkey: %s gives up slots %s to %s", s, slots, to)
	dropped := w.ledger.in(slots)
	w.excuseDeposed(s, to, dropped)
	w.ledger.move(dropped, s, to)
	s.keys = s.keys.minus(dropped)
	w.propagate(s)
}

func (w *world) hearReplica(s *server, p *peer) {
	sender := p.of
	primary := s.peer(sender.self.follows)
	if !p.replica && !p.slots.Empty() {
		if primary != nil && primary.of.family == sender.family {
			epoch := sender.head().epoch
			if p.epoch > epoch || primary == s.self {
				return
			}
			primary.replica, primary.follows, primary.epoch = false, nil, max(primary.epoch, epoch)
			primary.slots, primary.disowned = primary.slots.Union(p.slots), primary.disowned.Union(p.disowned)
		}
		p.slots, p.disowned = nil, nil
	}
	p.replica = true
	if primary != nil && p.follows != primary.of {
		p.follows = primary.of
		if s.self.follows == sender && primary != s.self {
			w.follow(s, primary.of)
		}
	}
}

func (w *world) hearGossip(s, sender *server) {
	votes := sender.hasSlots()
	for _, theirs := range sender.peers {
		ours := s.peer(theirs.of)
		// It takes the address of a peer that it has lost from anybody who has not, be that right or wrong.
		if ours != nil && ours != s.self && theirs != sender.self && (ours.timedOut || ours.failed) && !theirs.suspected() && (ours.ip != theirs.ip || ours.portLost != theirs.portLost) {
			ours.portLost = theirs.portLost
			w.readdress(s, ours, theirs.ip)
		}
		switch {
		case theirs.addressLost || ours == s.self || theirs == sender.self:
		case ours == nil:
			mentioned := theirs.timedOut || (theirs.pingAt == 0 || !theirs.slots.Empty()) && w.chance(0.3)
			if mentioned && !s.banned(theirs.of) {
				ours = s.learn(theirs.of, w.now)
				ours.ip, ours.portLost, ours.replica, ours.timedOut, ours.failed = theirs.ip, theirs.portLost, theirs.replica, theirs.timedOut, theirs.failed
			}
		case votes && (theirs.suspected() || len(ours.accusers) > 0):
			ours.accusers = slices.DeleteFunc(ours.accusers, func(a accusation) bool { return a.by == sender })
			if theirs.suspected() {
				ours.accusers = append(ours.accusers, accusation{sender, w.now})
				w.judge(s, ours)
			}
		}
	}
	for _, b := range sender.bans {
		if p := s.peer(b.of); p != nil && p != s.self && s.self.follows != b.of && b.until > w.now {
			s.forget(p, b.until)
		}
	}
}

// judge marks a peer as failed once a majority of the primaries have timed it out.
func (w *world) judge(s *server, p *peer) {
	if !p.timedOut || p.failed {
		return
	}
	votes := 0
	if s.hasSlots() {
		votes++
	}
	for _, a := range p.accusers {
		if w.now-a.at <= 2*s.timeout {
			votes++
		}
	}
	if votes >= s.quorum() {
		w.condemn(s, p)
	}
}

func (w *world) condemn(s *server, accused *peer) {
	for _, p := range s.peers {
		if p != s.self && (!w.hears(p.of, s) || p.of.peer(s) == nil) {
			continue
		}
		if theirs := p.of.peer(accused.of); theirs != nil && theirs != p.of.self && !theirs.failed {
			theirs.failed, theirs.timedOut, theirs.failedAt = true, false, w.now
		}
	}
}
