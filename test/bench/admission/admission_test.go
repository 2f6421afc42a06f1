//go:build sandbox

// Package admission_test measures the webhook program and `webhook check` against their targets. It brings its own
// API server, and needs a machine that is otherwise idle.
package admission_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/test/admission/rig"
)

func TestAdmission(t *testing.T) {
	stand, err := rig.Start(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, stand.Stop()) }()
	stored, err := rig.Parse(fleet(200))
	require.NoError(t, err)
	for _, object := range stored {
		require.NoError(t, stand.Client.Create(t.Context(), object))
	}
	require.NoError(t, stand.Webhook.Start(t.Context()))
	config, cluster := stored[2], stored[3]

	t.Run("Latency", func(t *testing.T) { measureLatency(t, stand.Webhook, config, cluster) })
	t.Run("DryRun", func(t *testing.T) { measureDryRun(t, stand, cluster) })
	t.Run("Check", func(t *testing.T) { measureCheck(t, stand.Webhook.Binary) })
}

func percentile(samples []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)*percent/100].Round(time.Microsecond)
}

func changed(t *testing.T, object *unstructured.Unstructured, value any, path ...string) *unstructured.Unstructured {
	object = object.DeepCopy()
	require.NoError(t, unstructured.SetNestedField(object.Object, value, path...))
	return object
}

func measureLatency(t *testing.T, webhook *rig.Webhook, config, cluster *unstructured.Unstructured) {
	const perSecond, seconds = 200, 20
	scaled := changed(t, cluster, int64(4), "spec", "shards")
	mix := []struct {
		name, path  string
		old, object *unstructured.Unstructured
		admitted    bool
	}{
		{"cluster create", "/validate", nil, cluster, true},
		{"cluster update", "/validate", cluster, scaled, true},
		{"cluster update, schema", "/schema", cluster, scaled, true},
		{"cluster refused", "/validate", cluster, changed(t, cluster, "x", "spec", "podAnnotations", "valkey.gomomento.com/a"), false},
		{"config update", "/validate", config, changed(t, config, "60", "spec", "valkey", "timeout"), true},
	}
	reviews, byRequest := make([][]byte, len(mix)), make([][]time.Duration, len(mix))
	for i, request := range mix {
		var err error
		reviews[i], err = rig.Review(request.old, request.object)
		require.NoError(t, err)
	}

	via := &http.Client{Transport: &http.Transport{TLSClientConfig: webhook.TLSConfig(), MaxConnsPerHost: 1}}
	defer via.CloseIdleConnections()
	_, err := webhook.Ask(via, mix[0].path, reviews[0]) // opens the connection
	require.NoError(t, err)
	ticker := time.NewTicker(time.Second / perSecond)
	defer ticker.Stop()
	peak, cpuBefore := 0.0, cpuTime(t, webhook.PID())
	for n := range perSecond * seconds {
		<-ticker.C
		i := n % len(mix)
		started := time.Now()
		answer, err := webhook.Ask(via, mix[i].path, reviews[i])
		byRequest[i] = append(byRequest[i], time.Since(started))
		require.NoError(t, err)
		require.Equal(t, mix[i].admitted, answer.Allowed, answer.Result)
		if n%20 == 0 {
			peak = max(peak, anonymousMiB(t, webhook.PID()))
		}
	}
	cpu := (cpuTime(t, webhook.PID()) - cpuBefore) / (perSecond * seconds)

	for i, request := range mix {
		t.Logf("%-24s %5d bytes  p50 %v  p99 %v", request.name, len(reviews[i]), percentile(byRequest[i], 50), percentile(byRequest[i], 99))
	}
	// What the machine, TLS and HTTP cost by themselves, at the same pace.
	var floor []time.Duration
	for range perSecond * seconds / len(mix) {
		<-ticker.C
		started := time.Now()
		_, err := webhook.Ask(via, "/absent", reviews[1])
		floor = append(floor, time.Since(started))
		require.ErrorContains(t, err, "404")
	}
	t.Logf("%-24s %5d bytes  p50 %v  p99 %v", "floor: an unknown path", len(reviews[1]), percentile(floor, 50), percentile(floor, 99))
	all := slices.Concat(byRequest...)
	t.Logf("at %d requests a second: p50 %v, p99 %v, %v of CPU a request, at most %.1f MiB of anonymous memory",
		perSecond, percentile(all, 50), percentile(all, 99), cpu, peak)
	assert.Less(t, percentile(all, 99), 2*time.Millisecond)
	assert.Less(t, peak, 64.0)
}

// procField scans what follows a marker in one of a process's files.
func procField(t *testing.T, pid int, file, marker, format string, into ...any) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(text), marker)
	_, err = fmt.Sscanf(rest, format, into...)
	require.NoError(t, err)
}

func anonymousMiB(t *testing.T, pid int) float64 {
	var kib float64
	procField(t, pid, "status", "RssAnon:", "%f", &kib)
	return kib / 1024
}

func cpuTime(t *testing.T, pid int) time.Duration {
	const tick, fieldsBeforeUserTime = 10 * time.Millisecond, 11
	var user, system time.Duration
	skipped := slices.Repeat([]any{new(string)}, fieldsBeforeUserTime)
	procField(t, pid, "stat", ") ", strings.Repeat("%s ", fieldsBeforeUserTime)+"%d %d", append(skipped, &user, &system)...)
	return (user + system) * tick
}

// measureDryRun takes turns with and without the webhook, so that a drift in the machine's speed hits both.
func measureDryRun(t *testing.T, stand *rig.Rig, stored *unstructured.Unstructured) {
	manifests, err := rig.Parse(fmt.Sprintf(clusterTemplate, 0, 0))
	require.NoError(t, err)
	requests := map[string]*unstructured.Unstructured{
		"create": changed(t, manifests[0], "new", "metadata", "name"),
		"update": changed(t, manifests[0], int64(4), "spec", "shards"),
	}
	require.Equal(t, stored.GetName(), requests["update"].GetName())
	sample := func(into map[string][]time.Duration) {
		for name, object := range requests {
			body, err := object.MarshalJSON()
			require.NoError(t, err)
			for range 100 {
				started := time.Now()
				require.NoError(t, stand.Client.Patch(t.Context(), object.DeepCopy(), client.RawPatch(types.ApplyPatchType, body),
					client.DryRunAll, client.FieldOwner("bench"), client.ForceOwnership))
				into[name] = append(into[name], time.Since(started))
			}
		}
	}
	with, without := map[string][]time.Duration{}, map[string][]time.Duration{}
	for range 5 {
		sample(without)
		require.NoError(t, stand.Register(t.Context()))
		sample(with)
		require.NoError(t, stand.Unregister(t.Context()))
	}
	for _, name := range []string{"create", "update"} {
		slow, fast := percentile(with[name], 50), percentile(without[name], 50)
		t.Logf("server-side apply of a %s, dry run, p50: %v with the webhook, %v without, %.2f times", name, slow, fast, float64(slow)/float64(fast))
		assert.LessOrEqual(t, float64(slow)/float64(fast), 1.5, name)
	}
}

func measureCheck(t *testing.T, binary string) {
	took := map[int]time.Duration{}
	for _, objects := range []int{1000, 10_000} {
		path := filepath.Join(t.TempDir(), "fleet.yaml")
		require.NoError(t, os.WriteFile(path, []byte(fleet(objects)), 0o600))
		var wall, cpu []time.Duration
		for range 5 {
			command := exec.CommandContext(t.Context(), binary, "check", "--strict", path)
			started := time.Now()
			output, err := command.CombinedOutput()
			wall = append(wall, time.Since(started))
			require.NoError(t, err, string(output))
			require.Contains(t, string(output), fmt.Sprintf("%d objects checked", objects))
			cpu = append(cpu, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
		}
		took[objects] = percentile(wall, 50)
		t.Logf("check of %d objects, median of 5: %v (%v of CPU)", objects, took[objects], percentile(cpu, 50))
	}
	assert.Less(t, took[1000], time.Second)
	assert.LessOrEqual(t, took[10_000], 12*took[1000])
}
