package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// testimony is a server's last answer to the operator, and the keys that it had then.
type testimony struct {
	reading int
	keys    writes
	info    *snapshot.Info
}

// answers reports whether the operator gets a reply from a server.
func (w *world) answers(s *server) bool {
	return s.running() && s.pod != nil && !s.lockedOut && w.routes(s)
}

// routes reports whether the operator's packets get to a server's host.
func (w *world) routes(s *server) bool {
	return !w.operator.blind && !s.host.unreachable() && s.host.fault != hostHidden
}

// hasTold reports whether a server has answered since the operator last listed the members.
func (w *world) hasTold(s *server) bool { return s.told.reading == w.readings }

// line is one line of CLUSTER NODES.
func (w *world) line(s *server, p *peer) topology.Peer {
	line := topology.Peer{Epoch: p.epoch, Slots: p.slots, Suspected: p.suspected(), Disconnected: w.now < p.redialAt || w.durable && (p.addressLost || p.portLost || p.ip != p.of.ip)}
	if !p.addressLost || p.of.announced.Port != 0 {
		line.Listed = p.of.listed()
	}
	if primary := s.peer(p.follows); primary != nil {
		line.Follows, line.Epoch = p.follows.id(), primary.epoch
	}
	if line.Suspected && p.pingAt != 0 {
		line.Unanswered = (w.now - p.pingAt).Truncate(time.Second)
	}
	return line
}

// view is CLUSTER NODES. Most are the same as the last one, and are not built again.
func (w *world) view(s *server) *topology.View {
	w.operator.linesRead += len(s.peers)
	if w.lastView != nil && w.believes(s, w.lastView) {
		return w.lastView
	}
	w.lastView = &topology.View{Peers: make(map[topology.ID]topology.Peer, len(s.peers))}
	for _, p := range s.peers {
		w.lastView.Peers[p.of.id()] = w.line(s, p)
	}
	for _, h := range s.handshakes {
		w.lastView.Handshakes = append(w.lastView.Handshakes, h.ip)
	}
	return w.lastView
}

func (w *world) believes(s *server, view *topology.View) bool {
	if len(view.Peers) != len(s.peers) || len(view.Handshakes)+len(s.handshakes) > 0 {
		return false
	}
	return !slices.ContainsFunc(s.peers, func(p *peer) bool {
		theirs, known := view.Peers[p.of.id()]
		return !known || !w.line(s, p).Equal(theirs)
	})
}

// account is a server's INFO and CLUSTER INFO.
func (w *world) account(s *server) snapshot.Info {
	info := snapshot.Info{
		ID: s.id(), Version: serverVersion, KnownNodes: len(s.peers) + len(s.handshakes), Epoch: s.head().epoch,
		Announced: s.announced,
		Server: topology.Server{
			Primary: s.isPrimary(), StateOK: s.stateOK, NodeTimeout: s.timeout, Paused: w.paused(s), Loading: s.loading, Sealed: s.sealed, Held: s.held,
			Keys: int64(s.keys.count()), DataBytes: w.bytes(s.keys), UsedMemory: w.bytes(s.keys), MaxMemory: w.maxMemory,
			OtherDatabases: w.otherDatabases, Offset: s.offset, Upstream: s.upstream, LinkUp: s.link == linkUp,
		},
	}
	info.History = topology.History(strconv.Itoa(s.history))
	if s.loading {
		info.Keys = 0
	}
	if info.Libraries = int64(s.libraries); w.evicts {
		info.Policy = "allkeys-lru"
	}
	if (s.link == linkTransferring || s.link == linkLoading) && w.flows(s) {
		info.Copied = int64(w.now - s.dialledAt)
	}
	switch {
	case s.link == linkUp:
		info.Unheard = (w.now - s.fedAt).Truncate(time.Second)
	case s.isPrimary():
	case s.linkLostAt == 0:
		info.Unheard = -time.Second
	default:
		info.Unheard = (w.now - s.linkLostAt).Truncate(time.Second)
	}
	for _, p := range s.peers {
		if p.suspected() {
			info.FailingNodes++
		} else {
			info.SlotsOK += p.slots.Count()
		}
	}
	for _, r := range w.servers {
		// A primary calls a replica online as soon as it has sent the snapshot.
		if r.source == s && r.link >= linkLoading {
			info.Online = append(info.Online, r.ip)
		}
	}
	if w.standalone {
		w.accountForLinks(s, &info)
	}
	return info
}

// jobsOf is CLUSTER GETSLOTMIGRATIONS.
func (w *world) jobsOf(s *server) []topology.Job {
	jobs := make([]topology.Job, 0, len(s.jobs))
	for _, end := range slices.Backward(s.jobs) {
		other := end.source
		if other == s {
			other = end.target
		}
		jobs = append(jobs, topology.Job{Export: end.source == s, Peer: other.id(), State: end.state, Age: w.now - end.changedAt, Message: end.message})
	}
	return jobs
}
