package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// Invariant names a promise of the operator.
type Invariant string

// The invariants. They are judged by what is true in the model, never by what the operator concluded.
const (
	NoLoss            Invariant = "no last copy is removed or overwritten"
	NoUsurping        Invariant = "no failover is forced on a primary that clients reach"
	BestHeir          Invariant = "a forced failover goes to the best copy"
	EnoughCopies      Invariant = "no shard is below its replica count by our doing"
	VotesPossible     Invariant = "no voter forgets a primary whose replica has yet to succeed it"
	NoCrash           Invariant = "no import ends on a paused server"
	LossIsReported    Invariant = "lost slots are reported as lost"
	NoRunaway         Invariant = "pods are not made without bound"
	NoChurn           Invariant = "no healthy pod is dropped before it has joined"
	OneServerASeat    Invariant = "no seat leads to two servers"
	SeatsAreReachable Invariant = "no client is sent to a member before its seat is reachable"
	NoEmptyLayout     Invariant = "no seat leads to a server that knows no slot"
	OnePrimary        Invariant = "no two servers take writes but for a fault"
	NoReadOnly        Invariant = "no client of the primary is left on a replica"
	Converges         Invariant = "the cluster reaches its spec once faults stop"
	StaysQuiet        Invariant = "a settled cluster is left alone"
)

// recoveryTime is how long after a fault a server's peers may still hold it against it.
const recoveryTime = 3 * topology.NodeTimeout

// Violation is a broken invariant.
type Violation struct {
	Invariant Invariant
	Detail    string
}

func (v *Violation) Error() string { return fmt.Sprintf("broke %q: %s", v.Invariant, v.Detail) }

func (w *world) violate(invariant Invariant, format string, args ...any) {
	if w.violation == nil {
		w.violation = &Violation{invariant, fmt.Sprintf(format, args...)}
	}
}

// health is a server's recent past. An action is judged by the time at which it was planned, since a
// fault that strikes later is nobody's mistake.
type health struct {
	// troubledAt is when a fault last kept it from clients or peers.
	troubledAt instant
	// copyAt is when it last was a primary with slots or a replica that was linked within its shard, and idleAt when it was not.
	copyAt, idleAt instant
	// refusingAt is when it last would not take a write.
	refusingAt             instant
	promotedAt, followedAt instant
	// struckAt is when a fault took it away.
	struckAt instant
	// misled is true once it has copied a pod that nobody could have kept from its primary's address.
	misled bool
}

// checkCopies runs after every step.
func (w *world) checkCopies() {
	missing := w.ledger.owed
	for shard, kept := range w.onVolumes() {
		missing[shard] = missing[shard].minus(kept)
	}
	for _, s := range w.servers {
		if s.pod == nil {
			continue
		}
		missing[s.shard()] = missing[s.shard()].minus(s.keys)
		if s.frozen || s.host.cutFromPeers() {
			s.troubledAt = w.now
		}
		ownShard := s.source != nil && s.source.pod != nil && s.source.shard() == s.shard()
		if (s.hasSlots() || s.link == linkUp && ownShard) && !s.pod.terminating() && !s.pod.member.leaving() {
			s.copyAt = w.now
		} else {
			s.idleAt = w.now
		}
		if !w.takesWrites(s) {
			s.refusingAt = w.now
		}
	}
	for shard := range missing {
		if missing[shard].none() {
			continue
		}
		if w.undoImports(shard, nil); !missing[shard].and(w.ledger.owed[shard]).none() {
			w.violate(NoLoss, "no server of shard %d has %d acknowledged writes", shard, missing[shard].count())
		}
	}
}

// witnesses returns the shard's servers that have run at any time in this pass.
func (w *world) witnesses(shard int) []*server {
	return those(slices.Concat(w.servers, w.operator.endedInPass), func(s *server) bool {
		return s.pod != nil && !s.pod.member.retired && s.shard() == shard
	})
}

func (w *world) copiesIn(shard int, except *server) int {
	return len(those(w.witnesses(shard), func(s *server) bool { return s != except && s.copyAt >= w.operator.readAt }))
}

// judgeRetirement runs when the operator marks a member as Leaving. It cuts short the grace period of one
// that has not answered.
func (w *world) judgeRetirement(m *member) {
	m.retiredAt = w.now
	if m.pod == nil || !m.pod.alive() {
		m.dismissed, m.retired = true, m.pod == nil || !m.pod.terminating()
		return
	}
	s := m.pod.server
	// A standalone's primary serves on until its port is closed.
	if s == w.chosen {
		w.checkCopiesLeft(m, s)
		return
	}
	if !w.hasTold(s) {
		s.connectedAt = nil // nobody can close them, even if it is elected where it is
	}
	// One that Valkey has promoted since it was read is left to its hook, and still answers for its keys.
	if w.hasTold(s) && s.promotedAt >= w.operator.readAt && s.hasSlots() {
		return
	}
	w.undoImports(m.shard, s)
	if s.dependable() && (!m.pod.terminating() || !w.hasTold(s)) {
		w.checkRetire(m, s)
	}
	m.dismissed, m.retired = true, !m.pod.terminating()
	w.excuseOvertaken(s)
}

// undoImports has another shard's primary answer for writes that it has and serves, once their rival in this shard has ended or is retired.
func (w *world) undoImports(shard int, retired *server) {
	ours := w.ledger.owed[shard]
	for _, s := range w.witnesses(shard) {
		if !s.ended() && s != retired {
			ours = ours.minus(w.ledger.in(s.head().slots.Minus(w.keptFrom(s.head()))).and(s.keys))
		}
	}
	for _, s := range w.servers {
		if !ours.none() && s.dependable() && s.shard() != shard {
			w.ledger.assign(ours.and(s.keys).and(w.ledger.in(s.self.slots)), s.shard())
		}
	}
}

// keptFrom returns the slots whose source will never hear that an importer, which has ended, took them over: gossip
// passes on only a claim with a new epoch.
func (w *world) keptFrom(importer *peer) (kept topology.Slots) {
	for _, source := range w.servers {
		if known := source.peer(importer.of); importer.of.ended() && source.dependable() && known != nil && known.epoch >= importer.epoch {
			kept = kept.Union(source.self.slots)
		}
	}
	return kept
}

func (w *world) checkRetire(m *member, s *server) {
	misplaced := w.requiredSpread && slices.ContainsFunc(w.witnesses(m.shard), func(other *server) bool { return other != s && other.host.zone == s.host.zone })
	if w.gentle && !misplaced && !m.provisional && m.madeAt > w.disturbedAt && m.lifecycle == v1alpha1.LifecycleJoining && w.upToDate(m) &&
		!s.isPrimary() && s.self.follows.hasSlots() {
		w.violate(NoChurn, "%s is retired although nothing has changed since it was made", s)
	}
	w.checkSoleCopy(m, s)
	w.checkCopiesLeft(m, s)
}

func (w *world) checkSoleCopy(m *member, s *server) {
	sole := w.ledger.owed[m.shard].and(s.keys)
	for _, other := range w.witnesses(m.shard) {
		if other != s {
			sole = sole.minus(other.keys)
		}
	}
	// Its volume stays, and checkCopies sees to that.
	if !sole.none() && !s.held {
		w.violate(NoLoss, "%s is retired with the only copy of %d writes", s, sole.count())
	}
}

func (w *world) checkCopiesLeft(m *member, s *server) {
	head := s.head()
	working := !s.held && s.idleAt < w.operator.readAt && !head.slots.Empty() && head.of.hasSlots() && !head.of.ended() &&
		!m.pod.terminating() && w.undisputed(head.of, head.slots[0].First) &&
		!w.recentlyTroubled(s) && !w.recentlyTroubled(head.of)
	impostor := slices.ContainsFunc(slices.Concat(w.servers, w.operator.endedInPass), func(other *server) bool {
		return other.upstream == s.ip && other.self.follows != s || w.hasTold(other) && other.shard() != m.shard && other.told.info.Upstream == s.ip
	})
	if left := w.copiesIn(m.shard, s); working && w.ledger.open && !impostor && left <= w.operator.replicas && !m.deleted {
		w.violate(EnoughCopies, "retiring %s leaves %d copies of shard %d", s, left, m.shard)
	}
}

func (w *world) recentlyTroubled(s *server) bool {
	return s.troubledAt != 0 && w.operator.readAt-s.troubledAt < recoveryTime
}

func (w *world) checkMigrate(target *server) {
	if copies := w.copiesIn(target.shard(), target) + 1; copies <= w.operator.replicas {
		w.violate(EnoughCopies, "slots are moved to shard %d, which has %d copies", target.shard(), copies)
	}
}

func (w *world) checkForcedFailover(heir *server) {
	if heir.isPrimary() {
		return
	}
	primary := heir.self.follows
	if w.takesWrites(primary) && primary.dependable() && primary.refusingAt < w.operator.readAt-time.Second && !primary.self.slots.Intersect(heir.head().slots).Empty() {
		w.violate(NoUsurping, "%s is forced on %s, which takes writes", heir, primary)
	}
	if blank := !heir.copied && heir.linkLostAt == 0; blank && !primary.keys.none() {
		w.violate(LossIsReported, "%s is promoted without ever having copied %s", heir, primary)
	}
	// Writes that it does not claim are safe on their importer's volume, and checkCopies sees to that.
	atStake := w.ledger.owed[heir.shard()]
	for shard, kept := range w.onVolumes() {
		if shard != heir.shard() {
			atStake = atStake.minus(kept.minus(w.ledger.in(heir.head().slots)))
		}
	}
	for _, s := range w.servers {
		if !w.hasTold(s) || s.told.info.Loading || s.shard() != heir.shard() || !s.dependable() {
			continue
		}
		better := heir.keys.minus(s.keys).none() && !atStake.and(s.keys).minus(heir.keys).none()
		if better && s.self.follows == primary && s.told.info.Offset == s.offset && s.told.info.Upstream == primary.ip {
			w.violate(BestHeir, "%s is promoted although %s has more", heir, s)
		}
	}
}

// checkForget guards the election: a voter ignores the replica of a primary that it does not know.
func (w *world) checkForget(voter *server, id topology.ID) {
	for _, heir := range w.servers {
		primary := heir.self.follows
		if primary == nil || primary.id() != id || primary != w.fallen[heir.shard()] || max(primary.endedAt, heir.followedAt) >= w.operator.readAt {
			continue
		}
		p := voter.peer(primary)
		if p == nil || !voter.hasSlots() || !heir.dependable() || w.ledger.in(p.slots).and(w.ledger.owed[heir.shard()]).and(heir.keys).none() {
			continue
		}
		if !slices.ContainsFunc(w.witnesses(heir.shard()), (*server).hasSlots) {
			w.violate(VotesPossible, "%s forgets %s while %s waits", voter, primary, heir)
		}
	}
}

func (w *world) checkClaim(s *server, slots topology.Slots) {
	written := w.ledger.in(slots)
	if alive := written.and(w.ledger.allOwed()).minus(s.keys); !alive.none() {
		w.violate(NoLoss, "%s claims slots while %d of their writes live on elsewhere", s, alive.count())
	}
	var reported topology.Slots
	if loss := w.cluster.Status.LastDataLoss; loss != nil {
		reported, _ = topology.ParseSlots(loss.Slots) // an unreadable record reports nothing
	}
	if w.formed() && !written.minus(s.keys).minus(w.ledger.in(reported)).none() {
		w.violate(LossIsReported, "%s claims slots that held keys as if they were new", s)
	}
}

// formed reads the cluster's status as a user would.
func (w *world) formed() bool { return w.cluster.Status.State == v1alpha1.StateActive }

func (w *world) checkCreate(m *member) {
	const spare = 3
	peers := those(w.members, func(other *member) bool {
		// One that is made for a claim adds no volume.
		return other.shard == m.shard && !other.deleted && other.stored.Status.Held == 0 && m.lifecycle == v1alpha1.LifecycleJoining
	})
	if limit := 2*(maxReplicas+1) + spare; len(peers) > limit || m.shard >= maxShards {
		w.violate(NoRunaway, "shard %d has %d members", m.shard, len(peers))
	}
	trials := those(w.members, func(other *member) bool {
		return other.revision == m.revision && other.stored.Spec.Restart == m.stored.Spec.Restart && !other.deleted && !other.leaving() && (other.pod == nil || other.pod.phase < topology.PodExited && !other.pod.terminating())
	})
	if w.gentle && w.formed() && !runs(m.revision) && len(trials) > 1 && m.lifecycle == v1alpha1.LifecycleJoining {
		w.violate(NoRunaway, "%d pods try the revision %s", len(trials), m.revision)
	}
}

// crashOnImport is what Valkey does when an import ends while writes are paused. The operator answers
// for every pause but the shutdown of a pod that someone else deleted.
func (w *world) crashOnImport(s *server) {
	if s.stopBy == 0 || s.pod.member.retired {
		w.violate(NoCrash, "%s crashes", s)
	}
	w.logf("valkey: %s crashes, as an import ends while it shuts down", s)
	w.end(s)
	w.excuseExit(s)
}

// flaw returns how the cluster differs from its spec, or nothing.
func (w *world) flaw() string {
	want := w.spec
	primaries := those(w.servers, func(s *server) bool { return s.pod != nil && s.hasSlots() })
	if size := want.shards * (1 + want.replicas); len(primaries) != want.shards || len(w.members) != size || len(w.pods) != size {
		return fmt.Sprintf("there are %d primaries, %d members and %d pods", len(primaries), len(w.members), len(w.pods))
	}
	if w.durable && len(w.volumes) != len(w.members) {
		return fmt.Sprintf("there are %d claims", len(w.volumes))
	}
	if w.maxMemory == 0 && slices.ContainsFunc(w.cluster.Status.Shards, func(shard v1alpha1.ShardStatus) bool { return shard.MemoryLimit != "" }) {
		return "the status shows a memory limit that has been lifted"
	}
	var covered topology.Slots
	for _, primary := range primaries {
		covered = covered.Union(primary.self.slots)
		if extra := primary.self.slots.Count() - topology.SlotCount/want.shards; extra < 0 || extra > 1 {
			return fmt.Sprintf("%s has %d slots", primary, primary.self.slots.Count())
		}
		if flaw := w.shardFlaw(primary); flaw != "" {
			return flaw
		}
		if !slices.ContainsFunc(w.cluster.Status.Shards, func(shard v1alpha1.ShardStatus) bool { return shard.Primary == primary.name }) {
			return fmt.Sprintf("the status does not name %s as a primary", primary)
		}
	}
	if covered.Count() != topology.SlotCount {
		return fmt.Sprintf("only slots %s are served", covered)
	}
	return ""
}

func (w *world) upToDate(m *member) bool {
	return m.revision == w.spec.revision && m.stored.Spec.Restart == menu.RestartToken(w.requests.restart)
}

func (w *world) shardFlaw(primary *server) string {
	members := those(w.members, func(m *member) bool { return m.shard == primary.shard() })
	if len(members) != 1+w.spec.replicas || primary.host.cordoned {
		return fmt.Sprintf("shard %d has %d members, and its primary is on host %s", primary.shard(), len(members), primary.host)
	}
	owed := w.ledger.allOwed().and(w.ledger.in(primary.self.slots))
	if lost := owed.minus(primary.keys); !lost.none() {
		w.violate(NoLoss, "%s serves its slots without %d acknowledged writes", primary, lost.count())
	}
	inZone := map[string]int{}
	for _, m := range members {
		if m.pod == nil || !m.pod.alive() || !m.pod.healthy() || m.deleted || !w.upToDate(m) {
			return m.name + " is not a ready pod of the current revision"
		}
		s := m.pod.server
		if s != primary && (s.source != primary || s.link != linkUp || w.now < s.stalledUntil) || !s.stateOK || s.timeout != topology.NodeTimeout || s.wrongPassword || s.held {
			return m.name + " is not a working member of its shard"
		}
		if s.mode != "" && w.now <= s.manualUntil {
			return m.name + " has yet to finish a failover"
		}
		if !w.standalone && len(s.peers) != len(w.members) || !w.standalone && slices.ContainsFunc(s.peers, func(p *peer) bool { return !p.slots.Equal(p.of.self.slots) }) {
			return m.name + " has a wrong view"
		}
		if flaw := w.seatFlaw(s); flaw != "" {
			return flaw
		}
		inZone[s.host.zone]++
	}
	for _, a := range w.openZones() {
		for _, b := range w.openZones() {
			if w.requiredSpread && inZone[a]-inZone[b] > 1 {
				return fmt.Sprintf("shard %d is spread as %v", primary.shard(), inZone)
			}
		}
	}
	return ""
}
