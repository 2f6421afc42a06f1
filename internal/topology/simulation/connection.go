package simulation

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

var (
	errNoReply = errors.New("no reply")
	errRefused = errors.New("the server refuses")
)

// connection is a valkey.Server: one TCP connection, which is dialled again after a failure. A method that
// the model lacks panics.
type connection struct {
	valkey.Server
	*process
	ip netip.Addr
	// dialled leads to ip through kube-proxy, if it is a seat.
	dialled netip.AddrPort
	to      *server
}

// reach returns nil if there is no reply. Another cluster's server has another password.
func (c *connection) reach() *server {
	if c.to == nil {
		if c.to = c.w.serverAt(c.ip); c.to != nil && c.to.shut {
			c.to = nil
		}
	}
	if c.dead() || !c.w.answers(c.to) {
		c.to = nil
	}
	return c.to
}

func (w *world) silenceAt(ip netip.Addr) topology.Silence {
	switch s := w.serverAt(ip); {
	case w.refuses(ip):
		return topology.Silence{Cause: topology.CauseNetwork, Words: "connection refused", Refused: true}
	case s == nil || !w.routes(s):
		return topology.Silence{Cause: topology.CauseNetwork, Words: "no connection"}
	case s.frozen:
		return topology.Silence{Cause: topology.CauseMute, Words: "no reply"}
	case s.pod == nil || s.lockedOut:
		return topology.Silence{Cause: topology.CauseLockedOut, Words: "WRONGPASS"}
	default:
		return topology.Silence{Words: "timed out"}
	}
}

func (c *connection) Close() { c.to = nil }

// Unlock is refused, as by a cluster that has users.
func (c *connection) Unlock(context.Context, topology.ID) error { return errRefused }

// Settings differ from what the server started with only by a wrong password.
func (c *connection) Settings(context.Context, []string) (map[string]string, error) {
	s := c.reach()
	if s == nil {
		return nil, errNoReply
	}
	passwords, _ := resources.PasswordsIn(c.w.secrets[0])
	if s.wrongPassword {
		passwords.Replication = "wrong"
	}
	return engine.GuardedSettings(s.pod.member.stored.Spec.ValkeySettings, passwords.Replication), nil
}

func (c *connection) ApplySettings(_ context.Context, settings map[string]string) error {
	if _, announces := settings[engine.AnnouncementSettings[0]]; announces {
		return c.order("CONFIG SET cluster-announce-client-port", func(w *world, s *server) {
			s.announced = engine.ParseAnnouncement(settings)
			if s.pod.member.lifecycle == v1alpha1.LifecycleActive {
				w.checkSeat(s)
			}
		})
	}
	if delay, unseals := settings[engine.SealSetting]; unseals {
		return c.order("CONFIG SET "+engine.SealSetting, func(_ *world, s *server) {
			s.sealed, s.held = delay == engine.SealValue, s.held && settings[engine.HoldSetting] == ""
		})
	}
	return c.order("CONFIG SET primaryauth", func(_ *world, s *server) { s.wrongPassword = false })
}

func (c *connection) Functions(context.Context) (string, error) {
	if c.reach() == nil {
		return "", errNoReply
	}
	return strings.Repeat("f", c.to.libraries), nil
}

func (c *connection) RestoreFunctions(_ context.Context, dump string) error {
	return c.order("FUNCTION RESTORE", func(_ *world, s *server) { s.libraries = len(dump) })
}

// Evict drops the oldest keys, which the ledger then does not ask for.
func (c *connection) Evict(_ context.Context, bytes int64) error {
	return c.command("an eviction", func(w *world, s *server) bool {
		for number := 0; w.evicts && w.bytes(s.keys) > bytes; number++ {
			var oldest writes
			oldest.add(number)
			w.ledger.forgive(oldest.and(s.keys))
			s.keys = s.keys.minus(oldest)
		}
		w.propagate(s)
		return w.evicts
	})
}

func (c *connection) Status(_ context.Context, depth valkey.Depth) (*snapshot.Info, error) {
	w := c.w
	if w.chance(0.3) {
		w.interleave()
	}
	s := c.reach()
	if s == nil || w.chance(w.operator.timeouts) {
		return nil, w.silenceAt(c.ip)
	}
	info := new(w.account(s))
	if w.operator.linesRead++; depth == valkey.Full && !w.standalone {
		info.View, info.Jobs = w.view(s), w.jobsOf(s)
		if s.isPrimary() && info.SlotsOK < topology.SlotCount && info.Keys > 0 {
			info.Unowned = w.ledger.slotsOf(s.keys).Intersect(info.View.Unassigned())
		}
	}
	s.told = testimony{reading: w.readings, keys: s.keys, info: info}
	return info, nil
}

// Replication is asked of a replica that is behind, for long enough that what is on its way arrives.
func (c *connection) Replication(context.Context) (snapshot.Info, error) {
	s := c.reach()
	if s == nil {
		return snapshot.Info{}, errNoReply
	}
	if s.link == linkUp {
		c.w.stream(s)
	}
	return c.w.account(s), nil
}

func (c *connection) Expect(_ context.Context, id topology.ID) error {
	if s := c.reach(); s == nil || s.id() != id {
		return errNoReply
	}
	if c.dialled.Addr() != c.ip {
		c.to.reachedAt = append(c.to.reachedAt, c.dialled)
	}
	return nil
}

// command sends one that changes something. run reports whether the server accepts it.
func (c *connection) command(name string, run func(*world, *server) bool) error {
	w := c.w
	if w.operator.silencedAt != 0 {
		w.violate(StaysQuiet, "the operator wants to send %s", name)
	}
	err := errNoReply
	if !c.interrupted() && c.reach() != nil {
		if err = errRefused; !c.to.loading && run(w, c.to) {
			err = nil
		}
	}
	if err != nil && w.tracing && !c.dead() {
		w.logf("valkey: %s to %s fails: %v", name, c.ip, err)
	}
	if err == nil && c.replyLost() {
		return errNoReply
	}
	return err
}

// order is a command that no server refuses.
func (c *connection) order(name string, run func(*world, *server)) error {
	return c.command(name, func(w *world, s *server) bool {
		run(w, s)
		return true
	})
}

func (c *connection) SetEpoch(_ context.Context, epoch uint64) error {
	return c.command("SET-CONFIG-EPOCH", func(_ *world, s *server) bool {
		if len(s.peers)+len(s.handshakes) > 1 || s.self.epoch != 0 {
			return false
		}
		s.self.epoch, s.currentEpoch = epoch, max(s.currentEpoch, epoch)
		return true
	})
}

func (c *connection) BumpEpoch(context.Context) error {
	return c.order("BUMPEPOCH", func(_ *world, s *server) { s.bumpEpoch() })
}

func (c *connection) AddSlots(_ context.Context, slots topology.Slots) error {
	return c.command("ADDSLOTSRANGE", func(w *world, s *server) bool {
		if !s.isPrimary() || slices.ContainsFunc(s.peers, func(p *peer) bool { return !p.slots.Intersect(slots).Empty() }) {
			return false
		}
		w.checkClaim(s, slots)
		s.self.slots, w.stirredAt = s.self.slots.Union(slots), w.now
		return true
	})
}

func (c *connection) DeleteSlots(_ context.Context, slots topology.Slots) error {
	if slots.Empty() {
		return nil
	}
	return c.order("DELSLOTSRANGE", func(_ *world, s *server) { s.unassign(slots) })
}

func (c *connection) Meet(_ context.Context, address netip.AddrPort, _ int) error {
	return c.order("MEET", func(w *world, s *server) {
		s.handshakes = append(s.handshakes, handshake{ip: address.Addr(), until: w.now + s.timeout})
	})
}

func (s *server) peerByID(id topology.ID) *peer {
	if i := slices.IndexFunc(s.peers, func(p *peer) bool { return p.of.id() == id }); i >= 0 {
		return s.peers[i]
	}
	return nil
}

// Replicate is refused for having keys only by a primary.
func (c *connection) Replicate(_ context.Context, primary topology.ID) error {
	return c.command("REPLICATE", func(w *world, s *server) bool {
		p := s.peerByID(primary)
		if p == nil || p.replica || s.isPrimary() && (s.hasSlots() || !s.keys.none()) {
			return false
		}
		if w.stirredAt = w.now; s.self.follows != p.of {
			w.follow(s, p.of)
		}
		return true
	})
}

// Forget is refused by a replica for its own primary.
func (c *connection) Forget(_ context.Context, id topology.ID) error {
	return c.command("FORGET", func(w *world, s *server) bool {
		p := s.peerByID(id)
		if p == s.self || p != nil && p.of == s.self.follows {
			return false
		}
		if p != nil {
			w.checkForget(s, id)
			s.forget(p, w.now+banTime)
		}
		return true
	})
}

func (c *connection) Failover(_ context.Context, mode topology.FailoverMode) error {
	return c.command("FAILOVER", func(w *world, s *server) bool {
		if w.stirredAt = w.now; mode != topology.FailoverPlain {
			w.checkForcedFailover(s)
			s.evidence = w.evidence(s.shard())
		} else {
			s.bumpEpoch()
		}
		return w.failover(s, mode)
	})
}

func (c *connection) Migrate(_ context.Context, slots topology.Slots, target topology.ID) error {
	return c.command("MIGRATESLOTS", func(w *world, s *server) bool {
		p := s.peerByID(target)
		if p != nil {
			w.checkMigrate(p.of)
			w.checkSeated(p.of)
		}
		return p != nil && w.migrate(s, p.of, slots)
	})
}

func (c *connection) CancelMigrations(context.Context) error {
	return c.order("CANCELSLOTMIGRATIONS", (*world).cancelMigrations)
}

func (c *connection) SetNodeTimeout(_ context.Context, timeout time.Duration) error {
	return c.order("CONFIG SET cluster-node-timeout", func(_ *world, s *server) { s.timeout = timeout })
}

func (c *connection) MarkRetired(ctx context.Context) error {
	if c.w.standalone {
		defer c.Close()
		_, err := c.ShutOut(ctx)
		return err
	}
	return c.order("CONFIG SET cluster-announce-human-nodename", func(_ *world, s *server) { s.markedRetired = true })
}

func (c *connection) Shutdown(context.Context) error {
	return c.order("SHUTDOWN", func(w *world, s *server) {
		w.logf("valkey: %s shuts down on command", s)
		w.end(s)
		w.excuseExit(s)
	})
}

// Users takes every server to have the current ACL file, which lets anybody in.
func (c *connection) Users(context.Context) (valkey.Users, error) {
	if c.reach() == nil {
		return valkey.Users{}, fmt.Errorf("ACL GETUSER: %w", errNoReply)
	}
	if c.w.aclRevision == "" {
		c.w.aclRevision = engine.ACLRevision(named(c.w.configMaps, resources.ACLConfigMapName(clusterKey.Name)).Data[engine.ACLKey])
	}
	return valkey.Users{Revision: c.w.aclRevision, Default: live.DefaultUser{On: true, NoPassword: true}}, nil
}

func (c *connection) ReloadUsers(ctx context.Context) (valkey.Users, error) { return c.Users(ctx) }
