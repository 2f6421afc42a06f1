//go:build sandbox

package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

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
	excuses []harness.Excuse
	store   harness.Store
	backups []string
}

type outage struct {
	until time.Time
	end   func()
}

// play runs a script on a converged cluster, verifies the outcome, and returns the wish that now holds.
func play(f *harness.Fixture, store harness.Store, start wish, script []cue) wish {
	r := &round{f: f, store: store, first: start, wish: start, struck: map[string]bool{}, unreplicated: start.replicas == 0}
	ledger, earlierLoss := f.StartLedger(), f.Cluster().Status.LastDataLoss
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

	missing := ledger.Close().Lost
	if lost := r.unexcused(missing); len(lost) > 0 {
		f.T.Fatalf("%d acknowledged writes are lost that no fault accounts for, from %s to %s; the excuses are %v",
			len(lost), lost[0], lost[len(lost)-1], r.excuses)
	}
	f.RequireStored()
	r.verifyBackups()
	// An outvoted primary's last writes are excused, and the operator is right to report them.
	if loss := f.Cluster().Status.LastDataLoss; !assert.ObjectsAreEqual(earlierLoss, loss) {
		require.True(f.T, loss != nil && loss.Partial && len(missing) > 0, "the status reports a loss that the ledger does not show: %+v", loss)
	}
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
