// Package admission_test holds the webhook program, its shipped registration and `webhook check` against a real
// API server. The tests share that server and run one after another, as some stop the webhook.
package admission_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/internal/validation/cases"
	"github.com/valkeyoperator/valkey-operator/test/admission/rig"
)

var (
	stand    *rig.Rig
	operator client.Client
	table    []cases.Case
)

func TestMain(m *testing.M) {
	ctx := context.Background()
	code := 1
	var err error
	if stand, err = rig.Start(ctx); err == nil {
		if err = prepare(ctx); err == nil {
			code = m.Run()
		}
		err = errors.Join(err, stand.Stop())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// prepare stores the table's objects before the webhook is registered, since some are faulty on purpose.
func prepare(ctx context.Context) error {
	var err error
	if table, err = cases.Load(); err != nil {
		return err
	}
	if operator, err = stand.As(rig.OperatorUsername); err != nil {
		return err
	}
	for _, object := range cases.Stored(table) {
		if err := stand.Client.Create(ctx, object.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	if err := stand.Webhook.Start(ctx); err != nil {
		return err
	}
	return stand.Register(ctx)
}

func parse(t *testing.T, format string, args ...any) []*unstructured.Unstructured {
	t.Helper()
	objects, err := rig.Parse(fmt.Sprintf(format, args...))
	require.NoError(t, err)
	return objects
}

// clusterYAML is a sound cluster in the namespace default, but for its config. More lines of spec may follow it.
func clusterYAML(name string) string {
	return `apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyCluster
metadata:
  name: ` + name + `
  namespace: default
spec:
  configRef: absent
  shards: 3
  replicasPerShard: 1
`
}

func newCluster(t *testing.T, name, moreSpec string) *unstructured.Unstructured {
	t.Helper()
	return parse(t, "%s", clusterYAML(name)+moreSpec)[0]
}

// store creates an object for the length of a test. The operator removes it, as no protection stops the operator.
func store(t *testing.T, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	require.NoError(t, stand.Client.Create(t.Context(), object))
	removeAfterwards(t, object)
	return object
}

func removeAfterwards(t *testing.T, objects ...*unstructured.Unstructured) {
	t.Cleanup(func() {
		for _, object := range objects {
			require.NoError(t, client.IgnoreNotFound(operator.Delete(context.Background(), object)))
		}
	})
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

// requireUntouched fails if an object was changed, deleted, or deleted and made again.
func requireUntouched(t *testing.T, object *unstructured.Unstructured) {
	t.Helper()
	require.Equal(t, object, fetch(t, object))
}

func fetch(t *testing.T, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(object.GroupVersionKind())
	require.NoError(t, stand.Client.Get(t.Context(), client.ObjectKeyFromObject(object), live))
	return live
}
