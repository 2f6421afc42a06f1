package simulation

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// This file models volumes that are local to a host, and synced before each reply.

const volumesSuffix = "-kept"

type volume struct {
	claim *corev1.PersistentVolumeClaim
	// host is nil until its first pod is scheduled. Its files are the keys and the view of server, the last that ran on it.
	host   *host
	server *server
	// torn files load only if the server is lenient, and unreadable ones never.
	torn, unreadable bool
}

// hold is how a pod starts its server on old files.
type hold struct {
	held, strict, offTheBus bool
	// epoch, unless nil, replaces the one in a primary's files.
	epoch *uint64
}

func holdIn(container corev1.Container) hold {
	i := slices.Index(container.Args, "--aof-load-truncated")
	found := hold{held: slices.Contains(container.Args, engine.HoldValue), strict: i >= 0 && container.Args[i+1] == "no"}
	for _, variable := range container.Env {
		found.offTheBus = found.offTheBus || variable.Name == resources.HeldVariable
		if variable.Name == resources.HeardEpochVariable {
			epoch, _ := strconv.ParseUint(variable.Value, 10, 64) // the operator wrote a number
			found.epoch = &epoch
		}
	}
	return found
}

func (w *world) volumeOf(name string) *volume {
	if i := slices.IndexFunc(w.volumes, func(v *volume) bool { return v.claim.Name == name }); i >= 0 {
		return w.volumes[i]
	}
	return nil
}

func (w *world) claimObjects() (claims []*corev1.PersistentVolumeClaim) {
	for _, v := range w.volumes {
		claims = append(claims, v.claim)
	}
	return claims
}

func (w *world) storeClaim(claim *corev1.PersistentVolumeClaim) error {
	v := w.volumeOf(claim.Name)
	if v == nil || v.claim.ResourceVersion != claim.ResourceVersion {
		return errConflict
	}
	claim.ResourceVersion = w.nextVersion()
	v.claim, w.changed = new(*claim), true
	return nil
}

// onVolumes returns, by shard, the writes in files that a server could load.
func (w *world) onVolumes() (kept [maxShards]writes) {
	for _, v := range w.volumes {
		if s := v.server; s != nil && !v.unreadable {
			kept[s.shard()] = kept[s.shard()].or(s.keys)
		}
	}
	return kept
}

// restart starts a server on old files, once the last has let go of their lock.
func (w *world) restart(p *pod, v *volume) {
	s := v.server
	if !s.ended() || slices.Contains(w.pods, s.pod) {
		return
	}
	*s = server{
		number: s.number, name: s.name, host: s.host, self: s.self, peers: s.peers, byNumber: s.byNumber, family: s.family, keys: s.keys,
		currentEpoch: s.currentEpoch, lastVote: s.lastVote, replication: replication{libraries: s.libraries, copied: s.copied},
		ip: w.takeAddress(), pod: p, startedAt: w.now, timeout: topology.NodeTimeout, sealed: p.sealed, held: p.hold.held,
	}
	if p.hold.epoch != nil && s.isPrimary() {
		s.self.epoch = *p.hold.epoch
	}
	w.histories++
	s.history, s.stateOK, s.self.ip = w.histories, w.standalone, s.ip
	for _, known := range s.peers {
		known.timedOut, known.pingAt, known.nextPing, known.accusers = false, 0, w.now, nil
		known.portLost = known != s.self && (known.portLost || p.hold.offTheBus)
	}
	if w.standalone {
		s.self.replica, s.self.follows, s.served = false, nil, s == w.chosen
	} else if primary := s.peer(s.self.follows); primary != nil {
		s.upstream = primary.ip
	}
	w.logf("valkey: %s starts on its volume, with %d keys", s, s.keys.count())
	w.servers, p.server, p.holdsAddress, p.reportAt = append(w.servers, s), s, true, w.now+w.about(kubeletDelay)
	switch {
	case !runs(p.member.revision):
		w.end(s)
	case v.unreadable || v.torn && p.hold.strict:
		p.lastWords = "Unexpected end of file " + engine.LoadFailure
		w.end(s)
	default:
		v.torn = false
	}
}

// judgeFreeing runs when the operator lets a held server go. It answers for every write that a held server showed it,
// and must tell of the others.
func (w *world) judgeFreeing(m *member) {
	if m.pod == nil || m.pod.server == nil {
		return
	}
	s := m.pod.server
	// One that has died since it was read serves nothing, and is held again at its next start.
	if m.dismissed, m.retired = false, false; s.ended() {
		return
	}
	lost := w.ledger.owed[m.shard].minus(s.keys)
	if !w.standalone {
		lost = lost.and(w.ledger.in(s.head().slots))
	}
	for _, other := range w.servers {
		if superset := s.keys.minus(other.keys).none(); other.held && w.hasTold(other) && other.shard() == m.shard && superset && !lost.and(other.keys).none() {
			w.violate(BestHeir, "the volume of %s serves, although that of %s has more", s, other)
		}
	}
	if !lost.none() && w.cluster.Status.LastDataLoss == nil {
		w.violate(LossIsReported, "the volume of %s serves without %d acknowledged writes", s, lost.count())
	}
	w.excuse(lost, "the volumes that had them were out of reach or damaged")
}

var volumeAccidents = []event{
	func(w *world) {
		for _, s := range w.servers {
			w.kill(s, "the power is cut")
		}
	},
	onServer(func(w *world, victim *server) { w.damage(victim, func(v *volume) { v.unreadable = true }) }),
	onServer(func(w *world, victim *server) {
		w.damage(victim, func(v *volume) {
			v.torn, v.server.keys = true, v.server.keys.minus(w.ledger.since(w.between(0, w.now)))
		})
	}),
}

// damage strikes one volume of a shard that has lost its power.
func (w *world) damage(victim *server, spoil func(*volume)) {
	v, had := w.volumeOf(victim.name), victim.keys
	w.killShard(victim.shard(), "the power is cut")
	if v != nil {
		spoil(v)
		w.logf("fault: the volume of %s is damaged: torn %t, unreadable %t, %d keys", victim, v.torn, v.unreadable, victim.keys.count())
		w.excuse(had.and(w.unheld()), "their only volume was damaged")
	}
}

// giveUpOnVolumes is a person who does as the status says, for a volume that will never come back.
func (w *world) giveUpOnVolumes() {
	for _, stall := range w.operator.last.Plan.Topology.Stalls {
		for _, v := range w.volumes {
			if stall.Reason == topology.StallVolume && strings.Contains(stall.Message, `"`+v.claim.Name+`"`) && (v.unreadable || v.host.fencedAt != 0 || v.host.cordoned) {
				w.logf("user: deletes the claim %s", v.claim.Name)
				w.volumes, w.changed = without(w.volumes, v), true
				w.excuse(v.server.keys.and(w.unheld()), "a person gave up on their volume")
			}
		}
	}
}
