//go:build sandbox

// Package e2e runs the shipped manifests on real kubelets, one topic a file.
//
// A test that measures stalls, or touches Kubernetes nodes, the operator or the webhook, runs alone.
// The others are parallel, and Go starts them after the last of those.
package e2e

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// impossibleSelector matches no node, and unschedulable is what the scheduler says of it.
var impossibleSelector = map[string]string{"example.com/hardware": "absent"}

const unschedulable = "didn't match Pod's node affinity/selector"

// spreadOver holds when every pod is in one of the zones and no shard is in a single one.
func spreadOver(f *harness.Fixture, zones ...string) harness.Check {
	zoneOf := f.Zones()
	return func() error {
		used := map[string]map[string]bool{}
		for _, pod := range f.Pods() {
			shard, zone := harness.ShardIndex(pod), zoneOf[pod.Spec.NodeName]
			if !slices.Contains(zones, zone) {
				return fmt.Errorf("pod %s is in zone %q", pod.Name, zone)
			}
			if used[shard] == nil {
				used[shard] = map[string]bool{}
			}
			used[shard][zone] = true
		}
		for shard, zones := range used {
			if len(zones) < 2 {
				return fmt.Errorf("shard %s is only in %v", shard, slices.Collect(maps.Keys(zones)))
			}
		}
		return nil
	}
}

// podsSince returns the cluster's pods that are not among old.
func podsSince(f *harness.Fixture, old []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(f.Pods(), func(pod corev1.Pod) bool { return harness.Includes(old, pod) })
}

// waitForNewServer waits until a pod that is not among old answers, and returns it.
func waitForNewServer(f *harness.Fixture, old []corev1.Pod) (found corev1.Pod) {
	f.T.Helper()
	f.Eventually("a new server", func() error {
		for _, found = range podsSince(f, old) {
			if _, err := f.Ask(found); err == nil {
				return nil
			}
		}
		return errors.New("none answers")
	})
	return found
}

// joinTypes returns the join-type labels of the pods' ValkeyNodes, sorted.
func joinTypes(f *harness.Fixture, pods []corev1.Pod) []string {
	f.T.Helper()
	var types []string
	for _, pod := range pods {
		var node v1alpha1.ValkeyNode
		require.NoError(f.T, f.Get(pod.Name, &node))
		assert.NotContains(f.T, pod.Labels, "valkey.gomomento.com/join-type", "the label is for ValkeyNodes only")
		types = append(types, node.Labels["valkey.gomomento.com/join-type"])
	}
	slices.Sort(types)
	return types
}

// sameNodes holds while the cluster has the ValkeyNodes that it has now, with none on its way out.
func sameNodes(f *harness.Fixture) harness.Check {
	describe := func() []string {
		var nodes []string
		for _, node := range f.Nodes() {
			nodes = append(nodes, fmt.Sprintf("%s %s deleting=%t", node.Name, node.Spec.Lifecycle, node.DeletionTimestamp != nil))
		}
		return nodes
	}
	before := describe()
	return func() error {
		if now := describe(); !slices.Equal(before, now) {
			return fmt.Errorf("the ValkeyNodes were %q and are %q", before, now)
		}
		return nil
	}
}

// sameOwners holds while each primary of now keeps exactly its slots.
func sameOwners(f *harness.Fixture) harness.Check {
	f.T.Helper()
	layout := f.Layout()
	return func() error {
		for _, shard := range layout {
			server, err := f.Ask(shard.Primary)
			if err != nil {
				return err
			}
			if slots := server.View.Myself().SlotText(); slots != shard.Member.SlotText() {
				return fmt.Errorf("%s owned %s and owns %q", shard.Primary.Name, shard.Member.SlotText(), slots)
			}
		}
		return nil
	}
}

// isReplica holds while the pod's server follows another.
func isReplica(f *harness.Fixture, pod corev1.Pod) harness.Check {
	return func() error {
		server, err := f.Ask(pod)
		if err == nil && server.IsPrimary() {
			err = fmt.Errorf("%s is a primary", pod.Name)
		}
		return err
	}
}

// notReady holds when the operator reports Ready as false or unknown.
func notReady(f *harness.Fixture) harness.Check {
	f.T.Helper()
	return f.Status(func(status *v1alpha1.ValkeyClusterStatus) error {
		if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
			return errors.New("the cluster is Ready")
		}
		return nil
	})
}

// absent holds when the object does not exist.
func absent(f *harness.Fixture, name string, kind client.Object) harness.Check {
	return func() error {
		if err := f.Get(name, kind); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%T %s remains, with finalizers %v", kind, name, kind.GetFinalizers())
	}
}
