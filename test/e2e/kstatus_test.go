//go:build sandbox

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// fluxVerdict is what Flux's health check makes of one of our objects.
func fluxVerdict(t *testing.T, kind string, object client.Object) *kstatus.Result {
	t.Helper()
	fields, err := apiruntime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(t, err)
	generic := &unstructured.Unstructured{Object: fields}
	generic.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	result, err := kstatus.Compute(generic)
	require.NoError(t, err)
	return result
}

func waitForVerdict(f *harness.Fixture, kind, name string, object client.Object, want kstatus.Status, text string) {
	f.T.Helper()
	f.Eventually(fmt.Sprintf("Flux to see the %s as %s", kind, want), func() error {
		if err := f.Get(name, object); err != nil {
			return err
		}
		if result := fluxVerdict(f.T, kind, object); result.Status != want || !strings.Contains(result.Message, text) {
			return fmt.Errorf("it sees %s: %s", result.Status, result.Message)
		}
		return nil
	})
}

func TestKstatus(t *testing.T) {
	t.Parallel()
	f := harness.NewWithoutMenu(t)
	history := harness.Record(f, &v1alpha1.ValkeyCluster{})
	waitForCluster := func(want kstatus.Status, text string) {
		t.Helper()
		waitForVerdict(f, v1alpha1.KindCluster, f.Name, &v1alpha1.ValkeyCluster{}, want, text)
	}

	f.CreateObject(f.NewConfig())
	f.Create(1, 1)
	missingImage := fmt.Sprintf("ValkeyImage %q not found", f.Namespace)
	waitForCluster(kstatus.FailedStatus, missingImage)
	waitForVerdict(f, v1alpha1.KindConfig, f.Namespace, &v1alpha1.ValkeyConfig{}, kstatus.FailedStatus, missingImage)

	f.CreateObject(f.NewImage())
	waitForCluster(kstatus.CurrentStatus, "")
	waitForVerdict(f, v1alpha1.KindConfig, f.Namespace, &v1alpha1.ValkeyConfig{}, kstatus.CurrentStatus, "")
	waitForVerdict(f, v1alpha1.KindImage, f.Namespace, &v1alpha1.ValkeyImage{}, kstatus.CurrentStatus, "")
	f.WaitSettled()
	f.Store(harness.DefaultKeys)

	f.Edit(harness.Shards(2))
	waitForCluster(kstatus.CurrentStatus, "")
	assert.Len(t, f.Layout(), 2, "Current before the slots had moved")

	f.Edit(harness.NodeSelector(impossibleSelector))
	waitForCluster(kstatus.FailedStatus, unschedulable)
	f.Edit(harness.NodeSelector(nil))
	waitForCluster(kstatus.CurrentStatus, "")

	// A roll that comes from the menu leaves the generation as it is, so only conditions can show it.
	old := f.Pods()
	f.SetVersion(harness.NewVersion)
	waitForCluster(kstatus.InProgressStatus, "")
	waitForCluster(kstatus.CurrentStatus, "")
	for _, shard := range f.Layout() {
		assert.False(t, harness.Includes(old, shard.Primary), "Current before the roll had ended")
	}
	f.RequireStored()

	f.DeleteObject(f.Cluster())
	f.Eventually("the watch to show the deletion", func() error {
		if revisions := history(); !revisions[len(revisions)-1].Deleted {
			return errors.New("the cluster remains")
		}
		return nil
	})

	var stages []kstatus.Status
	active := false
	for _, revision := range history() {
		cluster := revision.Object
		verdict := fluxVerdict(t, v1alpha1.KindCluster, cluster).Status
		stages = append(stages, verdict)
		if verdict == kstatus.CurrentStatus {
			assert.Equal(t, cluster.Spec.Shards, cluster.Status.ShardCount, "shards while Current")
			assert.Len(t, cluster.Status.Nodes, int(cluster.Spec.Shards)*2, "nodes while Current")
		}
		active = active || cluster.Status.State == v1alpha1.StateActive
		if active {
			assert.Equal(t, v1alpha1.StateActive, cluster.Status.State, "once Active, always Active")
		}
	}
	const working, failed, current = kstatus.InProgressStatus, kstatus.FailedStatus, kstatus.CurrentStatus
	assert.Equal(t, []kstatus.Status{
		working, failed, working, current, // created before its image
		working, current, // scaled
		working, failed, working, current, // a bad change and its revert
		working, current, // rolled
		kstatus.TerminatingStatus,
	}, slices.Compact(stages))
}
