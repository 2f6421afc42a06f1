package simulation

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

var update = flag.Bool("update", false, "rewrite the indented lines of the scenarios in testdata")

// ruleLine is a scenario's claim that it ends badly without a rule.
var ruleLine = regexp.MustCompile(`(?m)^# Without (\S+), this breaks: (.+)\.$`)

func scenarios(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	scripts := map[string]string{}
	for _, path := range paths {
		script, err := os.ReadFile(path)
		require.NoError(t, err)
		scripts[path] = string(script)
	}
	return scripts
}

func TestScenarios(t *testing.T) {
	for path, script := range scenarios(t) {
		t.Run(path, func(t *testing.T) {
			played, err := Play(topology.Planner{}, script)
			require.NoError(t, err, played)
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(played), 0o600))
				return
			}
			assert.Equal(t, script, played, "if the change is meant, run this test with -update and review the diff")
		})
	}
}

func TestEveryRuleHasAScenarioThatNeedsIt(t *testing.T) {
	shown := map[topology.Rule]bool{}
	for path, script := range scenarios(t) {
		for _, claim := range ruleLine.FindAllStringSubmatch(script, -1) {
			rule := topology.Rule(claim[1])
			shown[rule] = true
			t.Run(path, func(t *testing.T) {
				played, err := Play(topology.Planner{Without: rule}, script)
				var violation *Violation
				require.ErrorAs(t, err, &violation, played)
				assert.Equal(t, Invariant(claim[2]), violation.Invariant, violation.Detail)
			})
		}
	}
	for _, rule := range topology.Rules() {
		assert.True(t, shown[rule], "no scenario needs %s", rule)
	}
}

func TestMistakesInAScriptAreNamed(t *testing.T) {
	for script, message := range map[string]string{
		"settle\n":                  `starts with "new" or "given"`,
		"given shards=many\n":       `"shards=many" must set`,
		"given\nkill s9-99\n":       `"s9-99" is not a running member`,
		"given\nexplode\n":          "no such command",
		"given\nuntil move slots\n": "that never happens: there is no action",
	} {
		_, err := Play(topology.Planner{}, script)
		assert.ErrorContains(t, err, message)
	}
}
