package simulation

import (
	"net/netip"
	"time"
)

const (
	// replicationTimeout is how long a link that carries nothing is still reported as up.
	replicationTimeout = time.Minute
	replicationPing    = 10 * time.Second
	bytesPerSecond     = 64 << 20
)

type linkState int

const (
	linkDown linkState = iota
	linkTransferring
	linkLoading
	linkUp
)

// replication is a server's place in a stream of writes.
type replication struct {
	// history names the stream. A promoted replica also continues formerHistory up to formerOffset.
	history, formerHistory int
	offset, formerOffset   int64
	// counting is false until the first replica connects. Till then the offset stays 0.
	counting bool
	pingedAt instant

	// upstream is the address that it dials, and source whoever answered there.
	upstream netip.Addr
	source   *server
	link     linkState
	// linkLostAt is 0 if it has never been linked in this shard.
	linkLostAt, heardAt, stepAt instant
	// fedAt is when its offset last advanced.
	fedAt     instant
	snapshot  dump
	loading   bool
	dialledAt instant
	// wrongPassword is a primaryauth that someone has changed, and unsyncable a fault that nothing on the server mends.
	wrongPassword, unsyncable bool
	libraries                 int
	// copied is true if its keys are a complete, if old, copy of its shard's.
	copied bool
}

type dump struct {
	keys    writes
	history int
	offset  int64
}

// follow makes a server a replica, on command or because it has learned of a failover.
func (w *world) follow(s, primary *server) {
	w.logf("valkey: %s follows %s", s, primary)
	if s.link == linkUp || s.isPrimary() {
		s.linkLostAt = w.now
	}
	if s.family != primary.family {
		s.family, s.linkLostAt, s.copied, s.offset = primary.family, 0, false, 0
	} else if s.isPrimary() {
		s.copied = true
	}
	if s.self.follows != primary {
		s.followedAt = w.now
	}
	s.self.replica, s.self.follows = true, primary
	s.candidacy, s.pausedUntil = candidacy{}, 0
	s.upstream, s.source = primary.ip, nil
	if !s.loading {
		s.link, s.stepAt = linkDown, w.now
	}
	for _, p := range s.peers {
		p.nextPing = min(p.nextPing, w.now)
	}
}

func (w *world) startHistory(s *server) {
	w.histories++
	s.formerHistory, s.formerOffset, s.history = s.history, s.offset, w.histories
	s.upstream, s.source, s.link, s.counting = netip.Addr{}, nil, linkDown, true
}

// propagate counts one write. Most replicas have it before anything else happens.
func (w *world) propagate(s *server) {
	if s.counting {
		s.offset++
	}
	for _, r := range w.servers {
		if r.source == s && r.link == linkUp && !w.chance(w.jitter) {
			w.stream(r)
		}
	}
}

func (w *world) flows(s *server) bool {
	return s.running() && s.source.running() && w.connected(s, s.source)
}

func (w *world) stream(s *server) {
	if w.flows(s) && w.now >= s.stalledUntil && s.history == s.source.history {
		if s.offset != s.source.offset {
			s.fedAt = w.now
		}
		s.keys, s.offset, s.libraries = s.source.keys, s.source.offset, s.source.libraries
	}
}

func (w *world) runReplication(s *server) {
	switch {
	case s.isPrimary():
		if idle := w.now - s.pingedAt; s.counting && (idle > replicationPing && !w.paused(s) || w.standalone && idle >= time.Second) {
			s.pingedAt = w.now
			w.propagate(s)
		}
	case s.link == linkLoading:
		if w.now >= s.stepAt {
			s.link, s.loading, s.heardAt, s.fedAt = linkUp, false, w.now, w.now
			w.keepLink(s)
		}
	case s.link == linkDown:
		if w.now >= s.stepAt {
			s.stepAt = w.now + time.Second
			w.dial(s)
		}
	case !w.keepLink(s):
	case s.link == linkUp:
		w.stream(s)
	case w.now >= s.stepAt && w.now >= s.stalledUntil && w.flows(s):
		s.keys, s.history, s.offset = s.snapshot.keys, s.snapshot.history, s.snapshot.offset
		s.link, s.loading, s.stepAt = linkLoading, true, w.now+w.transferTime(s.keys)/4
		s.copied, s.formerHistory = s.source.family == s.family, 0
	}
}

// keepLink drops a link that was closed or has timed out, and reports whether it is left.
func (w *world) keepLink(s *server) bool {
	closed := s.source == nil || w.connected(s, s.source) && (s.source.ended() || s.source.emptied || s.link == linkUp && s.source.history != s.history)
	if !closed && w.flows(s) {
		s.heardAt = w.now
	}
	if !closed && w.now-s.heardAt < replicationTimeout {
		return true
	}
	if s.link == linkUp {
		s.linkLostAt = w.now
	}
	s.link, s.source, s.stepAt = linkDown, nil, w.now
	return false
}

// dial syncs from whoever has the address and the cluster's password. Its ID is never checked.
func (w *world) dial(s *server) {
	source := w.serverAt(s.upstream)
	if s.held || s.wrongPassword || s.unsyncable || !source.running() || source.shut || source == s || source.pod == nil || !w.connected(s, source) || !source.isPrimary() && source.link != linkUp {
		return
	}
	s.source, s.heardAt, s.fedAt, s.dialledAt = source, w.now, w.now, w.now
	if !source.counting && source.isPrimary() {
		// Valkey takes a new replication ID with its first backlog. A replica has had one since its sync.
		w.histories++
		source.history = w.histories
		source.counting, source.pingedAt = true, w.now+w.about(replicationPing/2)-replicationPing
	}
	if s.history == source.history && s.offset <= source.offset || s.history == source.formerHistory && s.offset <= source.formerOffset {
		s.history, s.link, s.copied = source.history, linkUp, s.copied || source.family == s.family
		return
	}
	if source.sealed {
		s.source = nil // the real one waits; dialling again comes to the same
		return
	}
	w.logf("valkey: %s starts a full sync from %s", s, source)
	if !w.standalone {
		w.excuseImpostor(s, source)
	}
	s.link, s.stepAt = linkTransferring, w.now+w.transferTime(source.keys)
	s.snapshot = dump{source.keys, source.history, source.offset}
	if w.flushFirst {
		w.histories++
		s.keys, s.copied, s.history = writes{}, false, w.histories
	}
}

func (w *world) transferTime(keys writes) time.Duration { return w.about(w.usualTransfer(keys)) }

func (w *world) usualTransfer(keys writes) time.Duration {
	return 300*time.Millisecond + time.Duration(w.bytes(keys)*1000/bytesPerSecond)*time.Millisecond
}

// longestSync bounds the transfer and the loading of a full sync that nothing disturbs.
func (w *world) longestSync(keys writes) time.Duration { return 5 * w.usualTransfer(keys) }

func (w *world) bytes(keys writes) int64 { return int64(keys.count()) * w.keyBytes }
