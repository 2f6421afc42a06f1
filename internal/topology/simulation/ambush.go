package simulation

import (
	"slices"
	"time"
)

// Most rare losses begin with a fault in the moment after slots or a role have changed hands, which a storm seldom hits.

// turn is such a change.
type turn struct {
	at       instant
	from, to *server
}

const ambushPatience = 15 * time.Second

// provocations lead to a turn.
var provocations = []event{
	changeShards, changeShards, changeShards,
	onServer((*world).askForHandOver),
	onServer(func(w *world, s *server) { w.kill(s, "killed") }),
	onServer(func(w *world, s *server) { w.deletePod(s.pod, gracePeriod) }),
}

// ambush strikes the two ends of a turn, while some servers are slow to hear of it.
func (w *world) ambush() {
	pick(w, provocations)(w)
	seen, skipped, deadline, sprung := w.turn.at, w.dice.IntN(2), w.now+ambushPatience, false
	w.meddle = func(time.Duration) {
		if len(w.jobs) > 0 && w.chance(0.15) {
			pick(w, lags)(w)
		}
		if sprung || w.turn.at == seen {
			return
		}
		if seen = w.turn.at; skipped > 0 && len(w.jobs) > 0 {
			skipped--
			return
		}
		sprung = true
		ends := []*server{w.turn.to, w.turn.from}
		for range w.fromTo(1, 2) {
			w.after(pick(w, []time.Duration{0, 100 * time.Millisecond, w.between(0, time.Second)}), func() { w.strikeEnd(pick(w, ends)) })
		}
	}
	for !sprung && w.now < deadline && w.violation == nil {
		w.step(min(deadline, w.now+time.Second))
	}
	w.runFor(w.between(100*time.Millisecond, 2*time.Second))
	w.meddle = nil
}

func (w *world) strikeEnd(s *server) {
	if s == nil || s.pod == nil || !slices.Contains(w.servers, s) {
		return
	}
	w.target = s.shard()
	switch choice := w.dice.IntN(6); {
	case choice == 0 && s.host.fault == hostSound:
		w.breakHost(s.host, pick(w, []hostFault{hostOff, hostOff, hostSplit, hostIsolated}))
		w.lasting(func() { w.mendHost(s.host) })
	case choice == 1:
		w.killShard(s.shard(), "killed with others")
	case choice <= 3 && w.durable:
		pick(w, volumeAccidents)(w)
	default:
		w.kill(s, "killed")
	}
}
