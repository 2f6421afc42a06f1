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
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// It is serial, as it edits the webhook's registration.
func TestBypassedAdmissionIsHeldBack(t *testing.T) {
	const reserved = v1alpha1.ReservedPrefix + "mine"
	f := harness.New(t)
	f.SetSetting("maxmemory", "64mb")
	f.Start(1, 1)
	unaffected := func(f *harness.Fixture) harness.Check {
		return harness.All(f.SettingIs("maxmemory", "67108864"), func() error {
			for _, pod := range f.Pods() {
				if _, has := pod.Annotations[reserved]; has {
					return fmt.Errorf("pod %s has the annotation %s", pod.Name, reserved)
				}
			}
			return nil
		})
	}

	f.Step("a setting in Kubernetes' units", func(t *testing.T, f *harness.Fixture) {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"valkey":{"maxmemory":"2Gi"}}}`))
		store := func() error { return f.Client.Patch(t.Context(), f.NewConfig(), patch) }
		words := refusalWords(t, store())
		exemptFromAdmission(f, f.NewConfig().Name)
		f.Eventually("the config to be stored", store)
		requireHeldBack(f, words, unaffected(f), func() { f.SetSetting("maxmemory", "64mb") })
	})

	f.Step("a reserved pod annotation", func(t *testing.T, f *harness.Fixture) {
		patch := fmt.Sprintf(`{"spec":{"podAnnotations":{%q:"x"}}}`, reserved)
		words := refusalWords(t, f.Client.Patch(t.Context(), f.Cluster(), client.RawPatch(types.MergePatchType, []byte(patch))))
		// The registration leaves the operator's own account out.
		operator := "system:serviceaccount:" + harness.ProductNamespace + ":valkey-operator"
		_, err := f.Kubectl("patch", "valkeycluster", f.Name, "--type=merge", "--patch", patch, "--as", operator)
		require.NoError(t, err)
		requireHeldBack(f, words, unaffected(f), func() {
			f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.PodAnnotations = nil })
		})
	})
}

// requireHeldBack follows a stored fault from Stalled, through a repair, to its revert.
func requireHeldBack(f *harness.Fixture, words string, unaffected harness.Check, revert func()) {
	f.T.Helper()
	pods := f.Pods()
	f.WaitStalled(words)
	f.Consistently(2*time.Second, "the pods as they were", harness.All(f.SamePods(pods), unaffected))

	replica := f.Layout()[0].Replicas[0]
	f.WithoutLoss(func() {
		f.Kill(replica)
		f.WaitSettled(f.Gone(replica))
	})
	require.NoError(f.T, unaffected())
	f.WaitStalled(words)

	repaired := f.Pods()
	require.Len(f.T, podsSince(f, pods), 1)
	revert()
	f.WaitConverged(f.Condition(v1alpha1.ConditionStalled, metav1.ConditionFalse))
	require.NoError(f.T, harness.All(f.SamePods(repaired), unaffected)())
	f.RequireStored()
}

// refusalWords returns the one fault for which the webhook refused an update.
func refusalWords(t *testing.T, err error) string {
	t.Helper()
	require.ErrorContains(t, err, "denied the request")
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	require.True(t, ok, err)
	causes := refusal.Status().Details.Causes
	require.Len(t, causes, 1)
	return causes[0].Field + ": " + causes[0].Message
}

// exemptFromAdmission keeps objects of one name from the validating webhook, until the test ends.
func exemptFromAdmission(f *harness.Fixture, name string) {
	f.T.Helper()
	exemption := admissionv1.MatchCondition{Name: "exempt-" + name, Expression: fmt.Sprintf("!has(request.name) || request.name != %q", name)}
	edit := func(change func(*admissionv1.ValidatingWebhook)) error {
		registration := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: harness.WebhookDeployment}}
		return f.Patch(registration, func() { change(&registration.Webhooks[0]) })
	}
	f.Cleanup(func() {
		assert.NoError(f.T, edit(func(hook *admissionv1.ValidatingWebhook) {
			hook.MatchConditions = slices.DeleteFunc(hook.MatchConditions, func(c admissionv1.MatchCondition) bool { return c == exemption })
		}))
	})
	require.NoError(f.T, edit(func(hook *admissionv1.ValidatingWebhook) {
		hook.MatchConditions = append(hook.MatchConditions, exemption)
	}))
}
