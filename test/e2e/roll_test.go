//go:build sandbox

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestRollWithReplicas(t *testing.T) {
	f := harness.New(t)
	f.Start(3, 1, harness.RequiredZones("zone-a", "zone-b", "zone-c"))

	f.Step("upgrade in three zones", func(t *testing.T, f *harness.Fixture) {
		f.Smoothly(func() { f.Roll(func() { f.SetVersion(harness.NewVersion) }) })
		assert.NoError(t, spreadOver(f, "zone-a", "zone-b", "zone-c")())
		requireStatusMatchesServers(f)
	})
	f.Step("change to two zones", func(t *testing.T, f *harness.Fixture) {
		f.Smoothly(func() { f.Roll(func() { f.Edit(harness.RequiredZones("zone-b", "zone-c")) }) })
		assert.NoError(t, spreadOver(f, "zone-b", "zone-c")())
	})
	f.Step("the order of zones is irrelevant", func(_ *testing.T, f *harness.Fixture) {
		unchanged := sameNodes(f)
		f.Edit(harness.RequiredZones("zone-c", "zone-b"))
		f.WaitReady()
		f.Consistently(time.Second, "the same nodes", unchanged)
	})
}

func TestRollWithoutReplicas(t *testing.T) {
	f := harness.New(t)
	f.Start(2, 0)
	f.Smoothly(func() { f.Roll(func() { f.SetVersion(harness.NewVersion) }) })
}

// An idle primary that never had a replica is at offset 0, just like a new replica with no data. Slow
// snapshots give an operator that trusts offsets the time to fail over to the empty one.
func TestRollWhileIdle(t *testing.T) {
	t.Parallel()
	for _, replicas := range []int32{0, 1} {
		t.Run(fmt.Sprintf("%d replicas", replicas), func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			f.Start(1, replicas)
			f.SlowSnapshots(500*time.Microsecond, f.Pods()...)
			f.Roll(func() { f.SetVersion(harness.NewVersion) })
			f.RequireStored()
		})
	}
}

func TestBadChangeStopsAtOnePod(t *testing.T) {
	t.Parallel()
	const missingRepository = "registry.invalid/valkey"
	f := harness.New(t)
	f.Start(2, 1)
	setRepository := func(repository string) func(*harness.Fixture) {
		return func(f *harness.Fixture) {
			f.EditImage(func(image *v1alpha1.ValkeyImageSpec) { image.Repository = repository })
		}
	}
	setSelector := func(selector map[string]string) func(*harness.Fixture) {
		return func(f *harness.Fixture) { f.Edit(harness.NodeSelector(selector)) }
	}
	setPod := func(pod *v1alpha1.PodOptions) func(*harness.Fixture) {
		return func(f *harness.Fixture) { f.EditConfig(func(config *v1alpha1.ValkeyConfigSpec) { config.Pod = pod }) }
	}

	for _, bad := range []struct {
		name           string
		change, revert func(*harness.Fixture)
		explanation    string
		pendingPods    int
	}{
		{"missing image", setRepository(missingRepository), setRepository(harness.Repository), missingRepository, 1},
		{"impossible selector", setSelector(impossibleSelector), setSelector(nil), unschedulable, 1},
		{"pod not admitted", setPod(&v1alpha1.PodOptions{ServiceAccountName: "absent"}), setPod(nil), `serviceaccount "absent" not found`, 0},
	} {
		f.Step(bad.name, func(t *testing.T, f *harness.Fixture) {
			old := f.Pods()
			stop := f.Watch("nothing is retired, and at most one pod added", harness.All(sameOwners(f), func() error {
				pods := slices.DeleteFunc(f.Pods(), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
				kept := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !harness.Includes(old, pod) })
				if len(kept) != len(old) || len(pods) > len(old)+1 {
					return fmt.Errorf("pods were %v and are %v", harness.Names(old), harness.Names(pods))
				}
				return nil
			}))
			f.WithoutLoss(func() {
				bad.change(f)
				f.WaitStalled(bad.explanation)
				assert.Len(t, podsSince(f, old), bad.pendingPods)
				assert.NoError(t, f.Condition(v1alpha1.ConditionAvailable, metav1.ConditionTrue)())
				f.Eventually("an event that explains it", f.Event("Stalled", bad.explanation))

				bad.revert(f)
				f.WaitConverged(f.SamePods(old))
			})
			stop()
			requireStatusMatchesServers(f)
		})
	}
}

func TestCrashingReplacementsBackOff(t *testing.T) {
	t.Parallel()
	const setting = "from-the-future"
	f := harness.New(t)
	f.Start(1, 1)
	old := f.Pods()
	config := f.NewConfig()

	f.WithoutLoss(func() {
		require.NoError(t, f.Patch(config, func() {
			config.Annotations = map[string]string{v1alpha1.AnnotationAllowSettings: setting}
			config.Spec.Valkey = map[string]v1alpha1.Scalar{setting: v1alpha1.NewScalar("yes")}
		}))
		f.WaitStalled("exited while joining", setting)
		var third v1alpha1.ValkeyNode
		f.Eventually("a third retry", func() error {
			for _, third = range f.Nodes() {
				if third.Spec.Attempt == 3 {
					return nil
				}
			}
			return errors.New("there is none")
		})
		f.Consistently(5*time.Second, "the back-off", harness.All(f.Condition(v1alpha1.ConditionStalled, metav1.ConditionTrue, setting), func() error {
			return f.Get(third.Name, &v1alpha1.ValkeyNode{})
		}))

		f.EditConfig(func(config *v1alpha1.ValkeyConfigSpec) { config.Valkey = nil })
		f.WaitConverged(f.SamePods(old))
	})
}
