package validation_test

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/crd"
	"github.com/valkeyoperator/valkey-operator/internal/validation"
	"github.com/valkeyoperator/valkey-operator/internal/validation/cases"
)

var (
	loadSchemas = sync.OnceValues(crd.Load)
	loadCases   = sync.OnceValues(cases.Load)
)

func table(t testing.TB) []cases.Case {
	t.Helper()
	all, err := loadCases()
	require.NoError(t, err)
	return all
}

// typed returns a manifest as the API server would hand it to the webhook, and fails if the schema refuses it.
func typed(t testing.TB, manifest *unstructured.Unstructured) runtime.Object {
	t.Helper()
	if manifest == nil {
		return nil
	}
	if manifest.GetKind() == "Namespace" {
		namespace := &corev1.Namespace{}
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, namespace))
		return namespace
	}
	schemas, err := loadSchemas()
	require.NoError(t, err)
	manifest = manifest.DeepCopy()
	schema := schemas[manifest.GetKind()]
	unknown, faults := schema.Normalize(manifest)
	require.Empty(t, unknown)
	require.Empty(t, append(faults, schema.Validate(manifest, nil)...))
	raw, err := manifest.MarshalJSON()
	require.NoError(t, err)
	object, fault := crd.Decode(manifest.GetKind(), raw)
	require.Nil(t, fault)
	return object
}

func worldOf(t testing.TB, manifests ...*unstructured.Unstructured) *validation.Snapshot {
	t.Helper()
	var objects []runtime.Object
	for _, manifest := range manifests {
		objects = append(objects, typed(t, manifest))
	}
	return validation.NewSnapshot(objects...)
}

func judge(t testing.TB, world validation.World, c cases.Case) validation.Findings {
	t.Helper()
	old, object := typed(t, c.Old), typed(t, c.New)
	switch c.Operation {
	case cases.Delete:
		return validation.ValidateDelete(world, old)
	case cases.Scale:
		return validation.ValidateScale(world, old.(*v1alpha1.ValkeyCluster), object.(*v1alpha1.ValkeyCluster).Spec.Shards)
	default:
		return validation.Validate(world, validation.Request{Old: old, New: object, ByOperator: c.ByOperator})
	}
}

func asWants(findings validation.Findings) []cases.Want {
	var wants []cases.Want
	for _, f := range findings {
		wants = append(wants, cases.Want{Severity: f.Severity.String(), Rule: string(f.Rule), Field: f.Field, Message: f.Message})
	}
	return wants
}

func TestTable(t *testing.T) {
	all := table(t)
	require.GreaterOrEqual(t, len(all), 150)
	everything := worldOf(t, cases.Stored(all)...)
	for _, c := range all {
		t.Run(c.Name, func(t *testing.T) {
			findings := judge(t, everything, c)
			assert.Equal(t, c.Want, asWants(findings), "among the objects of every case, as the webhook sees it")
			commit := worldOf(t, append(slices.Clone(c.Given), c.New)...)
			assert.Equal(t, c.Want, asWants(judge(t, commit, c)), "among its own objects after the change, as check sees it")

			for _, finding := range findings {
				assertFit(t, cmp.Or(c.New, c.Old).GetKind(), finding)
				if !strings.HasPrefix(finding.Message, "already so") {
					assert.Equal(t, finding.Full(), finding.String(), "an everyday warning must fit uncut")
				}
			}
		})
	}
}
