package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// withoutRule names the rule that a mutant of this test binary lacks.
const withoutRule = "SIMULATION_WITHOUT_RULE"

// mutation turns a condition in the planner's source into instead, while its rule is off.
type mutation struct{ file, condition, instead string }

// rules are the planner's precautions against losing data. docs/architecture.md argues for each.
var rules = map[string][]mutation{
	"quiet-imports": {
		{"shard.go", "!sh.importing && !sh.exporting", "true"},
		{"copies.go", "n.migrating()", "false"},
		{"rebalance.go", "!p.touched[n.shard] && !n.Server.Paused && (!n.evicted() || n != n.shard.leader)", "true"},
	},
	"sync-before-handover": {{"handover.go", "n.inSync()", "true"}},
	"promote-only-copies": {
		{"copies.go", "!n.Server.Loading && (n.Server.Keys > 0 || n.active())", "true"},
		{"copies.go", "best.Server.Keys == 0 && (p.copyMayRemain(owner) || best.Stale && !owner.dead())", "false"},
	},
	"promote-before-start":  {{"promote.go", "len(orphans) == 0", "true"}, {"replenish.go", "p.orphansMayDial()", "false"}, {"join.go", "slices.ContainsFunc(p.nodes, mistaken)", "false"}},
	"proof-of-death":        {{"promote.go", "!owner.dead() {\n\t\t\tp.awaitElection", "false"}},
	"replicas-before-slots": {{"rebalance.go", "p.synced(sh) >= p.copies()", "true"}},
	"keep-copies":           {{"surplus.go", "synced < len(members)", "false"}, {"surplus.go", "others < p.copies()", "false"}},
	"promote-before-forget": {
		{"copies.go", "!n.slots.Empty():", "!n.slots.Empty() && !n.dead()"},
		{"depart.go", "!line.Slots.Empty()", "false"},
		{"depart.go", "!n.shard.serving() && p.hasSilentReplica(n)", "false"},
	},
	"proof-of-loss": {
		{"copies.go", "owner.dead() && p.heir(owner) == nil && !p.copyMayRemain(owner)", "!owner.answers() && p.heir(owner) == nil"},
		{"claim.go", "!p.sureOfVacancies()", "false"},
	},

	"standalone-unheard":   {{"appoint.go", "p.stillHeard(sh)", "false"}, {"appoint.go", "!p.givenUp(leader)", "false"}},
	"standalone-best-copy": {{"appoint.go", "p.betterMayCome(sh, heir)", "false"}},
	"standalone-full-set":  {{"standalone.go", "others < p.copies()", "false"}},
}

func modeOf(rule string) v1alpha1.Mode {
	if strings.HasPrefix(rule, "standalone-") {
		return v1alpha1.ModeStandalone
	}
	return v1alpha1.ModeCluster
}

// buildMutant compiles these tests against a planner whose rules can be switched off. The shipped one has no such switch.
func buildMutant(t *testing.T) string {
	t.Helper()
	sources := map[string]string{"mutant.go": `package topology
import (
	"os"
)
var without = os.Getenv("` + withoutRule + `")`}
	for rule, mutations := range rules {
		for _, m := range mutations {
			if sources[m.file] == "" {
				source, err := os.ReadFile(filepath.Join("..", m.file))
				require.NoError(t, err)
				sources[m.file] = string(source)
			}
			require.Equal(t, 1, strings.Count(sources[m.file], m.condition), "places in %s with %q", m.file, m.condition)
			// What follows a colon or a brace only tells one place from another.
			end := strings.IndexAny(m.condition+":", ":{")
			mutated := "(without != " + strconv.Quote(rule) + " && (" + m.condition[:end] + ") || without == " + strconv.Quote(rule) + " && (" + m.instead + "))"
			sources[m.file] = strings.Replace(sources[m.file], m.condition, mutated+m.condition[end:], 1)
		}
	}
	dir, overlay := t.TempDir(), struct{ Replace map[string]string }{map[string]string{}}
	for file, source := range sources {
		original, err := filepath.Abs(filepath.Join("..", file))
		require.NoError(t, err)
		overlay.Replace[original] = filepath.Join(dir, file)
		require.NoError(t, os.WriteFile(overlay.Replace[original], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(overlay)
	require.NoError(t, err)
	overlayFile, mutant := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutant.test")
	require.NoError(t, os.WriteFile(overlayFile, encoded, 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlayFile, "-o", mutant).CombinedOutput()
	require.NoError(t, err, string(output))
	return mutant
}

// ruleLine is a scenario's claim that it ends badly without a rule.
var ruleLine = regexp.MustCompile(`(?m)^# Without (\S+), this breaks: (.+)\.$`)

var brokenSeed = regexp.MustCompile(`seed (\d+) broke .*`)

func TestEveryRuleIsMissed(t *testing.T) {
	if rule := os.Getenv(withoutRule); rule != "" {
		missRule(t, rule)
		return
	}
	mutant := buildMutant(t)
	for rule := range rules {
		t.Run(rule, func(t *testing.T) {
			run := exec.CommandContext(t.Context(), mutant, "-test.run=^TestEveryRuleIsMissed$", "-test.v")
			run.Env = append(os.Environ(), withoutRule+"="+rule)
			output, err := run.CombinedOutput()
			require.NoError(t, err, string(output))
			found := brokenSeed.FindStringSubmatch(string(output))
			require.NotNil(t, found, "no seed breaks an invariant without this rule")
			t.Log(found[0])
			seed, err := strconv.ParseUint(found[1], 10, 64)
			require.NoError(t, err)
			assert.Nil(t, Run(Setup{Mode: modeOf(rule)}, seed, false).Violation, "the same seed with the rule")
		})
	}
}

// missRule runs in the mutant.
func missRule(t *testing.T, rule string) {
	shown := false
	for path, script := range scenarios(t) {
		for _, claim := range ruleLine.FindAllStringSubmatch(script, -1) {
			if claim[1] == rule {
				played, err := Play(script)
				var violation *Violation
				require.ErrorAs(t, err, &violation, "%s:\n%s", path, played)
				assert.Equal(t, Invariant(claim[2]), violation.Invariant, "%s: %s", path, violation.Detail)
				shown = true
			}
		}
	}
	assert.True(t, shown, "no scenario needs the rule")
	for seed := uint64(1); seed <= 2000; seed++ {
		if violation := Run(Setup{Mode: modeOf(rule)}, seed, false).Violation; violation != nil {
			t.Logf("seed %d %v", seed, violation)
			return
		}
	}
}
