//go:build sandbox

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestLosingAPrimary(t *testing.T) {
	for _, shards := range []int32{1, 2, 3} {
		t.Run(fmt.Sprintf("%d shards", shards), func(t *testing.T) {
			f := harness.New(t)
			f.Start(shards, 1)

			f.Step("pod deleted", func(_ *testing.T, f *harness.Fixture) {
				primary := f.Layout()[0].Primary
				f.Smoothly(func() {
					f.DeletePod(primary)
					f.WaitConverged(f.Gone(primary))
				})
			})
			f.Step("process killed", func(t *testing.T, f *harness.Fixture) {
				old, shard := f.Pods(), f.Layout()[0]
				ledger := f.StartLedger()
				killed := f.Kill(shard.Primary)
				f.WaitConverged(f.Gone(shard.Primary))
				f.RequireStallWithin(harness.CrashStall, ledger.Verify(killed))

				assert.NoError(t, f.Serves(shard.Replicas[0])())
				assert.Equal(t, []string{"replica"}, joinTypes(f, podsSince(f, old)))
				assert.Nil(t, f.Cluster().Status.LastDataLoss)
				f.Eventually("an event", f.Event("Failover", "promoted "+shard.Replicas[0].Name))
				requireStatusMatchesServers(f)
			})
		})
	}
}

func TestDeletingAPrimaryWithoutReplica(t *testing.T) {
	f := harness.New(t)
	f.Start(2, 0)
	primary := f.Layout()[0].Primary
	f.Smoothly(func() {
		f.DeletePod(primary)
		f.WaitConverged(f.Gone(primary))
	})
	assert.Nil(t, f.Cluster().Status.LastDataLoss)
}

func shortGracePeriod(config *v1alpha1.ValkeyConfigSpec) {
	config.Pod = &v1alpha1.PodOptions{TerminationGracePeriodSeconds: new(int64(3))}
}

func TestDeletingAPrimaryWhileTheOperatorIsDown(t *testing.T) {
	f := harness.New(t)
	f.EditConfig(shortGracePeriod)
	f.Start(3, 1)
	shard := f.Layout()[0]
	restart := f.StopOperator()
	f.WithoutLoss(func() {
		f.DeletePod(shard.Primary)
		f.Eventually("the server's own failover", harness.All(f.Gone(shard.Primary), f.Serves(shard.Replicas[0])))
		restart()
		f.WaitConverged()
	})
}

func TestFrozenPrimaryWithMajority(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(3, 1)
	shard := f.Layout()[0]
	ledger := f.StartLedger()
	f.Freeze(shard.Primary)
	frozen := time.Now()

	// Valkey elects only after its node timeout of 5 s, so an earlier promotion would be a forced one.
	f.Consistently(3*time.Second, "the replica waiting for an election", isReplica(f, shard.Replicas[0]))
	f.Within(20*time.Second, "the election", f.Serves(shard.Replicas[0]))
	f.WaitConverged(f.Gone(shard.Primary))
	ledger.Verify(frozen)
}

func TestFrozenPrimaryWithoutMajority(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(1, 1)
	shard := f.Layout()[0]
	f.WithoutLoss(func() {
		thaw := f.Freeze(shard.Primary)
		f.Consistently(12*time.Second, "no takeover while Kubernetes sees the primary alive", isReplica(f, shard.Replicas[0]))
		assert.NoError(t, notReady(f)())
		thaw()
		f.WaitConverged(f.Serves(shard.Primary))
	})
}

func TestAHungPrimaryIsEndedByItsProbe(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	// The kubelet waits out the grace period as well.
	f.EditConfig(shortGracePeriod)
	f.Start(1, 1)
	shard := f.Layout()[0]
	f.Freeze(shard.Primary)
	frozen := time.Now()

	f.Consistently(time.Minute, "a minute's patience with the primary", isReplica(f, shard.Replicas[0]))
	// A new pod has its first probe within 45 s, three take 70 s to fail, and the kill takes 5 s.
	f.Within(75*time.Second, "the promotion", f.Serves(shard.Replicas[0]))
	t.Logf("promoted after %s", time.Since(frozen).Round(time.Second))
	f.WaitConverged(f.Gone(shard.Primary))
	f.RequireStored()
}

func TestRepairWhileTheConfigIsMissing(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.SetSetting("maxmemory-policy", "allkeys-lfu")
	f.Start(1, 1)
	f.DeleteObject(f.NewConfig())
	missing := fmt.Sprintf("ValkeyConfig %q not found", f.Namespace)
	f.WaitStalled(missing)

	old, replica := f.Pods(), f.Layout()[0].Replicas[0]
	f.WithoutLoss(func() {
		f.Kill(replica)
		f.WaitSettled(f.Gone(replica))
	})
	assert.Equal(t, []string{"replica"}, joinTypes(f, podsSince(f, old)))
	assert.NoError(t, f.SettingIs("maxmemory-policy", "allkeys-lfu")(), "the repair used the last valid config")
	f.WaitStalled(missing)

	repaired := f.Pods()
	f.CreateObject(f.NewConfig())
	f.WaitConverged(f.SamePods(repaired))
}
