//go:build sandbox

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestDrain(t *testing.T) {
	for _, replicas := range []int32{1, 0} {
		t.Run(fmt.Sprintf("%d replicas", replicas), func(t *testing.T) {
			f := harness.New(t)
			f.Start(3, replicas)
			for _, node := range slices.Sorted(maps.Keys(f.Zones())) {
				f.Step(node, func(t *testing.T, f *harness.Fixture) {
					evicted := slices.DeleteFunc(f.Pods(), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node })
					f.Smoothly(func() {
						f.Drain(node)
						f.WaitConverged(f.Gone(evicted...))
					})
					assert.Nil(t, f.Cluster().Status.LastDataLoss)
				})
			}
		})
	}
}

func TestHandoverBeforeEviction(t *testing.T) {
	f := harness.New(t)
	f.Start(1, 1, harness.RequiredZones())
	taint := func(key string) func(*harness.Fixture, string) func() {
		return func(f *harness.Fixture, node string) func() { return f.Taint(node, key, corev1.TaintEffectNoSchedule) }
	}
	for _, notice := range []struct {
		name string
		give func(f *harness.Fixture, node string) (undo func())
	}{
		{"cordon", (*harness.Fixture).Cordon},
		{"cluster autoscaler", taint("ToBeDeletedByClusterAutoscaler")},
		{"Karpenter", taint("karpenter.sh/disrupted")},
	} {
		f.Step(notice.name, func(_ *testing.T, f *harness.Fixture) {
			pods, shard := f.Pods(), f.Layout()[0]
			f.Smoothly(func() {
				notice.give(f, shard.Primary.Spec.NodeName)
				f.WaitConverged(f.Serves(shard.Replicas[0]), f.SamePods(pods))
			})
		})
	}
}

// assertBudgets checks that each shard of a converged cluster has one budget, which selects just its pods.
func assertBudgets(f *harness.Fixture) {
	t := f.T
	t.Helper()
	cluster := f.Cluster()
	var budgets policyv1.PodDisruptionBudgetList
	require.NoError(t, f.Client.List(t.Context(), &budgets, client.InNamespace(f.Namespace)))
	var want, covered [][]string
	for _, shard := range f.Layout() {
		want = append(want, slices.Sorted(slices.Values(harness.Names(shard.Pods()))))
	}
	for _, budget := range budgets.Items {
		assert.True(t, metav1.IsControlledBy(&budget, cluster), "owner of %s", budget.Name)
		assert.Equal(t, fmt.Sprint(max(1, cluster.Spec.ReplicasPerShard)), budget.Spec.MinAvailable.String())
		assert.Equal(t, ptr.To(policyv1.IfHealthyBudget), budget.Spec.UnhealthyPodEvictionPolicy)
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		require.NoError(t, err)
		selected := slices.DeleteFunc(f.Pods(), func(pod corev1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) })
		covered = append(covered, slices.Sorted(slices.Values(harness.Names(selected))))
	}
	assert.ElementsMatch(t, want, covered)
}

func TestBudgetKeepsASyncedCopy(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(1, 1)
	assertBudgets(f)
	old, shard := f.Pods(), f.Layout()[0]
	requireRefused := func(why string) {
		t.Helper()
		err := f.Evict(shard.Primary, true)
		require.True(t, apierrors.IsTooManyRequests(err), "evicting the primary %s: %v", why, err)
	}

	f.SlowSnapshots(2*time.Millisecond, shard.Primary)
	f.WithoutLoss(func() {
		stop := f.Watch("a pod is ready only with its shard's data", func() error {
			for _, pod := range f.Pods() {
				if server, err := f.Ask(pod); err == nil && harness.IsReady(pod) && !server.HoldsKeys() {
					return fmt.Errorf("%s is ready and empty", pod.Name)
				}
			}
			return nil
		})
		f.Eventually("the replica's eviction", func() error { return f.Evict(shard.Replicas[0], false) })
		requireRefused("just after its replica")
		waitForNewServer(f, old)
		requireRefused("while its new replica syncs")
		f.WaitConverged(f.Gone(shard.Replicas[0]))
		stop()

		f.SlowSnapshots(0, shard.Primary)
		f.Eventually("the primary's eviction", func() error { return f.Evict(shard.Primary, false) })
		f.WaitConverged(f.Gone(shard.Primary))
	})
}
