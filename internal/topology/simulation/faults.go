package simulation

import (
	"fmt"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

func (w *world) kill(s *server, why string) {
	w.logf("fault: %s dies: %s", s, why)
	w.end(s)
	w.stirredAt = w.now
	w.strike(s, "every copy was killed")
}

func (w *world) killShard(shard int, why string) {
	for _, s := range w.servers {
		if s.pod != nil && s.shard() == shard {
			w.kill(s, why)
		}
	}
}

func (w *world) freeze(s *server) {
	w.logf("fault: %s freezes", s)
	s.frozen, s.frozenAt, s.troubledAt = true, w.now, w.now
}

func (w *world) thaw(s *server) {
	if s.frozen && !s.ended() {
		w.logf("fault: %s thaws", s)
		s.frozen = false
	}
}

// cutLink closes a replica's link, as CLIENT KILL does.
func (w *world) cutLink(s *server) {
	if !s.isPrimary() && s.link != linkLoading {
		s.source = nil
		w.keepLink(s)
		s.idleAt = w.now
		// The operator may see this before the next tick does.
		w.harm.note(s.shard(), w.now)
	}
}

func (w *world) spoilPassword(s *server) {
	w.logf("user: sets a wrong primaryauth on %s", s)
	s.wrongPassword, w.harm.accidentAt = true, w.now
	w.cutLink(s)
}

func (w *world) spoilSync(s *server) {
	if !s.isPrimary() {
		w.logf("fault: %s can never sync again", s)
		s.unsyncable, w.harm.accidentAt = true, w.now
		w.cutLink(s)
	}
}

func (w *world) breakHost(h *host, fault hostFault) {
	w.logf("fault: host %s is %s", h, hostFaultNames[fault])
	h.fault = fault
	for _, s := range w.servers {
		if s.host == h && fault == hostOff {
			w.kill(s, "its host is off")
		}
	}
}

// fence is someone's true word that a host is off.
func (w *world) fence(h *host) {
	if h.fault == hostOff && h.fencedAt == 0 {
		h.fencedAt = w.now
	}
}

// fenceAlive is the same word about a host whose servers still run.
func (w *world) fenceAlive(h *host) {
	h.fencedAt = w.now
	for _, s := range w.servers {
		if s.host == h {
			s.pod.member.dismissed = true
			w.strike(s, "their host was declared to be off")
		}
	}
}

func (w *world) mendHost(h *host) {
	if h.fault != hostSound {
		w.logf("fault: host %s is sound again", h)
		h.fault, h.fencedAt = hostSound, 0
	}
}

func (w *world) cordon(h *host, cordoned, draining bool) {
	w.logf("user: host %s: cordoned %t, draining %t", h, cordoned, draining)
	h.cordoned, h.draining, w.changed = cordoned, draining, true
}

func (w *world) edit(changed spec) {
	if w.standalone {
		changed.shards = 1
	}
	w.logf("user: %d shards, %d replicas, revision %s", changed.shards, changed.replicas, changed.revision)
	if changed.stable != w.spec.stable {
		w.logf("user: stable addresses %t", changed.stable)
	}
	w.spec, w.changed, w.disturbedAt = changed, true, w.now
}

func (w *world) askForRestart() {
	w.logf("user: asks for a restart")
	w.requests.restart, w.changed, w.disturbedAt = w.now.String(), true, w.now
}

func (w *world) askForHandOver(s *server) {
	w.logf("user: asks %s to hand over", s)
	w.requests.handOver, w.changed, w.disturbedAt = s.name, true, w.now
}

// stripNode removes a ValkeyNode with its finalizer and its pod, so that only the servers remember it.
func (w *world) stripNode(s *server) {
	w.logf("user: removes the ValkeyNode %s by force", s)
	w.members = without(w.members, s.pod.member)
	w.forceDelete(s.pod)
}

// addStranger starts another cluster's server, on a freed address if there is one.
func (w *world) addStranger() *server {
	s := w.startServer(fmt.Sprintf("stranger-%d", w.born), &host{name: "elsewhere"}, w.takeAddress(), nil)
	w.logf("fault: %s starts at %s", s, s.ip)
	return s
}

// merge is a MEET, by someone else, between a member and a stranger.
func (w *world) merge(s, stranger *server) {
	w.logf("fault: %s meets %s", s, stranger)
	s.handshakes = append(s.handshakes, handshake{ip: stranger.ip, until: w.now + topology.NodeTimeout})
}

func (w *world) stopStrangers() {
	for _, s := range w.servers {
		if s.pod == nil {
			w.logf("fault: %s stops", s)
			w.end(s)
		}
	}
}

// lasting ends a fault after a while: mostly before anybody gives up on its victim, and sometimes after.
func (w *world) lasting(end func()) {
	limits := []time.Duration{2 * time.Second, 10 * time.Second, 10 * time.Second, 40 * time.Second, 100 * time.Second}
	w.after(w.between(moment, pick(w, limits)), end)
}
