//go:build sandbox

package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// window is a time in which an acknowledged write may be lost.
type window struct {
	why      string
	from, to time.Time
	// only, if set, limits it to one primary's slots.
	only *harness.Member
}

// round is the state of one script being played.
type round struct {
	f           *harness.Fixture
	first, wish wish
	// struck holds the shard indexes that have had their one fault of this round.
	struck map[string]bool
	// unreplicated is set once replicas may be on their way out, which leaves no copy to rely on.
	unreplicated bool
	partitioned  bool
	// doomed pods must be gone by the end.
	doomed []corev1.Pod
	// outages are the faults that last until they are ended.
	outages []outage
	excused []window
}

type outage struct {
	until time.Time
	end   func()
}

// play runs a script on a converged cluster, verifies the outcome, and returns the wish that now holds.
func play(f *harness.Fixture, start wish, script []cue) wish {
	r := &round{f: f, first: start, wish: start, struck: map[string]bool{}, unreplicated: start.replicas == 0}
	ledger := f.StartLedger()
	r.trace("start", fmt.Sprintf("%+v", start))
	for _, cue := range script {
		r.trace(cue.event.name, cue.event.play(r, cue.choice))
		time.Sleep(cue.pause)
	}

	if r.wish.unschedulable {
		r.trace("mend", r.change(func(w *wish) { w.unschedulable = false }))
	}
	slices.SortFunc(r.outages, func(a, b outage) int { return a.until.Compare(b.until) })
	for _, outage := range r.outages {
		time.Sleep(time.Until(outage.until))
		outage.end()
	}
	r.trace("calm", "the faults have ended")
	f.Within(recovery, "the cluster to reach its spec", harness.All(f.Gone(r.doomed...), r.wish.inForce(f)))
	r.trace("converged", "the cluster matches its spec")
	r.awaitReplicas()
	r.trace("end", "the replicas have caught up")

	lost := r.unexcused(ledger.Close().Lost)
	if len(lost) > 0 {
		f.T.Fatalf("%d acknowledged writes are lost that no crash accounts for, from %s to %s", len(lost), lost[0], lost[len(lost)-1])
	}
	f.RequireStored()
	require.Nil(f.T, f.Cluster().Status.LastDataLoss)
	return r.wish
}

// awaitReplicas keeps one round's fault out of the next. After a partition a link can be up and carry
// nothing for seconds, until TCP next retransmits.
func (r *round) awaitReplicas() {
	offset := func(pod corev1.Pod) (int64, error) {
		server, err := r.f.Ask(pod)
		if err != nil {
			return 0, err
		}
		return strconv.ParseInt(server.Info["master_repl_offset"], 10, 64)
	}
	sampled := map[string]int64{}
	for _, pod := range r.f.Pods() {
		reached, err := offset(pod)
		require.NoError(r.f.T, err)
		sampled[harness.ShardIndex(pod)] = max(sampled[harness.ShardIndex(pod)], reached)
	}
	r.f.Within(recovery, "the replicas to catch up", func() error {
		for _, pod := range r.f.Pods() {
			if reached, err := offset(pod); err != nil {
				return err
			} else if behind := sampled[harness.ShardIndex(pod)] - reached; behind > 0 {
				return fmt.Errorf("%s is %d bytes behind", pod.Name, behind)
			}
		}
		return nil
	})
}

func (r *round) trace(name, detail string) {
	r.f.T.Helper()
	r.f.T.Logf("%s %s: %s", time.Now().Format("15:04:05.000"), name, detail)
}

func (r *round) change(edit func(*wish)) string {
	edit(&r.wish)
	r.unreplicated = r.unreplicated || r.wish.replicas == 0
	r.wish.apply(r.f)
	return fmt.Sprintf("%+v", r.wish)
}

// excuseInFlight excuses the writes that a primary lost just now had not replicated.
func (r *round) excuseInFlight() {
	now := time.Now()
	r.excused = append(r.excused, window{why: "in flight at a crash", from: now.Add(-harness.InFlight), to: now.Add(harness.InFlight)})
}

// excuseOutvoted covers a node that was cut off with most of the primaries on it. They elect the replicas
// there, while the primaries that clients still reach take writes until they notice: a ping is due within
// half a node timeout, and is then waited for.
func (r *round) excuseOutvoted(node string, servers []harness.Server) {
	const noticed = 8 * time.Second
	lead, candidates := 0, map[string]bool{}
	for _, server := range servers {
		switch cutOff := server.Pod.Spec.NodeName == node; {
		case len(server.View.Myself().Slots) == 0:
			candidates[harness.ShardIndex(server.Pod)] = candidates[harness.ShardIndex(server.Pod)] || cutOff
		case cutOff:
			lead++
		default:
			lead--
		}
	}
	for _, server := range servers {
		self := server.View.Myself()
		if lead > 0 && len(self.Slots) > 0 && server.Pod.Spec.NodeName != node && candidates[harness.ShardIndex(server.Pod)] {
			r.excused = append(r.excused, window{why: "taken by an outvoted primary", from: time.Now(), to: time.Now().Add(noticed), only: &self})
		}
	}
}

// endAfter schedules the end of a freeze or partition. A primary that was replaced meanwhile comes back
// accepting writes, until gossip tells it, so those are excused.
func (r *round) endAfter(length time.Duration, hidesPrimary bool, end func()) {
	const gossip = 5 * time.Second
	r.outages = append(r.outages, outage{time.Now().Add(length), func() {
		if now := time.Now(); hidesPrimary {
			r.excused = append(r.excused, window{why: "taken by a primary that came back", from: now, to: now.Add(gossip)})
		}
		end()
	}})
}

// unexcused returns the lost writes that no window covers, and traces the rest, so that a pass hides no loss.
func (r *round) unexcused(lost []harness.Write) []harness.Write {
	for _, window := range r.excused {
		before := len(lost)
		if lost = slices.DeleteFunc(lost, window.covers); len(lost) < before {
			r.trace("excused", fmt.Sprintf("%d lost writes, %s", before-len(lost), window.why))
		}
	}
	return lost
}

func (w window) covers(write harness.Write) bool {
	return write.At.After(w.from) && write.At.Before(w.to) && (w.only == nil || w.only.Owns(harness.Slot(write.Key)))
}
