package menu_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
)

// configs is a menu of configs and the image "valkey".
type configs map[string]v1alpha1.ValkeyConfigSpec

func parse[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func (c configs) Config(name string) *v1alpha1.ValkeyConfig {
	spec, exists := c[name]
	if !exists {
		return nil
	}
	config := &v1alpha1.ValkeyConfig{Spec: spec}
	config.Name = name
	return config
}

func (configs) Image(name string) *v1alpha1.ValkeyImage {
	if name != "valkey" {
		return nil
	}
	return &v1alpha1.ValkeyImage{Spec: v1alpha1.ValkeyImageSpec{Repository: "valkey/valkey", Tag: "9.0.3", Version: "9.0", PullSecrets: []string{"registry"}}}
}

func (configs) Role(string) *v1alpha1.ValkeyRole { return nil }

func TestNearestConfigWinsEachFieldAlone(t *testing.T) {
	source := parse[configs](t, `
base:
  imageRef: absent
  resources: {cpu: 0.5, memory: 1Gi}
  valkey: {lua-time-limit: 1, TIMEOUT: 5, appendonly: yes, port: 1}
  acl: [{username: base}]
  pod: {priorityClassName: low, serviceAccountName: valkey, tolerations: [{key: a}], terminationGracePeriodSeconds: 9, securityContext: {runAsUser: 1}}
  policy: {maxShards: 9, maxReplicasPerShard: 2, clusterIssuers: [corp]}
middle:
  baseRef: base
  imageRef: valkey
  acl: []
  pod: {tolerations: [], securityContext: {}}
  policy: {clusterIssuers: []}
leaf:
  baseRef: middle
  resources: {memory: 2Gi}
  valkey: {busy-reply-threshold: 2, timeout: "007"}
  pod: {priorityClassName: high, terminationGracePeriodSeconds: 0}
  policy: {maxReplicasPerShard: 0}`)
	original := source["leaf"].Pod.DeepCopy()

	resolved, err := menu.Resolve(source, "leaf")
	require.NoError(t, err)
	assert.Equal(t, parse[v1alpha1.ResolvedConfig](t, `
image: valkey/valkey:9.0.3
pullSecrets: [registry]
cpu: "0.5"
memory: 2Gi
settings: {busy-reply-threshold: "2", timeout: "007", appendonly: "yes"}
pod: {priorityClassName: high, serviceAccountName: valkey, tolerations: [], terminationGracePeriodSeconds: 0, securityContext: {}}`), resolved.Config)
	assert.Equal(t, parse[v1alpha1.Policy](t, `{maxShards: 9, maxReplicasPerShard: 0, clusterIssuers: []}`), resolved.Policy)
	assert.Empty(t, resolved.ACL)
	assert.Equal(t, []string{"leaf", "middle", "base"}, resolved.Chain)
	assert.Equal(t, original, source["leaf"].Pod, "the source is a cache, and may not be written to")
}

func TestErrorTexts(t *testing.T) {
	source := parse[configs](t, `{orphan: {baseRef: gone}, blind: {imageRef: gone}, root: {}, bare: {baseRef: root}, a: {baseRef: b}, b: {baseRef: a}, c1: {imageRef: valkey}}`)
	for i := 2; i <= 11; i++ {
		source[fmt.Sprint("c", i)] = v1alpha1.ValkeyConfigSpec{BaseRef: fmt.Sprint("c", i-1)}
	}
	for name, want := range map[string]string{
		"absent": `ValkeyConfig "absent" not found`,
		"orphan": `ValkeyConfig "gone" not found`,
		"blind":  `ValkeyImage "gone" not found`,
		"bare":   `no image_ref in config chain ending at "bare"`,
		"a":      `config inheritance depth exceeds 10 (cycle?)`,
		"c11":    `config inheritance depth exceeds 10 (cycle?)`,
	} {
		_, err := menu.Resolve(source, name)
		assert.EqualError(t, err, want)
	}
	_, err := menu.Resolve(source, "c10")
	assert.NoError(t, err)
}

func fullConfig() (v1alpha1.ResolvedConfig, *v1alpha1.Placement) {
	config := v1alpha1.ResolvedConfig{
		Image: "valkey/valkey:9.0.3", CPU: "500m", Memory: "1Gi",
		Settings: map[string]string{"databases": "4", "timeout": "5"},
		Pod: &v1alpha1.PodOptions{
			Tolerations:       []corev1.Toleration{{Key: "pool", Value: "cache"}},
			PriorityClassName: "high", ServiceAccountName: "valkey", TerminationGracePeriodSeconds: new(int64(90)),
			SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(1000))},
		},
	}
	return config, &v1alpha1.Placement{Zones: []string{"a", "b"}, NodeSelector: map[string]string{"pool": "cache"}}
}

// Running pods carry these digests, and a new pod is spread only against those with its own.
func TestRevisionNeverChangesBetweenReleases(t *testing.T) {
	assert.Equal(t, "712691e91d35757e", menu.Revision(v1alpha1.ResolvedConfig{Image: "valkey/valkey:9.0.3"}, nil))
	assert.Equal(t, "d1b5f32ddb2ddd3b", menu.Revision(fullConfig()))
}

func TestWhatAChangeRequires(t *testing.T) {
	type config = v1alpha1.ResolvedConfig
	for name, test := range map[string]struct {
		edit func(*config)
		want menu.Change
	}{
		"image":            {func(c *config) { c.Image += "-alpine" }, menu.ReplacesPods},
		"cpu":              {func(c *config) { c.CPU = "501m" }, menu.ReplacesPods},
		"memory":           {func(c *config) { c.Memory = "1G" }, menu.ReplacesPods},
		"restart setting":  {func(c *config) { delete(c.Settings, "databases") }, menu.ReplacesPods},
		"unknown setting":  {func(c *config) { c.Settings["search.threads"] = "1" }, menu.ReplacesPods},
		"pod field":        {func(c *config) { c.Pod.SecurityContext = &corev1.PodSecurityContext{} }, menu.ReplacesPods},
		"live setting":     {func(c *config) { delete(c.Settings, "timeout") }, menu.AppliesLive},
		"forced setting":   {func(c *config) { c.Settings["dir"] = "/tmp" }, menu.NoChange},
		"equal quantities": {func(c *config) { c.CPU, c.Memory = "0.5", "1073741824" }, menu.NoChange},
		"pull Secrets":     {func(c *config) { c.PullSecrets = []string{"registry"} }, menu.NoChange},
	} {
		before, _ := fullConfig()
		after, _ := fullConfig()
		test.edit(&after)
		assert.Equal(t, test.want, menu.Compare(menu.Resolved{Config: before}, menu.Resolved{Config: after}), name)
	}
}

func TestRevisionOfPlacement(t *testing.T) {
	config, placement := fullConfig()
	revision := menu.Revision(config, placement)
	placement.Zones, placement.ZoneSpread = []string{"b", "a", "b"}, v1alpha1.ZoneSpreadRequired
	assert.Equal(t, revision, menu.Revision(config, placement))
	assert.NotEqual(t, revision, menu.Revision(config, &v1alpha1.Placement{Zones: placement.Zones}))
	assert.NotEqual(t, revision, menu.Revision(config, &v1alpha1.Placement{NodeSelector: placement.NodeSelector}))

	empty := v1alpha1.ResolvedConfig{Settings: map[string]string{}, Pod: &v1alpha1.PodOptions{Tolerations: []corev1.Toleration{}}}
	assert.Equal(t, menu.Revision(v1alpha1.ResolvedConfig{}, nil), menu.Revision(empty, &v1alpha1.Placement{Zones: []string{}}))
}

func TestNodeHasTheRevisionThatItWasMadeFrom(t *testing.T) {
	config, placement := fullConfig()
	for _, server := range []engine.Server{{}, {TLS: true, Hostname: "cache-1a2b3.cache.shop.svc.cluster.local"}} {
		node := v1alpha1.ValkeyNodeSpec{
			Image: config.Image, CPU: config.CPU, Memory: config.Memory, Pod: config.Pod, Placement: placement,
			ValkeySettings: engine.ServerSettings(config.Settings, server), TLSSecret: "cert", ShardIndex: 2,
		}
		assert.Equal(t, menu.Revision(config, placement), menu.NodeRevision(node))
	}
}
