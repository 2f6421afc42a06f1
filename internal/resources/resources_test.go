package resources

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
)

var cluster = &v1alpha1.ValkeyCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "cache", UID: "uid"}}

func TestPodsPassPodSecurityRestricted(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	for name, options := range map[string]*v1alpha1.PodOptions{
		"default":      nil,
		"no fixed UID": {SecurityContext: &corev1.PodSecurityContext{}},
		"another UID":  {SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(1234))}},
	} {
		pod := Pod(Node(cluster, Blueprint{TLS: true, Config: v1alpha1.ResolvedConfig{Pod: options}}), cluster.Spec, nil)
		result := policy.AggregateCheckResults(evaluator.EvaluatePod(
			podsecurity.LevelVersion{Level: podsecurity.LevelRestricted, Version: podsecurity.LatestVersion()}, &pod.ObjectMeta, &pod.Spec))
		assert.True(t, result.Allowed, "%s: %s", name, result.ForbiddenDetail())
	}
}

func TestANewNodeIsUpToDate(t *testing.T) {
	config := v1alpha1.ResolvedConfig{Image: "valkey:9", CPU: "0.5", Memory: "1Gi", Settings: map[string]string{"databases": "4", "timeout": "5"}}
	placement := v1alpha1.Placement{Zones: []string{"b", "a"}}
	for _, useTLS := range []bool{false, true} {
		filled := placement
		filled.ZoneSpread = v1alpha1.ZoneSpreadRequired
		node := Node(cluster, Blueprint{Config: config, Placement: filled, TLS: useTLS, ClusterDomain: "example.test"})
		assert.Regexp(t, `^cache-[0-9a-f]{5}$`, node.Name)
		assert.Equal(t, menu.Revision(config, &placement), Pod(node, cluster.Spec, nil).Labels[v1alpha1.LabelRevision])
		if useTLS {
			assert.Equal(t, node.Name+".cache.team.svc.example.test", node.Spec.ValkeySettings["cluster-announce-hostname"])
		}
	}
}

func TestMetadataRemovesOnlyItsOwnKeys(t *testing.T) {
	service := &corev1.Service{}
	ShapeService(service, "cache", &v1alpha1.ServiceMetadata{
		Labels:      map[string]string{"tier": "007", v1alpha1.LabelInstance: "mine"},
		Annotations: map[string]string{"a": "true", "b": "1"},
	})
	assert.Equal(t, map[string]string{"tier": "007", v1alpha1.LabelInstance: "cache", v1alpha1.LabelName: "valkey"}, service.Labels)
	assert.Equal(t, ClusterLabels("cache"), service.Spec.Selector)

	service.Labels["theirs"], service.Annotations["theirs"] = "x", "y"
	ShapeService(service, "cache", &v1alpha1.ServiceMetadata{Annotations: map[string]string{"b": "2"}})
	assert.Equal(t, map[string]string{"theirs": "x", v1alpha1.LabelInstance: "cache", v1alpha1.LabelName: "valkey"}, service.Labels)
	assert.Equal(t, map[string]string{"theirs": "y", "b": "2", ownedAnnotations: "b"}, service.Annotations)
}

func TestTheHookWaitsOnlyForAPrimaryWithSlots(t *testing.T) {
	const peer = "bbb 10.0.0.2:6379@16379,,tls-port=0,shard-id=1 master - 0 1 2 connected 100-16383\n"
	myself := func(flags, slots string) string {
		return "aaa 10.0.0.1:6379@16379,,tls-port=0,shard-id=2 " + flags + " - 0 0 1 connected" + slots + "\n" + peer
	}
	file := filepath.Join(t.TempDir(), "nodes.conf")
	start := func(content string) <-chan error {
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		hook := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(awaitHandover, engine.NodesFile, file))
		done := make(chan error, 1)
		go func() { done <- hook.Run() }()
		return done
	}
	endsWithin := func(done <-chan error, limit time.Duration) bool {
		select {
		case err := <-done:
			return assert.NoError(t, err)
		case <-time.After(limit):
			return false
		}
	}

	assert.True(t, endsWithin(start(myself("myself,slave", "")), 10*time.Second), "a replica")
	assert.True(t, endsWithin(start(myself("myself,master", "")), 10*time.Second), "a primary without slots")
	done := start(myself("myself,master", " 0-99"))
	require.False(t, endsWithin(done, 300*time.Millisecond), "a primary with slots")
	require.NoError(t, os.WriteFile(file, []byte(myself("myself,slave", "")), 0o600))
	assert.True(t, endsWithin(done, 10*time.Second), "after the handover")
}
