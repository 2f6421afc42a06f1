package simulation

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// This file models servers without cluster mode, and the Service that leads to their primary.

const (
	// proxyLag is the most that kube-proxy is behind, and hookLinger how long the hook holds a server whose port is closed.
	proxyLag   = time.Second
	hookLinger = 2 * time.Second
	muteTime   = 5 * time.Second
)

// door is how a standalone's server stands with clients.
type door struct {
	// shut is true while its port is closed, and emptied once it has closed every connection too.
	shut, emptied bool
	shutAt        instant
	// hasClients is true from when the Service first leads to it until it closes their connections.
	hasClients bool
	// served is true once its pod has had the primary's label.
	served bool
}

func (c *connection) ReplicaOf(_ context.Context, primary netip.AddrPort) error {
	return c.order("REPLICAOF", func(w *world, s *server) {
		w.follow(s, w.chosen)
		s.upstream, s.learn(w.chosen, w.now).slots = primary.Addr(), topology.AllSlots()
	})
}

func (c *connection) Promote(context.Context) error {
	return c.order("REPLICAOF NO ONE", func(w *world, s *server) {
		if w.stirredAt = w.now; !s.isPrimary() {
			w.logf("valkey: %s is promoted", s)
			s.self.replica, s.self.follows, s.promotedAt = false, nil, w.now
			w.startHistory(s)
		}
	})
}

func (c *connection) Pause(_ context.Context, longest time.Duration) (offset int64, err error) {
	err = c.order("CLIENT PAUSE", func(w *world, s *server) { s.pausedUntil, w.stirredAt, offset = w.now+longest, w.now, s.offset })
	return offset, err
}

func (c *connection) Drain(context.Context) error {
	return c.closing("CONFIG SET port 0", func(w *world, s *server) {
		if !s.shut {
			w.logf("valkey: %s closes its port", s)
		}
		s.shut, s.shutAt, w.stirredAt = true, w.now, w.now
	})
}

// closing is a command after which a connection that fails cannot be opened again.
func (c *connection) closing(name string, run func(*world, *server)) error {
	err := c.order(name, run)
	if err != nil {
		c.Close()
	}
	return err
}

func (c *connection) ShutOut(context.Context) (offset int64, err error) {
	err = c.closing("CLIENT KILL", func(w *world, s *server) {
		w.logf("valkey: %s closes every connection", s)
		if s == w.chosen {
			w.judgeStepDown(s)
		}
		s.shutAt = w.now
		s.shut, s.emptied, s.hasClients, w.stirredAt, offset = true, true, false, w.now, s.offset
	})
	return offset, err
}

func (c *connection) Resume(context.Context) error {
	return c.order("CLIENT UNPAUSE", func(_ *world, s *server) {
		s.shut, s.emptied, s.pausedUntil = false, false, 0
		s.pod.member.dismissed, s.pod.member.retired = false, false
	})
}

func (c *connection) Reopen(ctx context.Context, id topology.ID) error {
	s := c.w.serverAt(c.ip)
	if s == nil || !s.shut || s.id() != id {
		return errNoReply
	}
	back := &connection{process: c.process, ip: c.ip, to: s}
	return back.Resume(ctx)
}

// refuses reports whether a connection to an address is turned down at once: by a pod that has no listener, or by a firewall.
func (w *world) refuses(ip netip.Addr) bool {
	return w.standalone && !w.operator.blind && slices.ContainsFunc(w.pods, func(p *pod) bool {
		rejects := p.host != nil && p.host.fault == hostHidden && w.firewallRejects
		return p.holdsAddress && p.server.ip == ip && (rejects || w.routes(p.server) && (p.server.shut || p.server.ended()))
	})
}

func (w *world) accountForLinks(s *server, info *snapshot.Info) {
	info.View, info.FormerHistory, info.FormerOffset = &topology.View{}, topology.History(strconv.Itoa(s.formerHistory)), s.formerOffset
	for _, r := range w.servers {
		if r.source == s && w.now-r.heardAt >= muteTime {
			info.Mute = append(info.Mute, r.ip)
		}
	}
}

func (w *world) relabel(p *pod, role v1alpha1.NodeRole) {
	p.role = role
	if w.reroute(); role == v1alpha1.RolePrimary && p.server != w.chosen {
		w.judgeAppointment(p.server)
		if w.chosen != nil {
			// One that was retired as the primary answered for its keys until now.
			w.chosen.self.slots = nil
			w.chosen.pod.member.dismissed = w.chosen.pod.member.dismissed || w.chosen.pod.member.leaving()
		}
		w.turn = turn{w.now, w.chosen, p.server}
		w.chosen, p.server.self.slots, p.server.served, w.stirredAt = p.server, topology.AllSlots(), true, w.now
		p.member.dismissed, p.member.retired = false, false
	}
}

// selectPrimaries is kube-proxy's part. The Service has pods that are not ready too.
func (w *world) selectPrimaries() {
	w.selected = those(w.pods, func(p *pod) bool { return p.role == v1alpha1.RolePrimary && p.phase == topology.PodRunning })
}

// connectClients stands for pools, which keep a connection for as long as the server does.
func (w *world) connectClients() {
	for _, p := range w.selected {
		if s := p.server; s.running() && !s.shut && !s.host.unreachable() {
			s.hasClients = true
		}
	}
	var writable *server
	for _, s := range w.servers {
		switch {
		case s.hasClients && !s.isPrimary():
			w.violate(NoReadOnly, "%s is a replica, and has clients of the primary's Service", s)
		case !w.takesWrites(s):
		case writable != nil && !s.pod.member.lostTouch && !writable.pod.member.lostTouch:
			w.violate(OnePrimary, "%s and %s both take writes", writable, s)
		default:
			writable = s
		}
	}
}

// judgeStepDown runs when the primary closes every connection, which is its end for clients and replicas.
func (w *world) judgeStepDown(s *server) {
	m := s.pod.member
	if s.dependable() {
		w.checkSoleCopy(m, s)
	}
	m.dismissed, m.retired = true, !m.pod.terminating()
	w.excuseOvertaken(s)
}

// judgeAppointment runs when the Service is given another primary.
func (w *world) judgeAppointment(heir *server) {
	if former := w.chosen; former != nil && !former.ended() && !former.emptied && !former.held {
		// No replica could have told a primary that only the operator had lost from one that was gone.
		harmed := w.harm.spells[0].until != 0 && w.now-w.harm.spells[0].until < time.Minute
		if former.pod.member.lostTouch = !w.gentle && (harmed || !former.dependable()); !former.pod.member.lostTouch {
			w.violate(NoUsurping, "%s is appointed while %s takes writes", heir, former)
		}
	}
	// It takes no write before its volume has been judged against the others.
	if w.excuseAppointment(heir); w.durable && heir.ended() {
		return
	}
	if lost := w.ledger.owed[0].minus(heir.keys); !lost.none() {
		w.violate(BestHeir, "%s is appointed without %d acknowledged writes", heir, lost.count())
	}
	if blank := heir.keys.none() && !heir.copied && heir.linkLostAt == 0 && !heir.served; blank && w.formed() && w.chosen != nil && !w.chosen.keys.none() && w.cluster.Status.LastDataLoss == nil {
		w.violate(LossIsReported, "the empty %s is appointed as if it were a copy", heir)
	}
}

func (w *world) standaloneFlaw(s *server) string {
	role, readers := v1alpha1.RoleReplica, v1alpha1.RoleReplica
	if s == w.chosen {
		role = v1alpha1.RolePrimary
	}
	if w.spec.replicas == 0 {
		readers = v1alpha1.RolePrimary
	}
	switch service := named(w.services, resources.ReadServiceName(clusterKey.Name)); {
	case s.pod.role != role || s.shut || s.sealed || w.paused(s):
		return fmt.Sprintf("%s has the label %q, or is not open", s, s.pod.role)
	case service == nil || service.Spec.Selector[v1alpha1.LabelRole] != string(readers):
		return "the Service for readers does not select the " + string(readers)
	default:
		return ""
	}
}
