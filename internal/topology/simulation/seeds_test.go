package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/workqueue"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// Seeds with volumes take longer, so by default fewer run.
const defaultSeeds, seedsWithVolumes = 2000, 700

var (
	seeds    = flag.Int("seeds", 0, "the number of seeds to run, or 0 for the default")
	first    = flag.Uint64("first", 0, "the seed to start from, or 0 to draw one")
	onlySeed = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	harsh    = flag.Bool("harsh", false, "aim the faults at changes of slots and roles")
)

var setups = []Setup{
	{Mode: v1alpha1.ModeCluster}, {Mode: v1alpha1.ModeStandalone}, {Mode: v1alpha1.ModeCluster, Volumes: true}, {Mode: v1alpha1.ModeStandalone, Volumes: true},
}

// everyAction lists what the seeds of each mode must lead to.
var everyAction = map[v1alpha1.Mode][]topology.Action{
	v1alpha1.ModeCluster: {
		topology.Create{}, topology.Start{}, topology.Activate{}, topology.Retire{}, topology.Release{}, topology.Claim{}, topology.Meet{},
		topology.Follow{}, topology.Failover{}, topology.Forget{}, topology.Migrate{}, topology.CancelMigrations{}, topology.SetNodeTimeout{}, topology.Unseal{},
	},
	v1alpha1.ModeStandalone: {
		topology.Create{}, topology.Start{}, topology.Activate{}, topology.Retire{}, topology.Release{}, topology.Unseal{},
		topology.Replicate{}, topology.StepDown{}, topology.Promote{}, topology.Relabel{},
	},
}

func story(setup Setup, seed uint64) string {
	return strings.Join(Run(setup, seed, true).Trace, "\n")
}

func TestSeeds(t *testing.T) {
	for _, setup := range setups {
		setup.Harsh = *harsh
		t.Run(setup.String(), func(t *testing.T) { runSeeds(t, setup) })
	}
}

func runSeeds(t *testing.T, setup Setup) {
	if *onlySeed != 0 {
		fmt.Println(story(setup, *onlySeed))
		require.Nil(t, Run(setup, *onlySeed, false).Violation)
		return
	}
	from, count := *first, cmp.Or(*seeds, defaultSeeds)
	if setup.Volumes {
		count = cmp.Or(*seeds, seedsWithVolumes)
	}
	if from == 0 {
		from = 1 + rand.Uint64N(1<<40)
	}
	t.Logf("-first=%d -seeds=%d", from, count)
	// The heap is tiny, so by default the collector would take a third of the time.
	defer debug.SetGCPercent(debug.SetGCPercent(1500))

	var mu sync.Mutex
	actions, excused := map[string]int{}, map[string]int{}
	var done, failures, slowest, written int
	workqueue.ParallelizeUntil(t.Context(), runtime.GOMAXPROCS(0), count, func(i int) {
		seed := from + uint64(i)
		outcome := Run(setup, seed, false)
		mu.Lock()
		defer mu.Unlock()
		if done++; done%20_000 == 0 {
			t.Logf("%d seeds have run", done)
		}
		for kind, times := range outcome.Actions {
			actions[kind] += times
		}
		for why, writes := range outcome.Excused {
			excused[why] += writes
		}
		if slowest, written = max(slowest, outcome.Passes), written+outcome.Writes; outcome.Violation != nil {
			failures++
			t.Errorf("-seed=%d %v", seed, outcome.Violation)
		}
	})
	t.Logf("%d seeds, %d failed; at most %d passes to settle; %d writes; actions: %v", count, failures, slowest, written, actions)
	for why, writes := range excused {
		t.Logf("%7d writes were lost, as %s", writes, why)
	}

	for _, action := range everyAction[setup.Mode] {
		assert.Positive(t, actions[topology.Kind(action)], "no seed led to the action %s", topology.Kind(action))
	}
}

func TestASeedAlwaysTellsTheSameStory(t *testing.T) {
	for seed := uint64(1); seed <= 20; seed++ {
		setup := setups[seed%4]
		require.Equal(t, story(setup, seed), story(setup, seed), "seed %d", seed)
		traced := Run(setup, seed, true)
		traced.Trace = nil
		require.Equal(t, Run(setup, seed, false), traced, "seed %d", seed)
	}
}
