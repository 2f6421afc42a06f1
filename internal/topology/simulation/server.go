package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// server is one Valkey process.
type server struct {
	number int
	name   string
	ip     netip.Addr
	host   *host
	// pod is nil for a stranger: a server of some other cluster.
	pod *pod

	startedAt, frozenAt, endedAt instant
	frozen                       bool
	// deafUntil delays what it hears on the bus, and stalledUntil what it replicates.
	deafUntil, stalledUntil instant
	// stopBy is when a server that got SIGTERM gives up waiting for its replicas.
	stopBy instant
	// markedRetired lets its pre-stop hook go.
	markedRetired bool
	// lockedOut is true once someone has deleted the operator's user.
	lockedOut bool
	// sealed makes it keep a replica waiting for a full sync.
	sealed bool
	// held keeps it from taking writes and from logging in to a primary.
	held      bool
	announced engine.Announcement
	// reachedAt holds the addresses through which the operator has reached it.
	reachedAt []netip.AddrPort
	// connectedAt holds the seats through which clients may have a connection to it.
	connectedAt []netip.AddrPort

	self *peer
	// peers is its view, itself included. byNumber indexes it.
	peers, byNumber []*peer
	handshakes      []handshake
	bans            []ban
	// family stands for Valkey's shard ID.
	family                 int
	currentEpoch, lastVote uint64
	timeout                time.Duration
	stateOK                bool
	minorityAt             instant

	door
	replication
	candidacy
	// pausedUntil holds writes for the failover of successor.
	pausedUntil instant
	successor   *server
	// jobs are its ends of migrations, oldest first.
	jobs []*jobEnd
	keys writes
	// struckWith are those that it had before a fault, which may also have torn its files.
	struckWith writes

	health
	told testimony
	// evidence is what the operator had been told when it last forced this server to fail over.
	evidence evidence
}

// peer is what one server believes of another.
type peer struct {
	of *server
	// ip is where it dials that server, which may have started again elsewhere.
	ip netip.Addr
	// portLost keeps it from dialling until it has heard from that server.
	portLost bool
	replica  bool
	follows  *server
	epoch    uint64
	slots    topology.Slots
	// disowned are those of its slots that it has stopped claiming. They go to whoever claims them.
	disowned topology.Slots

	timedOut, failed, addressLost       bool
	knownAt, failedAt, pingAt, nextPing instant
	accusers                            []accusation
	// redialAt is when a bus link that was dropped comes back.
	redialAt instant
}

type accusation struct {
	by *server
	at instant
}

type handshake struct {
	ip    netip.Addr
	until instant
	// returned is true for the answer to another server's MEET.
	returned bool
}

type ban struct {
	of    *server
	until instant
}

func (w *world) startServer(name string, on *host, ip netip.Addr, in *pod) *server {
	s := &server{number: w.born, name: name, ip: ip, host: on, pod: in, startedAt: w.now, family: w.born, timeout: topology.NodeTimeout}
	s.stateOK = w.standalone
	w.born++
	w.histories++
	s.history = w.histories
	s.self = s.learn(s, w.now)
	w.servers = append(w.servers, s)
	return s
}

// end stops a process. Its keys are gone, unless it has a volume.
func (w *world) end(s *server) {
	s.endedAt = w.now
	w.servers = without(w.servers, s)
	w.operator.endedInPass = append(w.operator.endedInPass, s)
	if s.pod != nil && s.hasSlots() {
		w.fallen[s.shard()] = s
	}
	if s.pod != nil {
		s.pod.reportAt = w.now + w.about(kubeletDelay)
	}
	for _, other := range w.servers {
		// A closed connection is noticed at once.
		if p := other.peer(s); p != nil && w.connected(other, s) {
			p.nextPing = w.now
		}
	}
}

func (s *server) String() string  { return s.name }
func (s *server) id() topology.ID { return topology.ID(s.name) }
func (s *server) ended() bool     { return s.endedAt != 0 }
func (s *server) running() bool   { return s != nil && !s.ended() && !s.frozen }
func (s *server) isPrimary() bool { return !s.self.replica }
func (s *server) hasSlots() bool  { return !s.self.slots.Empty() }

func (p *peer) suspected() bool { return p.timedOut || p.failed || p.addressLost }

func (s *server) peer(other *server) *peer {
	if other == nil || other.number >= len(s.byNumber) {
		return nil
	}
	return s.byNumber[other.number]
}

// head returns the line in its view that holds its shard's slots: its own or its primary's.
func (s *server) head() *peer {
	if s.isPrimary() {
		return s.self
	}
	return s.peer(s.self.follows)
}

func (s *server) learn(other *server, now instant) *peer {
	if known := s.peer(other); known != nil {
		return known
	}
	for len(s.byNumber) <= other.number {
		s.byNumber = append(s.byNumber, nil)
	}
	p := &peer{of: other, ip: other.ip, knownAt: now}
	s.peers, s.byNumber[other.number] = append(s.peers, p), p
	return p
}

// forget drops a peer, whose slots are then unassigned, and bans it.
func (s *server) forget(p *peer, until instant) {
	s.peers, s.byNumber[p.of.number] = without(s.peers, p), nil
	s.bans = append(s.bans, ban{p.of, until})
	for _, other := range s.peers {
		if other.follows == p.of {
			other.follows = nil
		}
	}
}

// unassign is CLUSTER DELSLOTSRANGE, which takes slots from whoever has them in its view.
func (s *server) unassign(slots topology.Slots) {
	for _, p := range s.peers {
		p.slots, p.disowned = p.slots.Minus(slots), p.disowned.Minus(slots)
	}
}

func (s *server) banned(other *server) bool {
	return slices.ContainsFunc(s.bans, func(b ban) bool { return b.of == other })
}

// quorum is a majority of the primaries with slots that it knows.
func (s *server) quorum() int {
	voters := 0
	for _, p := range s.peers {
		if !p.slots.Empty() {
			voters++
		}
	}
	return voters/2 + 1
}

// bumpEpoch takes a new epoch without anybody's consent, unless it seems to have the highest.
func (s *server) bumpEpoch() {
	highest := s.currentEpoch
	for _, p := range s.peers {
		highest = max(highest, p.epoch)
	}
	if s.self.epoch == 0 || s.self.epoch != highest {
		s.currentEpoch++
		s.self.epoch = s.currentEpoch
	}
}

func (w *world) paused(s *server) bool {
	return w.now < s.pausedUntil || s.stopBy != 0 ||
		slices.ContainsFunc(s.jobs, func(end *jobEnd) bool { return end.running() && end.source == s && end.pausedAt != 0 })
}

func (w *world) serverAt(ip netip.Addr) *server {
	for _, s := range w.servers {
		if s.ip == ip {
			return s
		}
	}
	return nil
}

// connected reports whether packets pass between two servers' hosts.
func (w *world) connected(a, b *server) bool {
	return a.host == b.host && a.host.fault != hostOff || !a.host.cutFromPeers() && !b.host.cutFromPeers()
}

// hears reports whether a message on the bus is processed now.
func (w *world) hears(to, from *server) bool {
	return to.running() && w.now >= to.deafUntil && w.connected(to, from)
}

// updateState sets cluster_state. A primary is slow to turn ok after it starts or was in a minority.
func (w *world) updateState(s *server) {
	if s.isPrimary() && !s.stateOK && w.now-s.startedAt < 2*time.Second {
		return
	}
	served, voters, reachable := 0, 0, 0
	for _, p := range s.peers {
		if p.slots.Empty() {
			continue
		}
		voters++
		if !p.failed {
			served += p.slots.Count()
		}
		if !p.failed && !p.timedOut {
			reachable++
		}
	}
	if reachable <= voters/2 {
		s.stateOK, s.minorityAt = false, w.now
		return
	}
	rejoining := !s.stateOK && s.isPrimary() && s.minorityAt != 0 && w.now-s.minorityAt < s.timeout
	s.stateOK = served == topology.SlotCount && !rejoining
}
