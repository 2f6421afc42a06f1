//go:build sandbox

package e2e

import (
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestStrippedLabelsReturn(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(1, 1)
	pods, primary := f.Pods(), f.Layout()[0].Primary
	require.NoError(t, f.Patch(&primary, func() { primary.Labels = nil }))
	f.Eventually("the labels", func() error {
		if err := f.Get(primary.Name, &primary); err != nil || primary.Labels[v1alpha1.LabelName] != "" {
			return err
		}
		return errors.New("they are missing")
	})
	f.WaitConverged(f.SamePods(pods))
}

func TestRestoredAuthSecretCanBeDeleted(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	restored := &corev1.Secret{ObjectMeta: f.Meta(f.Name + "-operator-auth")}
	restored.Finalizers = []string{v1alpha1.FinalizerCluster}
	f.CreateObject(restored)
	f.Create(1, 0)
	f.WaitStalled(restored.Name, "does not belong to this cluster")
	f.DeleteObject(restored)
	f.WaitConverged()
}

func TestSlowPodAdmissionDelaysNoFailover(t *testing.T) {
	const admissionSeconds = 15
	f := harness.New(t)
	f.Start(2, 1)
	layout := f.Layout()

	// A webhook that takes connections and never answers.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, listener.Close()) }()
	registration := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: f.Namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:              "slow.example.com",
			ClientConfig:      admissionv1.WebhookClientConfig{URL: new(fmt.Sprintf("https://%s/", listener.Addr()))},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: f.Namespace}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(admissionSeconds)),
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}
	f.CreateObject(registration)

	f.Kill(layout[0].Replicas[0])
	require.NoError(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(harness.Patience)))
	held, err := listener.Accept()
	require.NoError(t, err, "the replacement's pod reaches the webhook")
	defer func() { assert.NoError(t, held.Close()) }()

	f.Kill(layout[1].Primary)
	f.Within(4*time.Second, "the other shard's failover", f.Serves(layout[1].Replicas[0]))
	f.WaitConverged(f.Gone(layout[0].Replicas[0], layout[1].Primary))
	f.RequireStored()
}
