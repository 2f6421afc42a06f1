//go:build sandbox

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// changeShape applies an edit that alters the cluster's shape, under writers that may neither lose nor stall.
func changeShape(f *harness.Fixture, change harness.Change) {
	f.T.Helper()
	f.Smoothly(func() {
		f.Edit(change)
		f.WaitConverged()
	})
	requireStatusMatchesServers(f)
	assertBudgets(f)
}

func TestScaleShards(t *testing.T) {
	f := harness.New(t)
	f.Start(3, 1)

	f.Step("3 to 4 through kubectl scale", func(t *testing.T, f *harness.Fixture) {
		old, before := f.Pods(), f.Layout()
		history := harness.Record(f, &v1alpha1.ValkeyNode{})
		stop := f.Watch("a new shard has its replica before its slots", func() error {
			for _, pod := range podsSince(f, old) {
				if server, err := f.Ask(pod); err == nil && server.View.Myself().Owned() > 0 && server.OnlineReplicas() == 0 {
					return fmt.Errorf("%s has slots and no replica", pod.Name)
				}
			}
			return nil
		})
		f.Smoothly(func() {
			_, err := f.Kubectl("scale", "valkeycluster", f.Name, "--replicas=4")
			require.NoError(t, err)
			f.WaitConverged()
		})
		stop()
		requireStatusMatchesServers(f)
		assertBudgets(f)
		scale, err := f.Kubectl("get", "valkeycluster", f.Name, "--subresource=scale", "--output=jsonpath={.spec.replicas} {.status.replicas}")
		require.NoError(t, err)
		assert.Equal(t, "4 4", scale)

		for _, shard := range before {
			server, err := f.Ask(shard.Primary)
			require.NoError(t, err)
			for slot := range harness.SlotCount {
				if server.View.Myself().Owns(slot) && !shard.Member.Owns(slot) {
					t.Fatalf("slot %d moved needlessly to the old primary %s", slot, shard.Primary.Name)
				}
			}
		}

		assert.True(t, slices.ContainsFunc(history(), func(revision harness.Revision[*v1alpha1.ValkeyNode]) bool {
			return revision.Object.Labels[v1alpha1.LabelJoinType] == "shard"
		}), "no node joined as a shard")
		assert.Equal(t, []string{"", "replica"}, joinTypes(f, podsSince(f, old)), "once joined, only the replica keeps its label")
	})
	f.Step("4 to 3", func(_ *testing.T, f *harness.Fixture) { changeShape(f, harness.Shards(3)) })
}

func TestScaleFromOneServer(t *testing.T) {
	f := harness.New(t)
	f.Start(1, 0)
	f.Step("1 to 3 shards", func(_ *testing.T, f *harness.Fixture) { changeShape(f, harness.Shards(3)) })
	f.Step("3 to 1 shards", func(_ *testing.T, f *harness.Fixture) { changeShape(f, harness.Shards(1)) })

	primary := f.Pods()
	f.Step("0 to 2 replicas", func(t *testing.T, f *harness.Fixture) {
		changeShape(f, harness.Replicas(2))
		assert.Equal(t, []string{"replica", "replica"}, joinTypes(f, podsSince(f, primary)))
	})
	f.Step("2 to 0 replicas", func(t *testing.T, f *harness.Fixture) {
		changeShape(f, harness.Replicas(0))
		assert.NoError(t, f.SamePods(primary)())
	})
}

func TestScaleInThatWouldNotFit(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.SetSetting("maxmemory", "40mb")
	f.Create(2, 0)
	f.WaitConverged()
	f.Store(44_000)

	stop := f.Watch("nothing moves", harness.All(sameOwners(f), f.SamePods(f.Pods())))
	f.Edit(harness.Shards(1))
	f.WaitStalled("maxmemory")
	stop()
	assert.Regexp(t, `would need \d+\.\d MiB and its maxmemory allows 40\.0 MiB`, f.Cluster().Status.Message, "the message gives the figures")
	for _, pod := range f.Pods() {
		migrations, err := f.Migrations(pod)
		require.NoError(t, err)
		assert.Empty(t, migrations)
	}

	f.WithoutLoss(func() {
		f.SetSetting("maxmemory", "200mb")
		f.WaitConverged()
	})
}

func TestKeysInOtherDatabasesHoldSlots(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.SetSetting("cluster-databases", "2")
	f.Start(1, 0)
	server := f.Dial(harness.Address(f.Pods()[0]), f.Access())
	defer func() { assert.NoError(t, server.Close()) }()
	require.NoError(t, server.Do(t.Context(), "SELECT", 1).Err())
	require.NoError(t, server.Set(t.Context(), "elsewhere", "x", 0).Err())

	f.WithoutLoss(func() {
		f.Edit(harness.Shards(2))
		f.WaitStalled("keys outside database 0")
		assert.EqualValues(t, 1, f.Cluster().Status.ShardCount)
		require.NoError(t, server.Del(t.Context(), "elsewhere").Err())
		f.WaitConverged()
	})
}

func TestScaleInThatWouldExceedTheMemoryLimit(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.EditConfig(func(config *v1alpha1.ValkeyConfigSpec) {
		config.Resources = &v1alpha1.Resources{Memory: new(v1alpha1.NewScalar("50Mi"))}
	})
	f.Create(2, 0)
	f.WaitConverged()
	f.Store(44_000)

	stop := f.Watch("nothing moves", harness.All(sameOwners(f), f.SamePods(f.Pods())))
	f.Edit(harness.Shards(1))
	f.WaitStalled("memory limit allows 40.0 MiB")
	stop()
}
