package admission_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/admission/rig"
)

// interpretedKeys are annotations whose value Kubernetes validates on a pod or a Service.
var interpretedKeys = []string{
	corev1.PodDeletionCost, corev1.TolerationsAnnotationKey, corev1.MirrorPodAnnotationKey,
	"seccomp.security.alpha.kubernetes.io/pod", "container.seccomp.security.alpha.kubernetes.io/valkey",
	"container.apparmor.security.beta.kubernetes.io/valkey", "container.apparmor.security.beta.kubernetes.io/other",
	corev1.AnnotationLoadBalancerSourceRangesKey, corev1.AnnotationTopologyMode, corev1.DeprecatedAnnotationTopologyAwareHints,
}

var (
	metadataKey = rapid.OneOf(
		rapid.StringMatching(`([a-z]{1,8}(\.[a-z]{1,3})?/)?[a-zA-Z0-9]([-_.a-z]{0,6}[a-z])?`),
		rapid.StringMatching(`([-a-zA-Z._]{0,4}/){0,2}[-a-z_. é]{0,4}`),
		rapid.StringMatching(`(a{252,254}/)?b{62,64}`),
		rapid.SampledFrom(interpretedKeys),
	)
	metadataValue = rapid.OneOf(
		rapid.StringMatching(`[-+]?[a-zA-Z0-9]{0,6}`),
		rapid.StringMatching(`v{62,64}`),
		rapid.StringN(0, 6, -1),
		rapid.SampledFrom([]string{"007", "-5", "2147483648", "runtime/default", "unconfined", "localhost/../x", "[]",
			`[{"operator":"Wrong"}]`, "10.0.0.0/8", "Auto", strings.Repeat("x", 131060), strings.Repeat("x", 262140)}),
	)
)

// admittedPart returns those of some random entries that the webhook lets through, together, when set puts them
// in a cluster.
func admittedPart(t *rapid.T, name string, set func(*v1alpha1.ValkeyClusterSpec, map[string]string)) map[string]string {
	admitted := map[string]string{}
	for range rapid.IntRange(0, 2).Draw(t, name) {
		entries := maps.Clone(admitted)
		entries[metadataKey.Draw(t, "key")] = metadataValue.Draw(t, "value")
		cluster := &v1alpha1.ValkeyCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "metadata"},
			Spec:       v1alpha1.ValkeyClusterSpec{ConfigRef: "absent", Shards: 1},
		}
		set(&cluster.Spec, entries)
		status := rig.Status(stand.Client.Create(t.Context(), cluster.DeepCopy(), client.DryRunAll))
		require.Contains(t, []int32{http.StatusOK, http.StatusUnprocessableEntity}, status.Code, status.Message)
		if status.Code == http.StatusOK {
			admitted = entries
		}
	}
	return admitted
}

func TestAdmittedMetadataIsAcceptedOnRealObjects(t *testing.T) {
	type spec = v1alpha1.ValkeyClusterSpec
	admitted := 0
	rapid.Check(t, func(t *rapid.T) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", Name: "metadata",
				Annotations: admittedPart(t, "podAnnotations", func(s *spec, m map[string]string) { s.PodAnnotations = m }),
				Labels:      admittedPart(t, "podLabels", func(s *spec, m map[string]string) { s.PodLabels = m }),
			},
			Spec: corev1.PodSpec{
				Containers:      []corev1.Container{{Name: "valkey", Image: "valkey/valkey:9.0.3"}},
				SecurityContext: &corev1.PodSecurityContext{SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
				NodeSelector:    admittedPart(t, "nodeSelector", func(s *spec, m map[string]string) { s.Placement = &v1alpha1.Placement{NodeSelector: m} }),
			},
		}
		service := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", Name: "metadata",
				Annotations: admittedPart(t, "service.annotations", func(s *spec, m map[string]string) { s.Service = &v1alpha1.ServiceMetadata{Annotations: m} }),
				Labels:      admittedPart(t, "service.labels", func(s *spec, m map[string]string) { s.Service = &v1alpha1.ServiceMetadata{Labels: m} }),
			},
			Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		}
		admitted += len(pod.Annotations) + len(pod.Labels)
		require.NoError(t, stand.Client.Create(t.Context(), pod, client.DryRunAll))
		require.NoError(t, stand.Client.Create(t.Context(), service, client.DryRunAll))
	})
	require.Greater(t, admitted, 10, "the property held only because nearly everything was refused")
}
