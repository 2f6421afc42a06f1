//go:build sandbox

package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// migrationDelay stretches the move of a few hundred keys over a second or two.
const migrationDelay = 2 * time.Millisecond

// waitForMigration returns a primary that is at this moment the EXPORT or the IMPORT end of a slot migration.
func waitForMigration(f *harness.Fixture, operation string) (found corev1.Pod) {
	f.T.Helper()
	running := func(migration harness.Migration) bool { return migration.Operation == operation && migration.Running() }
	f.Eventually("a slot migration", func() error {
		for _, found = range f.Pods() {
			// A target's replicas list its imports too.
			if server, err := f.Ask(found); err != nil || !server.IsPrimary() {
				continue
			}
			if migrations, err := f.Migrations(found); err == nil && slices.ContainsFunc(migrations, running) {
				return nil
			}
		}
		return errors.New("none is running")
	})
	return found
}

func TestKillInMidMigration(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(2, 1)
	for _, step := range []struct {
		name, end string
		shards    int32
	}{
		{"source of a scale-out", "EXPORT", 3},
		{"target of a scale-in", "IMPORT", 2},
		{"target of a scale-out", "IMPORT", 3},
		{"source of a scale-in", "EXPORT", 2},
	} {
		f.Step(step.name, func(t *testing.T, f *harness.Fixture) {
			f.SlowSnapshots(migrationDelay, f.Pods()...)
			ledger := f.StartLedger()
			f.Edit(harness.Shards(step.shards))
			victim := waitForMigration(f, step.end)
			killed := f.Kill(victim)
			for _, pod := range f.Pods() {
				// Only for speed, so it does not matter that some pods are dead or not up yet.
				f.Do(pod, "CONFIG", "SET", "rdb-key-save-delay", 0)
			}
			f.WaitConverged(f.Gone(victim))
			ledger.Verify(killed)
			assert.Nil(t, f.Cluster().Status.LastDataLoss)
		})
	}
}

func TestDeletingANewShardsOnlyPodInMidImport(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(1, 0)
	source := f.Pods()
	f.SlowSnapshots(migrationDelay, source...)
	f.WithoutLoss(func() {
		f.Edit(harness.Shards(2))
		target := waitForMigration(f, "IMPORT")
		f.DeletePod(target)
		f.SlowSnapshots(0, source...)
		f.WaitConverged(f.Gone(target))
	})
	assert.Nil(t, f.Cluster().Status.LastDataLoss)
}

func TestKillInMidRoll(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(2, 1)
	old, layout := f.Pods(), f.Layout()
	for _, shard := range layout {
		f.SlowSnapshots(time.Millisecond, shard.Primary)
	}
	ledger := f.StartLedger()
	f.SetVersion(harness.NewVersion)

	first := waitForNewServer(f, old)
	f.Kill(first)
	second := waitForNewServer(f, append(slices.Clone(old), first))
	moving := slices.IndexFunc(layout, func(shard harness.Shard) bool { return harness.ShardIndex(shard.Primary) == harness.ShardIndex(second) })
	killed := f.Kill(layout[moving].Primary)

	f.WaitConverged(f.Gone(old...))
	ledger.Verify(killed)
	assert.Nil(t, f.Cluster().Status.LastDataLoss)
}

func TestScaleInRevertedHalfway(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(3, 1)
	pods := f.Pods()
	f.SlowSnapshots(migrationDelay, pods...)
	f.WithoutLoss(func() {
		f.Edit(harness.Shards(2))
		source := waitForMigration(f, "EXPORT")
		f.Edit(harness.Shards(3))
		f.SlowSnapshots(0, pods...)
		// Until the running migration ends, the slots are still even and the cluster looks settled.
		f.Eventually("the migration to end", func() error {
			migrations, err := f.Migrations(source)
			if slices.ContainsFunc(migrations, harness.Migration.Running) {
				return errors.New("it is running")
			}
			return err
		})
		f.WaitConverged()
	})
	assert.NoError(t, f.SamePods(pods)(), "the shard is refilled, not rebuilt")
}

func TestOperatorKilledDuringEachOperation(t *testing.T) {
	f := harness.New(t)
	// interrupt kills the operator as soon as begin returns.
	interrupt := func(f *harness.Fixture, begin func()) {
		f.T.Helper()
		pod, process := f.Operator()
		begin()
		f.KillOperatorProcess(pod, process)
	}

	f.Step("create", func(t *testing.T, f *harness.Fixture) {
		interrupt(f, func() {
			f.Create(2, 1)
			waitForNewServer(f, nil)
		})
		founders := f.Pods()
		f.WaitConverged()
		assert.Subset(t, harness.Names(f.Pods()), harness.Names(founders))
		f.Store(harness.DefaultKeys)
	})

	scale := func(shards int32) func(*harness.Fixture) []corev1.Pod {
		return func(f *harness.Fixture) []corev1.Pod {
			slowed := f.Pods()
			f.SlowSnapshots(migrationDelay, slowed...)
			f.Edit(harness.Shards(shards))
			waitForMigration(f, "EXPORT")
			f.SlowSnapshots(0, slowed...)
			return nil
		}
	}
	for _, operation := range []struct {
		name string
		// begin returns in the middle of the operation, with the pods that it is to remove.
		begin func(*harness.Fixture) []corev1.Pod
	}{
		{"scale-out", scale(3)},
		{"scale-in", scale(2)},
		{"more replicas", func(f *harness.Fixture) []corev1.Pod {
			old := f.Pods()
			f.Edit(harness.Replicas(2))
			waitForNewServer(f, old)
			return nil
		}},
		{"fewer replicas", func(f *harness.Fixture) []corev1.Pod {
			unchanged := sameNodes(f)
			f.Edit(harness.Replicas(1))
			f.Eventually("a node to leave", negate(unchanged))
			return nil
		}},
		{"roll", func(f *harness.Fixture) []corev1.Pod {
			old, sameOwners := f.Pods(), sameOwners(f)
			f.SetVersion(harness.NewVersion)
			f.Eventually("the first failover", negate(sameOwners))
			return old
		}},
		{"handover", func(f *harness.Fixture) []corev1.Pod {
			primary := f.Layout()[0].Primary
			f.DeletePod(primary)
			return []corev1.Pod{primary}
		}},
	} {
		f.Step(operation.name, func(_ *testing.T, f *harness.Fixture) {
			f.WithoutLoss(func() {
				var removed []corev1.Pod
				interrupt(f, func() { removed = operation.begin(f) })
				f.WaitConverged(f.Gone(removed...))
			})
			requireStatusMatchesServers(f)
		})
	}

	f.Step("failover", func(_ *testing.T, f *harness.Fixture) {
		primary := f.Layout()[0].Primary
		ledger := f.StartLedger()
		var killed time.Time
		interrupt(f, func() { killed = f.Kill(primary) })
		f.WaitConverged(f.Gone(primary))
		ledger.Verify(killed)
	})
	f.Step("delete", func(_ *testing.T, f *harness.Fixture) {
		interrupt(f, func() { f.DeleteObject(f.Cluster()) })
		waitUntilNothingIsLeft(f)
	})
}

func negate(check harness.Check) harness.Check {
	return func() error {
		if check() == nil {
			return errors.New("nothing has changed")
		}
		return nil
	}
}
