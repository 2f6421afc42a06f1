package simulation

import (
	"flag"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

var (
	seeds    = flag.Uint64("seeds", 2000, "the number of seeds to run")
	first    = flag.Uint64("first", 1, "the seed to start from")
	onlySeed = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	dropped  = flag.String("without", "", "switch this safety rule off in TestSeeds")
)

func story(planner topology.Planner, seed uint64) string {
	return strings.Join(Run(planner, seed, true).Trace, "\n")
}

func TestSeeds(t *testing.T) {
	planner := topology.Planner{Without: topology.Rule(*dropped)}
	if *onlySeed != 0 {
		fmt.Println(story(planner, *onlySeed))
		require.Nil(t, Run(planner, *onlySeed, false).Violation)
		return
	}
	// The heap is tiny, so by default the collector would take a third of the time.
	defer debug.SetGCPercent(debug.SetGCPercent(2000))

	actions := map[string]int{}
	var failures, slowest, written, excused int
	for seed := *first; seed < *first+*seeds; seed++ {
		outcome := Run(planner, seed, false)
		for kind, times := range outcome.Actions {
			actions[kind] += times
		}
		slowest, written, excused = max(slowest, outcome.Passes), written+outcome.Writes, excused+outcome.Excused
		if outcome.Violation == nil {
			continue
		}
		if failures++; failures == 1 {
			t.Logf("the trace of seed %d:\n%s", seed, story(planner, seed))
		}
		t.Errorf("-seed=%d %v", seed, outcome.Violation)
	}
	t.Logf("%d seeds, %d failed; at most %d passes to settle; %d writes, %d lost beyond prevention; actions: %v",
		*seeds, failures, slowest, written, excused, actions)

	for _, action := range []topology.Action{
		topology.Create{}, topology.Start{}, topology.Activate{}, topology.Retire{}, topology.Release{}, topology.Claim{}, topology.Meet{},
		topology.Follow{}, topology.Failover{}, topology.Forget{}, topology.Migrate{}, topology.CancelMigrations{}, topology.SetNodeTimeout{},
	} {
		assert.Positive(t, actions[action.Kind()], "no seed led to the action %s", action.Kind())
	}
}

func TestASeedAlwaysTellsTheSameStory(t *testing.T) {
	for seed := uint64(1); seed <= 20; seed++ {
		require.Equal(t, story(topology.Planner{}, seed), story(topology.Planner{}, seed), "seed %d", seed)
		traced := Run(topology.Planner{}, seed, true)
		traced.Trace = nil
		require.Equal(t, Run(topology.Planner{}, seed, false), traced, "seed %d", seed)
	}
}

func TestEveryRuleIsMissed(t *testing.T) {
	for _, rule := range topology.Rules() {
		t.Run(string(rule), func(t *testing.T) {
			for seed := uint64(1); seed <= 2000; seed++ {
				violation := Run(topology.Planner{Without: rule}, seed, false).Violation
				if violation != nil && Run(topology.Planner{}, seed, false).Violation == nil {
					t.Logf("seed %d %v", seed, violation)
					return
				}
			}
			t.Error("no seed breaks an invariant without this rule")
		})
	}
}
