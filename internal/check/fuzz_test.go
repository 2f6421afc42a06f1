package check

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/crd"
)

func readString(schemas crd.Schemas, text string) *revision {
	return readRevision(schemas, []string{stdinPath}, strings.NewReader(text))
}

// FuzzInput holds that no input panics, that findings point into the input, and that what check reads without
// complaint kubectl's decoder reads too, finding no object of this API that check did not.
func FuzzInput(f *testing.F) {
	for _, variants := range []map[string]string{encodings(f, sample(f)), layouts(f, sample(f))} {
		for _, text := range variants {
			f.Add(text)
		}
	}
	for _, text := range []string{"", soundMenu, aliasBomb(), soundCluster + soundCluster, "{{ a }}: [", "{}\n---\n? [a]\n: b", "{} \u00a0"} {
		f.Add(text)
	}
	schemas, err := crd.Load()
	require.NoError(f, err)
	previous := readString(schemas, sample(f))
	f.Fuzz(func(t *testing.T, input string) {
		current := readString(schemas, input)
		report := compare(readString(schemas, ""), current)
		require.NoError(t, compare(previous, current).Write(io.Discard, GitHub))
		text, err := readText(strings.NewReader(input))
		require.NoError(t, err)
		for _, finding := range report.Findings {
			require.True(t, finding.Line >= 1 && finding.Column >= 1 && finding.Line <= len(text)+1, finding)
			require.NotContains(t, finding.String(), "\n")
		}
		if report.Count(Unreadable) == 0 {
			count, err := countAsKubectl(text)
			if !utilyaml.IsJSONBuffer(text) { // after a JSON value, kubectl also fails on some scraps that hold no object
				require.NoError(t, err)
			}
			require.GreaterOrEqual(t, report.Checked, count)
		}
	})
}

func countAsKubectl(text []byte) (int, error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for count := 0; ; {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return count, err
		}
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(document.Raw, nil, nil)
		if object, ok := decoded.(*unstructured.Unstructured); err == nil && ok && object.GroupVersionKind().Group == v1alpha1.Group {
			count++
		}
	}
}
