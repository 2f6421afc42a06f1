//go:build sandbox

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestSettledCluster(t *testing.T) {
	f := harness.New(t)
	f.Start(2, 1, func(spec *v1alpha1.ValkeyClusterSpec) {
		spec.PodAnnotations = map[string]string{"example.com/note": "a"}
		spec.Service = &v1alpha1.ServiceMetadata{Labels: map[string]string{"example.com/team": "b"}}
	})
	requireStatusMatchesServers(f)
	unchanged := harness.All(sameNodes(f), f.SamePods(f.Pods()), sameOwners(f))

	f.Step("an operator's crash replaces no pod", func(t *testing.T, f *harness.Fixture) {
		_, process := f.Operator()
		restarted := f.NewLeader()
		f.Smoothly(func() {
			require.NoError(t, process.Kill())
			f.Eventually("the restarted operator to take the expired lease", restarted)
			f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.PodAnnotations["example.com/note"] = "b" })
			f.WaitConverged()
		})
		require.NoError(t, unchanged())
	})

	f.Step("it costs no write", func(t *testing.T, f *harness.Fixture) {
		f.Eventually("the earlier tests to be cleared away", f.NoNamespaceTerminating)
		// The window spans two passes. The first may still catch the kubelets reporting the last change.
		f.Within(15*time.Second, "11 s without a write", f.NoWrites(11*time.Second))
		require.NoError(t, unchanged())
	})
}

// setPaused returns once the operator has seen the change.
func setPaused(f *harness.Fixture, paused bool) {
	f.T.Helper()
	f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.Paused = paused })
	f.Eventually("the operator to notice", f.Status(func(*v1alpha1.ValkeyClusterStatus) error { return nil }))
}

func TestPaused(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(1, 1)
	setPaused(f, true)

	primary, replica := f.Layout()[0].Primary, f.Layout()[0].Replicas[0]
	unchanged := harness.All(sameNodes(f), f.SamePods(f.Pods()), sameOwners(f), metadataIs(f, userMetadata{}, userMetadata{}), func() error {
		timeout, err := f.Do(primary, "CONFIG", "GET", "timeout").StringSlice()
		if err == nil && timeout[1] != "0" {
			err = fmt.Errorf("the primary has %v", timeout)
		}
		return err
	})
	f.WithoutLoss(func() {
		f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) {
			spec.Shards, spec.PodLabels = 2, map[string]string{"example.com/team": "a"}
		})
		f.SetSetting("timeout", "777")
		f.Kill(replica)
		f.Consistently(7*time.Second, "nothing changing", unchanged)
		assert.NoError(t, notReady(f)(), "a paused cluster is still reported on")

		setPaused(f, false)
		f.WaitConverged(f.Gone(replica), f.SettingIs("timeout", "777"))
	})

	setPaused(f, true)
	f.DeleteObject(f.Cluster())
	waitUntilNothingIsLeft(f)
}
