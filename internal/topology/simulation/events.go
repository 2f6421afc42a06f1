package simulation

import (
	"fmt"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	mostShards  = 5
	maxReplicas = 2
	// longestRestart is the most that a planned restart of the operator takes.
	longestRestart = 3 * time.Second
)

// event is something that a run may do at any step.
type event func(*world)

var specChanges = []event{
	changeShards, changeShards,
	func(w *world) { w.editForAWhile(func(s *spec) { s.replicas = w.dice.IntN(maxReplicas + 1) }) },
	func(w *world) {
		kind := pick(w, []string{"v", "v", "v", unpullable, crashing})
		w.editForAWhile(func(s *spec) { s.revision = fmt.Sprint(kind, 1+w.dice.IntN(3)) })
	},
}

func changeShards(w *world) {
	w.editForAWhile(func(s *spec) { s.shards = 1 + w.dice.IntN(mostShards) })
}

var lags = []event{
	onServer(func(w *world, s *server) {
		if w.now > s.deafUntil+topology.NodeTimeout {
			s.deafUntil = w.now + w.between(moment, 1500*time.Millisecond)
			w.logf("fault: gossip to %s lags until %s", s, s.deafUntil)
		}
	}),
	onServer(func(w *world, s *server) {
		s.stalledUntil = w.now + w.between(moment, 3*time.Second)
		w.logf("fault: replication to %s lags until %s", s, s.stalledUntil)
	}),
}

// plannedEvents may lose nothing, however they are mixed.
var plannedEvents = []event{
	func(w *world) { pick(w, specChanges)(w) },
	func(w *world) { pick(w, specChanges)(w) },
	func(w *world) { w.editForAWhile(func(s *spec) { s.stable = !s.stable }) },
	(*world).askForRestart,
	onServer((*world).askForHandOver),
	onServer(func(w *world, s *server) { w.evict(s.pod) }),
	onServer(func(w *world, s *server) {
		w.logf("user: deletes the pod of %s", s)
		w.deletePod(s.pod, gracePeriod)
	}),
	onServer(func(w *world, s *server) {
		w.logf("user: deletes the ValkeyNode %s", s)
		s.pod.member.deleted, w.changed = true, true
	}),
	func(w *world) {
		if open := those(w.hosts, (*host).schedulable); len(open) > 1 {
			h := pick(w, open)
			w.cordon(h, true, w.chance(0.6))
			w.lasting(func() { w.cordon(h, false, false) })
		}
	},
	func(w *world) {
		w.failingJobs = 1 + w.dice.IntN(4)
		w.logf("fault: the next %d migrations fail", w.failingJobs)
	},
	lags[0], lags[1],
	func(w *world) {
		w.logf("fault: the operator restarts")
		w.restartOperator(w.between(moment, longestRestart))
	},
}

// accidents can lose what excuses.go lists.
var accidents = []event{
	onServer(func(w *world, s *server) { w.kill(s, "killed") }),
	onServer(func(w *world, s *server) { w.kill(s, "killed") }),
	onServer(func(w *world, victim *server) {
		everything := w.chance(0.2)
		for _, s := range w.servers {
			if s.pod != nil && (everything || s.shard() == victim.shard()) {
				w.kill(s, "killed with others")
			}
		}
	}),
	onServer(func(w *world, s *server) {
		w.freeze(s)
		w.lasting(func() { w.thaw(s) })
	}),
	onServer(func(w *world, s *server) {
		w.logf("user: deletes the pod of %s by force", s)
		w.forceDelete(s.pod)
	}),
	onServer(orphan), onServer(orphan),
	onServer((*world).stripNode), onServer((*world).spoilPassword), onServer((*world).spoilSync),
	func(w *world) {
		w.refused = pick(w, refusables)
		w.logf("fault: the API server fails every write of %s", w.refused)
		w.lasting(func() { w.refused = "" })
	},
	onHost(hostIsolated), onHost(hostOff), onHost(hostSplit), onHost(hostHidden), onHost(hostUnmanaged),
	func(w *world) {
		w.logf("fault: the operator is cut off")
		w.operator.blind = true
		w.lasting(func() {
			w.logf("fault: the operator is in touch again")
			w.operator.blind = false
		})
	},
	func(w *world) {
		w.logf("fault: the operator stops")
		w.restartOperator(w.between(time.Second, 30*time.Second))
	},
	func(w *world) {
		w.logf("fault: some readings time out")
		w.operator.timeouts = 0.1
		w.lasting(func() { w.operator.timeouts = 0 })
	},
	func(w *world) {
		w.logf("fault: no pod can be scheduled")
		w.noCapacity = true
		w.lasting(func() { w.noCapacity = false })
	},
	func(w *world) {
		w.crashingPods = 1 + w.dice.IntN(4)
		w.logf("fault: the next %d pods crash", w.crashingPods)
	},
	func(w *world) {
		w.maxMemory = w.keyBytes * int64(10+w.dice.IntN(60))
		w.logf("user: sets maxmemory to %d keys", w.maxMemory/w.keyBytes)
	},
	onServer(func(w *world, s *server) {
		if stranger := w.addStranger(); w.chance(0.5) {
			w.merge(s, stranger)
		}
		w.lasting(w.stopStrangers)
	}),
}

// orphan kills a primary just when its replicas cannot be promoted, and gives the operator a reason to start
// a pod. Chance alone would seldom line the three up.
func orphan(w *world, primary *server) {
	for _, s := range w.servers {
		switch {
		case s.self.follows != primary || s.link != linkUp:
		case s.host.fault == hostSound && w.chance(0.7):
			w.breakHost(s.host, hostHidden)
			w.lasting(func() { w.mendHost(s.host) })
		default:
			w.freeze(s)
			w.lasting(func() { w.thaw(s) })
		}
	}
	w.kill(primary, "killed")
	w.after(w.between(time.Second, 3*time.Second), func() {
		w.editForAWhile(func(s *spec) { s.replicas = min(s.replicas+1, maxReplicas) })
	})
}

// onServer picks a victim, by preference one that is in the middle of something.
func onServer(strike func(*world, *server)) event {
	return func(w *world) {
		victims := those(w.servers, func(s *server) bool { return s.pod != nil && s.pod.phase == topology.PodRunning })
		busy := those(victims, func(s *server) bool {
			return s.mode != "" || w.paused(s) || s.link == linkTransferring || len(s.jobs) > 0 && s.jobs[len(s.jobs)-1].running()
		})
		struck := those(victims, func(s *server) bool { return s.shard() == w.target })
		switch primaries := those(victims, (*server).hasSlots); {
		case len(struck) > 0 && w.chance(0.3):
			victims = struck
		case len(busy) > 0 && w.chance(0.5):
			victims = busy
		case len(primaries) > 0 && w.chance(0.5):
			victims = primaries
		}
		if s := pick(w, victims); s != nil {
			w.target = s.shard()
			strike(w, s)
		}
	}
}

func onHost(fault hostFault) event {
	return func(w *world) {
		h := pick(w, w.hosts)
		if h.fault != hostSound {
			return
		}
		w.breakHost(h, fault)
		if fault == hostOff && w.chance(0.5) {
			w.lasting(func() { w.fence(h) })
		}
		w.lasting(func() { w.mendHost(h) })
	}
}

// editForAWhile changes the spec, and sometimes reverts that.
func (w *world) editForAWhile(change func(*spec)) {
	original, changed := w.spec, w.spec
	change(&changed)
	w.edit(changed)
	if w.chance(0.3) {
		w.after(w.between(moment, 8*time.Second), func() { w.edit(original) })
	}
}
