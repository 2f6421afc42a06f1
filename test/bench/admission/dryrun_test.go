//go:build sandbox

package admission_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/fluxcd/pkg/ssa"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/internal/testbed"
	"github.com/valkeyoperator/valkey-operator/test/admission/rig"
)

// dryRunTarget bounds a dry run's time with the webhook, as a multiple of its time without.
const dryRunTarget = 1.5

// dryRun makes one server-side dry run.
type dryRun func(stand *rig.Rig, object *unstructured.Unstructured)

// measureDryRun asks two API servers in turn, one with the webhook and one without, so that a drift in the
// machine's speed hits both.
func measureDryRun(t *testing.T, guarded *rig.Rig) {
	bare, _ := startWithFleet(t)
	require.NoError(t, guarded.Register(t.Context()))
	t.Run("kubectl", func(t *testing.T) { compareDryRuns(t, guarded, bare, byKubectl(t), 60) })
	t.Run("Flux", func(t *testing.T) { compareDryRuns(t, guarded, bare, byFlux(t), 500) })
	t.Run("request", func(t *testing.T) { compareDryRuns(t, guarded, bare, byRequest(t), 500) })
}

func compareDryRuns(t *testing.T, guarded, bare *rig.Rig, run dryRun, samples int) {
	manifests, err := rig.Parse(fmt.Sprintf(clusterTemplate, 0, 0))
	require.NoError(t, err)
	for _, change := range []struct {
		name   string
		object *unstructured.Unstructured
	}{
		{"no change", manifests[0]},
		{"create", changed(t, manifests[0], "new", "metadata", "name")},
		{"spec change", changed(t, manifests[0], int64(4), "spec", "shards")},
	} {
		took := map[*rig.Rig][]time.Duration{}
		for range samples {
			for _, stand := range []*rig.Rig{guarded, bare} {
				object, started := change.object.DeepCopy(), time.Now()
				run(stand, object)
				took[stand] = append(took[stand], time.Since(started))
			}
		}
		with, without := percentile(took[guarded], 50), percentile(took[bare], 50)
		ratio := float64(with) / float64(without)
		t.Logf("%-12s p50 %v with the webhook, %v without, %.2f times", change.name, with, without, ratio)
		assert.LessOrEqual(t, ratio, dryRunTarget, change.name)
	}
}

func byKubectl(t *testing.T) dryRun {
	kubectl, cache := testbed.Tool(t, "kubectl"), t.TempDir()
	return func(stand *rig.Rig, object *unstructured.Unstructured) {
		body, err := object.MarshalJSON()
		require.NoError(t, err)
		command := exec.CommandContext(t.Context(), kubectl, "--kubeconfig", stand.Kubeconfig, "--cache-dir", cache,
			"apply", "--server-side", "--force-conflicts", "--dry-run=server", "--filename", "-")
		command.Stdin = bytes.NewReader(body)
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
	}
}

func byFlux(t *testing.T) dryRun {
	return func(stand *rig.Rig, object *unstructured.Unstructured) {
		manager := ssa.NewResourceManager(stand.Client, nil, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
		_, _, _, err := manager.Diff(t.Context(), object, ssa.DefaultDiffOptions())
		require.NoError(t, err)
	}
}

func byRequest(t *testing.T) dryRun {
	return func(stand *rig.Rig, object *unstructured.Unstructured) {
		body, err := object.MarshalJSON()
		require.NoError(t, err)
		require.NoError(t, stand.Client.Patch(t.Context(), object, client.RawPatch(types.ApplyPatchType, body),
			client.DryRunAll, client.FieldOwner("bench"), client.ForceOwnership))
	}
}
