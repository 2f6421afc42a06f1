// Package chart tests what is shipped in deploy/: the chart, the files generated from it, and its companions.
package chart

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

var components = []string{"operator", "webhook"}

func deployPath(name string) string { return filepath.Join(testbed.Root(), "deploy", name) }

func readDeployFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(deployPath(name))
	require.NoError(t, err)
	return string(text)
}

// run returns the tool's stdout. The error holds its stderr.
func run(t *testing.T, stdin, tool string, args ...string) (string, error) {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), testbed.Tool(t, tool), args...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	// No test may reach the cluster of whoever runs it.
	command.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	stdout, err := command.Output()
	if err != nil {
		err = errors.Join(err, errors.New(stderr.String()))
	}
	return string(stdout), err
}

// template renders the chart without its CRDs, which are slow and depend on no value.
func template(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	return run(t, values, "helm", append([]string{
		"template", "valkey", deployPath("chart"), "--namespace=platform", "--set=crds.install=false", "--values=-",
	}, args...)...)
}

// manifest holds objects under "Kind/name".
type manifest map[string]*unstructured.Unstructured

func render(t *testing.T, values string, args ...string) manifest {
	t.Helper()
	text, err := template(t, values, args...)
	require.NoError(t, err)
	return parse(t, text)
}

func parse(t *testing.T, text string) manifest {
	t.Helper()
	objects := manifest{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object.Object != nil {
			key := object.GetKind() + "/" + object.GetName()
			require.NotContains(t, objects, key)
			objects[key] = object
		}
	}
}

// typed also fails on a field that T lacks.
func typed[T any](t *testing.T, objects manifest, key string) *T {
	t.Helper()
	require.NotNil(t, objects[key], "%s is not rendered", key)
	var object T
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[key].Object, &object, true))
	return &object
}

func deployment(t *testing.T, objects manifest, component string) *appsv1.Deployment {
	t.Helper()
	return typed[appsv1.Deployment](t, objects, "Deployment/valkey-"+component)
}

// changed lists the objects that differ between two renderings, or that only one has.
func changed(before, after manifest) []string {
	var keys []string
	for key, object := range before {
		if !reflect.DeepEqual(object, after[key]) {
			keys = append(keys, key)
		}
	}
	for key := range after {
		if before[key] == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

var renderedDefaults string

// defaultRendering runs helm once for all tests, none of which is parallel.
func defaultRendering(t *testing.T) string {
	t.Helper()
	if renderedDefaults == "" {
		text, err := template(t, "")
		require.NoError(t, err)
		renderedDefaults = text
	}
	return renderedDefaults
}
