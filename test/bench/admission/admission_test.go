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
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/valkeyoperator/valkey-operator/test/admission/rig"
	"github.com/valkeyoperator/valkey-operator/test/bench/usage"
)

func TestAdmission(t *testing.T) {
	stand, stored := startWithFleet(t)
	require.NoError(t, stand.Webhook.Start(t.Context()))
	config, cluster := stored[2], stored[3]

	t.Run("Latency", func(t *testing.T) { measureLatency(t, stand.Webhook, config, cluster) })
	t.Run("DryRun", func(t *testing.T) { measureDryRun(t, stand) })
	t.Run("Check", func(t *testing.T) { measureCheck(t, stand.Webhook.Binary) })
}

func startWithFleet(t *testing.T) (*rig.Rig, []*unstructured.Unstructured) {
	stand, err := rig.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, stand.Stop()) })
	stored, err := rig.Parse(fleet(200))
	require.NoError(t, err)
	for _, object := range stored {
		require.NoError(t, stand.Client.Create(t.Context(), object))
	}
	return stand, stored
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
	peak, cpuBefore := int64(0), usage.ProcessorTime(t, webhook.PID())
	for n := range perSecond * seconds {
		<-ticker.C
		i := n % len(mix)
		started := time.Now()
		answer, err := webhook.Ask(via, mix[i].path, reviews[i])
		byRequest[i] = append(byRequest[i], time.Since(started))
		require.NoError(t, err)
		require.Equal(t, mix[i].admitted, answer.Allowed, answer.Result)
		if n%20 == 0 {
			peak = max(peak, usage.AnonymousMemory(t, webhook.PID()))
		}
	}
	cpu := (usage.ProcessorTime(t, webhook.PID()) - cpuBefore) / (perSecond * seconds)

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
		perSecond, percentile(all, 50), percentile(all, 99), cpu, float64(peak)/usage.Mebibyte)
	assert.Less(t, percentile(all, 99), 2*time.Millisecond)
	assert.Less(t, peak, int64(64*usage.Mebibyte))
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
