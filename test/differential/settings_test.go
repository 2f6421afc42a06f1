package differential

import (
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
	"github.com/valkeyoperator/valkey-operator/internal/validation"
)

type verdict int

const (
	admitted verdict = iota
	// malformed claims that the server would refuse the value.
	malformed
	// unwanted is refused for a reason of the operator's own.
	unwanted
)

func judge(version, name, value string) verdict {
	spec := v1alpha1.ValkeyConfigSpec{Valkey: map[string]v1alpha1.Scalar{name: v1alpha1.NewScalar(value)}}
	found := objections(version, spec, nil)
	if len(found) == 0 {
		return admitted
	}
	release, _ := engine.ParseVersion(version)
	err := engine.CheckValue(name, value, release)
	if found[0].Rule == validation.RuleSettingUndermines || errors.Is(err, engine.ErrUnfitForPod) || errors.Is(err, engine.ErrAmbiguous) {
		return unwanted
	}
	return malformed
}

// sorted returns, for every setting of any release, the candidates that get this verdict on this version.
func sorted(version string, want verdict) map[string][]string {
	values := map[string][]string{}
	for _, setting := range engine.Settings(engine.Version{}) {
		for _, value := range candidates(setting.Name) {
			if judge(version, setting.Name, value) == want {
				values[setting.Name] = append(values[setting.Name], value)
			}
		}
	}
	return values
}

// dependsOnMachine reports whether admission warns that a value needs something of the image or the kernel.
func dependsOnMachine(name, value string) bool {
	risk, _ := engine.Caveat(name, value)
	return strings.Contains(risk, "stops unless")
}

// line returns what valkey.conf says for a setting.
func line(name, value string) string {
	first, _, _ := strings.Cut(engine.RenderConfig(map[string]string{name: value}), "\n")
	return first
}

// parse returns the server's complaint about lines of a file, or "". A last line that it refuses keeps it from starting.
func parse(t *testing.T, version string, lines ...string) string {
	t.Helper()
	cmd := exec.Command(testbed.ValkeyBinary(t, version), "-")
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\nend-of-test\n")
	output, err := cmd.CombinedOutput()
	require.Contains(t, string(output), "FATAL CONFIG FILE ERROR", err)
	if strings.Contains(string(output), ">>> 'end-of-test'") {
		return ""
	}
	return string(output)
}

// takes reports whether CONFIG SET parses a value. A last pair that it refuses keeps it from applying any.
func (p pod) takes(t *testing.T, name, value string) bool {
	t.Helper()
	last := "timeout"
	if name == last {
		last = "hz"
	}
	err := p.do(t, "CONFIG", "SET", name, value, last, "?")
	require.Error(t, err)
	return strings.Contains(err.Error(), "'"+last+"'")
}

func TestAdmittedValuesAreParsed(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		release, _ := engine.ParseVersion(version)
		server := startPod(t, version, nil)
		good := sorted(version, admitted)
		var lines []string
		for _, setting := range engine.Settings(release) {
			if _, undermines := engine.Undermines(setting.Name, setting.Default); undermines || engine.IsForced(setting.Name) {
				continue
			}
			require.NotEmpty(t, good[setting.Name], setting.Name)
			for _, value := range good[setting.Name] {
				if dependsOnMachine(setting.Name, value) {
					continue
				}
				lines = append(lines, line(setting.Name, value))
				for name, live := range engine.LiveSettings(map[string]string{setting.Name: value}) {
					assert.True(t, server.takes(t, name, live), "CONFIG SET %s %q", name, live)
				}
			}
			for _, alias := range setting.Aliases {
				value := good[setting.Name][0]
				assert.Equal(t, admitted, judge(version, strings.ToUpper(alias), value), alias)
				lines = append(lines, strings.ToUpper(alias)+" "+strconv.Quote(value))
			}
		}
		assert.Empty(t, parse(t, version, lines...))
		t.Logf("%d admitted values", len(lines))
	})
}

func TestMalformedValuesAreRefused(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		release, _ := engine.ParseVersion(version)
		server := startPod(t, version, nil)
		bad, count := sorted(version, malformed), 0
		for name, values := range bad {
			// Both ways in share one parser for each kind, and a file costs a process. Lists are split differently.
			setting, _ := engine.LookupSetting(name, release)
			for _, value := range values {
				count++
				if setting.Live {
					assert.False(t, server.takes(t, name, value), "CONFIG SET %s %q", name, value)
				}
				if !setting.Live || setting.Kind == engine.Text {
					assert.NotEmpty(t, parse(t, version, line(name, value)), "%s %q", name, value)
				}
			}
		}
		for _, setting := range engine.Settings(release) {
			_, undermines := engine.Undermines(setting.Name, "?")
			if !undermines && !engine.IsForced(setting.Name) && setting.Kind != engine.Text && setting.Kind != engine.Ignored {
				assert.NotEmpty(t, bad[setting.Name], "no value of %s is called malformed", setting.Name)
			}
		}
		for _, name := range []string{"max-memory", "maxmemory_policy", "sentinel", "tls"} {
			assert.Equal(t, malformed, judge(version, name, "1"), name)
			assert.NotEmpty(t, parse(t, version, line(name, "1")), name)
		}
		t.Logf("%d malformed values", count)
	})
}

// Parsing is not running: here every admitted value, extremes included, is in the file of a server that
// must start and obey the operator. The nth server gets the nth value of each setting.
func TestAdmittedValuesStartAServer(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		good, rounds := sorted(version, admitted), 0
		// One needs a module, and the other writes to the machine's log.
		delete(good, "loadmodule")
		delete(good, "syslog-enabled")
		for name, values := range good {
			good[name] = slices.DeleteFunc(values, func(value string) bool { return dependsOnMachine(name, value) })
			if !engine.IsForced(name) {
				rounds = max(rounds, len(good[name]))
			}
		}
		for round := range rounds {
			t.Run(strconv.Itoa(round), func(t *testing.T) {
				settings := map[string]string{}
				for name, values := range good {
					if round < len(values) {
						settings[name] = values[round]
					}
				}
				server := startPod(t, version, settings)
				assert.NoError(t, server.do(t, "CLUSTER", "ADDSLOTSRANGE", "0", "16383"))
				assert.NoError(t, server.do(t, "ACL", "LOAD"))
				assert.NoError(t, server.do(t, "INFO"))
			})
		}
	})
}
