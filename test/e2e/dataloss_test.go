//go:build sandbox

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// requireLossOf checks that exactly the shard's keys are gone, and that the operator says so.
func requireLossOf(f *harness.Fixture, shard harness.Shard) {
	t := f.T
	t.Helper()
	lost := slices.DeleteFunc(slices.Clone(f.Stored()), func(key string) bool { return !shard.Member.Owns(harness.Slot(key)) })
	missing := f.Missing(f.Stored())
	slices.Sort(lost)
	slices.Sort(missing)
	require.True(t, slices.Equal(lost, missing), "%d keys are missing, and the shard had %d", len(missing), len(lost))

	loss := f.Cluster().Status.LastDataLoss
	require.NotNil(t, loss)
	assert.Equal(t, shard.Member.SlotText(), loss.Slots)
	assert.WithinDuration(t, time.Now(), loss.Time.Time, harness.Patience)
	f.Eventually("an event", f.Event("DataLost", loss.Slots))
}

func TestShardWithoutACopyReturnsEmpty(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(3, 0)
	old, shard := f.Pods(), f.Layout()[1]
	ledger := f.StartLedger()
	killed := f.Kill(shard.Primary)
	f.WaitConverged(f.Gone(shard.Primary))

	for _, write := range ledger.Close().Lost {
		require.True(t, shard.Member.Owns(harness.Slot(write.Key)) && write.At.Before(killed.Add(harness.InFlight)), "%s is lost", write)
	}
	requireLossOf(f, shard)
	assert.Equal(t, []string{"primary"}, joinTypes(f, podsSince(f, old)))
	requireStatusMatchesServers(f)
}

func TestEveryPodDeletedAtOnce(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(2, 1)
	deleteAll := func(f *harness.Fixture, options ...client.DeleteAllOfOption) {
		old := f.Pods()
		require.NoError(f.T, f.Client.DeleteAllOf(f.T.Context(), &corev1.Pod{}, append(options, client.InNamespace(f.Namespace))...))
		f.WaitConverged(f.Gone(old...))
	}

	f.Step("gracefully, the data survives", func(t *testing.T, f *harness.Fixture) {
		f.WithoutLoss(func() { deleteAll(f) })
		assert.Nil(t, f.Cluster().Status.LastDataLoss)
	})
	f.Step("by force, the cluster comes back empty", func(t *testing.T, f *harness.Fixture) {
		deleteAll(f, client.GracePeriodSeconds(0))
		assert.NotNil(t, f.Cluster().Status.LastDataLoss)
		f.Eventually("an event", f.Event("DataLost"))
		requireStatusMatchesServers(f)
		requireServedByName(f)
	})
}
