package admission_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// The rules on a config's pod fields repeat validation that Kubernetes does not publish, so hold them to the original.
func TestPodOptionRulesAgreeWithKubernetes(t *testing.T) {
	// The API server takes these, and the kubelet then refuses to start the container.
	leftToKubelet := map[string]bool{"pod: root that may not be root": true}
	compared := 0
	for _, c := range table {
		if !strings.HasPrefix(c.Name, "pod: ") || leftToKubelet[c.Name] {
			continue
		}
		var config v1alpha1.ValkeyConfig
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(c.New.Object, &config))
		options := config.Spec.Pod
		if options.Tolerations == nil && options.SecurityContext == nil {
			continue
		}
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "options"},
			Spec: corev1.PodSpec{
				Containers:  []corev1.Container{{Name: "valkey", Image: "valkey/valkey:9.0.3"}},
				Tolerations: options.Tolerations, SecurityContext: options.SecurityContext,
			},
		}
		compared++
		err := stand.Client.Create(t.Context(), pod, client.DryRunAll)
		if len(c.Want) == 0 {
			assert.NoError(t, err, c.Name)
		}
		for _, want := range c.Want {
			// Kubernetes blames some faults on a neighbouring field, so compare the toleration or the context's field.
			steps := strings.Split(strings.TrimPrefix(strings.TrimPrefix(want.Field, "spec.pod."), "securityContext."), ".")
			assert.ErrorContains(t, err, strings.Replace(steps[0], "windowsOptions", "hostProcess", 1), c.Name)
		}
	}
	assert.GreaterOrEqual(t, compared, 10)
}
