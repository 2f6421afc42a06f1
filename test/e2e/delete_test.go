//go:build sandbox

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// waitUntilNothingIsLeft allows half of a pod's grace period, so it fails if a primary waits for a handover.
func waitUntilNothingIsLeft(f *harness.Fixture) {
	f.T.Helper()
	f.Within(30*time.Second, "everything to go", func() error {
		var left []string
		for _, list := range []client.ObjectList{
			&v1alpha1.ValkeyClusterList{}, &v1alpha1.ValkeyNodeList{}, &corev1.PodList{}, &corev1.ServiceList{},
			&corev1.SecretList{}, &corev1.ConfigMapList{}, &policyv1.PodDisruptionBudgetList{},
		} {
			if err := f.Client.List(f.T.Context(), list, client.InNamespace(f.Namespace)); err != nil {
				return err
			}
			if err := meta.EachListItem(list, func(item apiruntime.Object) error {
				if object := item.(client.Object); object.GetName() != "kube-root-ca.crt" {
					left = append(left, fmt.Sprintf("%T %s %v", object, object.GetName(), object.GetFinalizers()))
				}
				return nil
			}); err != nil {
				return err
			}
			if len(left) > 0 {
				return fmt.Errorf("%v remain", left)
			}
		}
		return nil
	})
}

// requireNoRepair fails the test, at its end, if a ValkeyNode is added or a loss is reported from now on.
func requireNoRepair(f *harness.Fixture) {
	f.T.Helper()
	names := harness.Names(f.Pods())
	nodes, clusters := harness.Record(f, &v1alpha1.ValkeyNode{}), harness.Record(f, &v1alpha1.ValkeyCluster{})
	f.T.Cleanup(func() {
		for _, revision := range nodes() {
			require.Contains(f.T, names, revision.Object.Name, "a node was added to a cluster that was being deleted")
		}
		for _, revision := range clusters() {
			require.Nil(f.T, revision.Object.Status.LastDataLoss)
		}
	})
}

func TestDelete(t *testing.T) {
	t.Parallel()
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			f.Start(2, 1)
			requireNoRepair(f)
			f.DeleteObject(f.Cluster(), client.PropagationPolicy(policy))
			waitUntilNothingIsLeft(f)
		})
	}
}

// The garbage collector or a user may delete the pods first, with their whole grace period.
func TestDeleteWhileHooksWait(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"plaintext", "TLS"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			if transport == "TLS" {
				f.Start(1, 1, f.WithTLS())
			} else {
				f.Start(1, 1)
			}
			setPaused(f, true)
			pods := f.Pods()
			for _, pod := range pods {
				f.DeletePod(pod)
			}
			f.Consistently(3*time.Second, "the hooks holding the primary and its replica", func() error {
				_, first := f.Ask(pods[0])
				_, second := f.Ask(pods[1])
				return errors.Join(first, second)
			})
			f.DeleteObject(f.Cluster())
			f.Within(30*time.Second, "the pods to go", f.Gone(pods...))
		})
	}
}

func TestDeleteNamespace(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(2, 1, func(spec *v1alpha1.ValkeyClusterSpec) { spec.DeletionProtection = true })
	requireNoRepair(f)
	f.DeleteObject(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}})
	// Having deleted the pods, Kubernetes returns for the rest only after half their grace period.
	f.Within(90*time.Second, "the namespace to go", absent(f, f.Namespace, &corev1.Namespace{}))
}
