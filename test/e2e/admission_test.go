//go:build sandbox

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	certmanagermeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func applyCluster(f *harness.Fixture, spec string, flags ...string) (string, error) {
	manifest := fmt.Sprintf(`{"apiVersion": "valkey.gomomento.com/v1alpha1", "kind": "ValkeyCluster",
		"metadata": {"name": %q, "namespace": %[2]q}, "spec": {"configRef": %[2]q, "replicasPerShard": 0, %s}}`, f.Name, f.Namespace, spec)
	return harness.Run(manifest, "kubectl", append([]string{"apply", "--filename=-"}, flags...)...)
}

func TestRefusalsLeaveTheClusterAlive(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	_, err := applyCluster(f, `"shards": 1`)
	require.NoError(t, err)
	f.WaitConverged()
	f.Store(harness.DefaultKeys)
	before, pods := f.Cluster(), f.Pods()
	requireAlive := func() {
		t.Helper()
		cluster := f.Cluster()
		require.Equal(t, before.UID, cluster.UID)
		require.Nil(t, cluster.DeletionTimestamp)
		require.NoError(t, f.SamePods(pods)())
		f.RequireStored()
	}

	for spec, complaint := range map[string]string{
		`"shards": 1, "podAnnotations": {"valkey.gomomento.com/mine": "x"}`: "reserved",
		`"shards": 1, "tls": {"secretRef": "certificate"}`:                  "spec.tls",
		`"shards": 0`:     "spec.shards",
		`"shards": "two"`: "spec.shards",
	} {
		output, err := applyCluster(f, spec, "--force")
		require.Error(t, err, spec)
		assert.Contains(t, output, "denied the request")
		assert.Contains(t, output, complaint)
		requireAlive()
		assert.Equal(t, before.Spec, f.Cluster().Spec)
	}

	f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.DeletionProtection = true })
	require.ErrorContains(t, f.Client.Delete(t.Context(), f.Cluster()), "deletionProtection")
	requireAlive()
	f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.DeletionProtection = false })
}

func TestWebhookDown(t *testing.T) {
	f := harness.New(t)
	f.Start(1, 1)
	f.StopWebhook()

	f.Step("new specs are refused", func(t *testing.T, f *harness.Fixture) {
		require.ErrorContains(t, f.Client.Create(t.Context(), f.Sibling("second").NewCluster(1, 0)), "failed calling webhook")
		require.ErrorContains(t, f.TryEdit(harness.Shards(2)), "failed calling webhook")
	})
	f.Step("a dead replica is replaced", func(_ *testing.T, f *harness.Fixture) {
		replica := f.Layout()[0].Replicas[0]
		f.WithoutLoss(func() {
			f.Kill(replica)
			f.WaitConverged(f.Gone(replica))
		})
	})
	f.Step("the cluster can be deleted", func(_ *testing.T, f *harness.Fixture) {
		f.DeleteObject(f.Cluster())
		waitUntilNothingIsLeft(f)
	})
}

func TestWebhookCertificateRenewal(t *testing.T) {
	f := harness.NewWithoutMenu(t)
	pods, err := f.ProductPods(harness.WebhookDeployment)
	require.NoError(t, err)
	require.NotEmpty(t, pods)
	served := webhookCertificates(f)
	old, err := served(pods[0])
	require.NoError(t, err)

	// The API server keeps its connections, so new handshakes are tried beside its requests.
	stop := f.Watch("every request is answered", func() error {
		faults := []error{f.DryRun()}
		for _, pod := range pods {
			_, err := served(pod)
			faults = append(faults, err)
		}
		return errors.Join(faults...)
	})
	renewWebhookCertificate(f)

	// A change to a pod makes the kubelet refresh its volumes now rather than within a minute.
	const nudge = "example.com/refresh"
	for _, pod := range pods {
		f.Cleanup(func() { assert.NoError(t, f.Patch(&pod, func() { delete(pod.Annotations, nudge) })) })
	}
	var nudged time.Time
	f.Eventually("every pod to serve the new certificate", func() error {
		for _, pod := range pods {
			leaf, err := served(pod)
			if err != nil {
				return err
			}
			if !leaf.Equal(old) {
				continue
			}
			if time.Since(nudged) > time.Second {
				nudged = time.Now()
				target := pod.DeepCopy()
				require.NoError(t, f.Patch(target, func() { metav1.SetMetaDataAnnotation(&target.ObjectMeta, nudge, nudged.String()) }))
			}
			return fmt.Errorf("%s serves the old one", pod.Name)
		}
		return nil
	})
	stop()

	after, err := f.ProductPods(harness.WebhookDeployment)
	require.NoError(t, err)
	assert.ElementsMatch(t, harness.Names(pods), harness.Names(after))
}

// webhookCertificates returns a function that shakes hands with a webhook pod, trusting what the API server trusts.
func webhookCertificates(f *harness.Fixture) func(corev1.Pod) (*x509.Certificate, error) {
	f.T.Helper()
	var registration admissionv1.ValidatingWebhookConfiguration
	require.NoError(f.T, f.Get(harness.WebhookDeployment, &registration))
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: harness.WebhookDeployment + "." + harness.ProductNamespace + ".svc"}
	require.True(f.T, config.RootCAs.AppendCertsFromPEM(registration.Webhooks[0].ClientConfig.CABundle))
	return func(pod corev1.Pod) (*x509.Certificate, error) {
		connection, err := tls.DialWithDialer(&net.Dialer{Timeout: 2 * time.Second}, "tcp", net.JoinHostPort(pod.Status.PodIP, "9443"), config)
		if err != nil {
			return nil, err
		}
		return connection.ConnectionState().PeerCertificates[0], connection.Close()
	}
}

// renewWebhookCertificate asks cert-manager for a new certificate the way that cmctl renew does.
func renewWebhookCertificate(f *harness.Fixture) {
	f.T.Helper()
	var certificate certmanagerv1.Certificate
	key := client.ObjectKey{Namespace: harness.ProductNamespace, Name: harness.WebhookDeployment}
	require.NoError(f.T, f.Client.Get(f.T.Context(), key, &certificate))
	certificate.Status.Conditions = append(certificate.Status.Conditions, certmanagerv1.CertificateCondition{
		Type: certmanagerv1.CertificateConditionIssuing, Status: certmanagermeta.ConditionTrue, Reason: "ManuallyTriggered",
		LastTransitionTime: ptr.To(metav1.Now()), ObservedGeneration: certificate.Generation,
	})
	require.NoError(f.T, f.Client.Status().Update(f.T.Context(), &certificate))
}
