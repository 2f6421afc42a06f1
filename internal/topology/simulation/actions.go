package simulation

import (
	"fmt"
	"slices"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// act carries out an action as the real operator does. It returns a replica whose promotion to wait for.
func (w *world) act(action topology.Action) (heir *server) {
	switch a := action.(type) {
	case topology.Create:
		w.create(a)
	case topology.Start:
		if m := w.member(a.Member); m != nil && m.pod == nil {
			w.addPod(m)
		}
	case topology.Activate:
		if m := w.member(a.Member); m != nil && m.Lifecycle == v1alpha1.LifecycleJoining {
			m.Lifecycle, w.changed = v1alpha1.LifecycleActive, true
		}
	case topology.Retire:
		w.retire(a)
	case topology.Release:
		w.members, w.changed = without(w.members, w.member(a.Member)), true
	case topology.Claim:
		w.claim(a)
	case topology.Meet:
		w.meet(a)
	case topology.Follow:
		w.replicate(a)
	case topology.Failover:
		return w.startFailover(a)
	case topology.Unassign:
		if s := w.command(a.Member); s != nil {
			s.unassign(a.Slots)
		}
	case topology.Forget:
		for _, name := range a.On {
			if s := w.command(name); s != nil && !w.interrupted() {
				w.checkForget(s, a.ID)
				w.forget(s, a.ID)
			}
		}
	case topology.Migrate:
		if source, target := w.command(a.Source), w.operator.answered[a.Target]; source != nil {
			w.checkMigrate(target)
			w.migrate(source, target, a.Slots)
		}
	case topology.CancelMigrations:
		if s := w.command(a.Source); s != nil {
			w.cancelMigrations(s)
		}
	case topology.SetNodeTimeout:
		if s := w.command(a.Member); s != nil {
			s.timeout = a.Timeout
		}
	default:
		panic(fmt.Sprintf("the model lacks the action %T", action))
	}
	return nil
}

// command returns a member's server if it has the ID that was read, and will run a command.
func (w *world) command(name string) *server {
	seen := w.operator.seen
	i := slices.IndexFunc(seen, func(m topology.Member) bool { return m.Name == name })
	if s := w.reach(&seen[i]); s != nil && !s.loading {
		return s
	}
	return nil
}

func (w *world) create(a topology.Create) {
	revision := w.operator.desired.Revision
	if a.Like != "" {
		revision = w.revisionOf(a.Like)
	}
	m := w.addMember(a, revision)
	w.checkCreate(m)
	if !w.interrupted() {
		w.addPod(m)
	}
}

func (w *world) revisionOf(name string) string {
	seen := w.operator.seen
	return seen[slices.IndexFunc(seen, func(m topology.Member) bool { return m.Name == name })].Revision
}

func (w *world) retire(a topology.Retire) {
	m := w.member(a.Member)
	if m == nil {
		// The same plan, or a user, has let it go.
		return
	}
	// One that Valkey has promoted since it was read is left to its hook, and still answers for its keys.
	overtaken := !a.Hurry && m.pod != nil && m.pod.alive() && m.pod.server.promotedAt >= w.operator.readAt && m.pod.server.hasSlots()
	if !m.leaving() && !overtaken {
		w.checkRetire(m, a)
		m.dismissed, m.retired = true, m.pod == nil || !m.pod.terminating()
		w.excuseLostCopies("their other copies ended while one was being retired")
	}
	m.Lifecycle, w.changed = v1alpha1.LifecycleLeaving, w.changed || !m.leaving()
	if s := w.command(a.Member); s != nil && !w.interrupted() {
		s.markedRetired = true
	}
	if w.interrupted() {
		return
	}
	if grace := gracePeriod; m.pod != nil && m.pod.phase != topology.PodGone {
		if a.Hurry {
			grace = hurriedGrace
		}
		w.deletePod(m.pod, grace)
	}
	if w.interrupted() {
		return
	}
	m.Deleted = true
	if s := w.command(a.Member); a.Shutdown && s != nil {
		w.logf("valkey: %s shuts down on command", s)
		w.end(s)
		w.excuseExit(s)
	}
}

func (w *world) claim(a topology.Claim) {
	w.operator.slotsGiven = true
	s := w.command(a.Member)
	if s == nil {
		return
	}
	if a.Epoch != 0 {
		if len(s.peers)+len(s.handshakes) > 1 || s.self.epoch != 0 {
			return
		}
		s.self.epoch, s.currentEpoch = a.Epoch, max(s.currentEpoch, a.Epoch)
	}
	for _, id := range a.Displaces {
		w.forget(s, id)
	}
	s.unassign(a.Frees)
	busy := func(p *peer) bool { return !p.slots.Intersect(a.Slots).Empty() }
	if w.interrupted() || w.command(a.Member) == nil || !s.isPrimary() || slices.ContainsFunc(s.peers, busy) {
		return
	}
	w.checkClaim(s, a)
	s.self.slots = s.self.slots.Union(a.Slots)
	if a.Epoch == 0 && !w.interrupted() && w.command(a.Member) != nil {
		s.bumpEpoch()
	}
}

func (w *world) meet(a topology.Meet) {
	newcomer := w.command(a.Member)
	if newcomer == nil {
		return
	}
	for _, name := range a.From {
		if s := w.command(name); s != nil {
			s.handshakes = append(s.handshakes, handshake{ip: newcomer.ip, until: w.now + s.timeout})
		}
	}
}

// replicate is CLUSTER REPLICATE, which only a primary refuses for having keys.
func (w *world) replicate(a topology.Follow) {
	s := w.command(a.Member)
	if s == nil || s.isPrimary() && (s.hasSlots() || !s.keys.none()) {
		return
	}
	if p := s.peer(w.operator.answered[a.Primary]); p != nil && !p.replica && s.self.follows != p.of {
		w.follow(s, p.of)
	}
}

func (w *world) startFailover(a topology.Failover) *server {
	s := w.command(a.Member)
	if s == nil {
		return nil
	}
	if a.Mode != topology.FailoverPlain {
		w.checkForcedFailover(s)
	}
	s.unassign(a.Frees)
	if !a.Frees.Empty() && w.interrupted() || w.command(a.Member) == nil || !w.failover(s, a.Mode) {
		return nil
	}
	return s
}

// forget is CLUSTER FORGET, which a replica refuses for its own primary.
func (w *world) forget(s *server, id topology.ID) {
	for _, p := range s.peers {
		if p.of.id() == id && p != s.self && p.of != s.self.follows {
			s.forget(p, w.now+banTime)
		}
	}
}
