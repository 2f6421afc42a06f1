package simulation

import (
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// dawn is the date of instant 0.
var dawn = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// list reads the ValkeyNodes, their pods and their hosts from the API server.
func (w *world) list() []topology.Member {
	members := make([]topology.Member, len(w.members))
	for i, m := range w.members {
		members[i] = m.Member
		p := m.pod
		if p == nil {
			continue
		}
		seen := topology.Pod{Phase: p.phase, IP: p.ip}
		if p.phase != topology.PodGone {
			seen.Since, seen.Terminating, seen.Hurried, seen.Problem = dawn.Add(p.since), p.terminating(), p.hurried, p.problem
			if h := p.host; h != nil {
				seen.Host, seen.Zone, seen.HostState, seen.Cordoned = h.name, h.zone, h.state, h.cordoned
			}
		}
		members[i].Pod = seen
	}
	return members
}

// answers reports whether the operator gets a reply from a server.
func (w *world) answers(s *server) bool {
	return s.running() && s.pod != nil && !w.operator.blind && !s.host.unreachable() && s.host.fault != hostHidden
}

// reach returns whoever answers at a member's address, if that is the member.
func (w *world) reach(m *topology.Member) *server {
	if m == nil || m.Pod.Phase != topology.PodRunning {
		return nil
	}
	if s := w.serverAt(m.Pod.IP); w.answers(s) && (m.ID == "" || m.ID == s.id()) {
		return s
	}
	return nil
}

// ask fills in what the servers say, one after another while the world moves on.
func (w *world) ask(members []topology.Member) {
	if !w.operator.settled || !w.askBriefly(members) {
		var views []*topology.View
		w.askEach(members, func(s *server) *topology.View {
			if i := slices.IndexFunc(views, func(view *topology.View) bool { return w.believes(s, view) }); i >= 0 {
				w.operator.linesRead += len(s.peers)
				return views[i]
			}
			views = append(views, w.view(s))
			return views[len(views)-1]
		})
	}
	w.markCaughtUp(members)

	silentSince := w.operator.silentSince
	for i := range members {
		m := &members[i]
		if m.Server != nil || m.Pod.Phase < topology.PodRunning {
			delete(silentSince, m.Name)
			continue
		}
		if silentSince[m.Name] == 0 {
			silentSince[m.Name] = w.now
		}
		m.SilentFor, m.Silence = w.now-silentSince[m.Name], "no reply"
	}
}

func (w *world) askEach(members []topology.Member, view func(*server) *topology.View) {
	first := w.dice.IntN(len(members) + 1)
	for i := range members {
		m := &members[(first+i)%len(members)]
		m.Server = nil
		superseded := slices.ContainsFunc(members, func(other topology.Member) bool {
			return other.Pod.IP == m.Pod.IP && other.Pod.Phase == topology.PodRunning && other.Pod.Since.After(m.Pod.Since)
		})
		if s := w.reach(m); s != nil && !superseded && !w.chance(w.operator.timeouts) {
			w.operator.linesRead++
			m.ID, m.Server = s.id(), w.account(s)
			m.Server.View, w.operator.answered[m.Name] = view(s), s
		}
		if w.chance(0.3) {
			w.interleave()
		}
	}
}

// askBriefly reads one view and everybody's summary, and reports whether that view can stand in for all.
func (w *world) askBriefly(members []topology.Member) bool {
	var witness *topology.View
	var summaries []topology.Summary
	w.askEach(members, func(s *server) *topology.View {
		if witness == nil {
			witness = w.view(s)
		}
		summaries = append(summaries, summarize(s))
		return witness
	})
	if witness == nil || len(summaries) < len(members) || !witness.Explains(summaries) {
		return false
	}
	for _, m := range members {
		m.Server.Jobs = nil
	}
	return true
}

func summarize(s *server) topology.Summary {
	return topology.Summary{
		ID: s.id(), Healthy: s.stateOK && !slices.ContainsFunc(s.peers, (*peer).suspected),
		Known: len(s.peers) + len(s.handshakes), Epoch: s.head().epoch, Upstream: s.upstream,
	}
}

// markCaughtUp compares each replica's offset with its primary's, and asks it again if it is behind.
func (w *world) markCaughtUp(members []topology.Member) {
	for i, m := range members {
		if m.Server == nil || !m.Server.LinkUp {
			continue
		}
		for _, primary := range members {
			if primary.Server != nil && primary.Pod.IP == m.Server.Upstream && !primary.Server.Upstream.IsValid() {
				m.Server.CaughtUp = m.Server.Offset >= primary.Server.Offset || w.reaches(&members[i], primary.Server.Offset)
			}
		}
	}
}

// reaches asks a replica again. The operator waits for one that looks starved, so what is on its way arrives.
func (w *world) reaches(replica *topology.Member, offset int64) bool {
	s := w.reach(replica)
	if s == nil || s.link != linkUp {
		return false
	}
	if replica.Server.Unheard = w.now - s.fedAt; replica.Server.Starved() {
		w.stream(s)
		replica.Server.Unheard = w.now - s.fedAt
	}
	return s.offset >= offset
}

// line is one line of CLUSTER NODES.
func (w *world) line(s *server, p *peer) topology.Peer {
	line := topology.Peer{Epoch: p.epoch, Slots: p.slots, Suspected: p.suspected(), Disconnected: w.now < p.redialAt}
	if !p.addressLost {
		line.IP = p.of.ip
	}
	if primary := s.peer(p.follows); primary != nil {
		line.Follows, line.Epoch = p.follows.id(), primary.epoch
	}
	if line.Suspected && p.pingAt != 0 {
		line.Unanswered = (w.now - p.pingAt).Truncate(time.Second)
	}
	return line
}

func (w *world) view(s *server) *topology.View {
	w.operator.linesRead += len(s.peers)
	view := &topology.View{Peers: make(map[topology.ID]topology.Peer, len(s.peers))}
	for _, p := range s.peers {
		view.Peers[p.of.id()] = w.line(s, p)
	}
	for _, h := range s.handshakes {
		view.Handshakes = append(view.Handshakes, h.ip)
	}
	return view
}

// believes reports whether view is the server's, without building that.
func (w *world) believes(s *server, view *topology.View) bool {
	if len(view.Peers) != len(s.peers) || len(view.Handshakes)+len(s.handshakes) > 0 {
		return false
	}
	return !slices.ContainsFunc(s.peers, func(p *peer) bool {
		theirs, known := view.Peers[p.of.id()]
		return !known || !w.line(s, p).Equal(theirs)
	})
}

// account is a server's INFO and its list of migrations.
func (w *world) account(s *server) *topology.Server {
	account := &topology.Server{
		StateOK: s.stateOK, NodeTimeout: s.timeout, Paused: w.paused(s), Loading: s.loading,
		Keys: int64(s.keys.count()), DataBytes: w.bytes(s.keys), UsedMemory: w.bytes(s.keys), MaxMemory: w.maxMemory,
		OtherDatabases: w.otherDatabases, Offset: s.offset, Upstream: s.upstream, LinkUp: s.link == linkUp,
	}
	if s.loading {
		account.Keys = 0
	}
	if s.link == linkUp {
		account.Unheard = w.now - s.fedAt
	}
	for _, r := range w.servers {
		// A primary calls a replica online as soon as it has sent the snapshot.
		if r.source == s && r.link >= linkLoading {
			account.Online = append(account.Online, r.ip)
		}
	}
	for _, end := range slices.Backward(s.jobs) {
		other := end.source
		if other == s {
			other = end.target
		}
		account.Jobs = append(account.Jobs, topology.Job{
			Export: end.source == s, Peer: other.id(), State: end.state, Age: w.now - end.changedAt, Message: end.message,
		})
	}
	return account
}
