package intent_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/intent"
)

// world is a cluster with a sound menu, and what the operator has stored of it.
type world struct {
	t       require.TestingT
	cluster *v1alpha1.ValkeyCluster
	images  map[string]*v1alpha1.ValkeyImage
	configs map[string]*v1alpha1.ValkeyConfig
	roles   map[string]*v1alpha1.ValkeyRole
	users   map[string]string

	spec   *v1alpha1.ValkeyClusterSpec
	image  *v1alpha1.ValkeyImageSpec
	config *v1alpha1.ValkeyConfigSpec
	role   *v1alpha1.ValkeyRoleSpec
}

func newWorld(t require.TestingT) *world {
	w := &world{t: t, configs: map[string]*v1alpha1.ValkeyConfig{}}
	w.cluster = &v1alpha1.ValkeyCluster{
		ObjectMeta: metav1.ObjectMeta{Name: "cache", Namespace: "shop"},
		Spec:       v1alpha1.ValkeyClusterSpec{ConfigRef: "small", Shards: 3, ReplicasPerShard: 1, ACL: []v1alpha1.ACLBinding{binding("app", "a")}},
	}
	w.images = map[string]*v1alpha1.ValkeyImage{"valkey": {Spec: v1alpha1.ValkeyImageSpec{Repository: "valkey/valkey", Tag: "9.0.3", Version: "9.0.3"}}}
	w.roles = map[string]*v1alpha1.ValkeyRole{"reader": {Spec: v1alpha1.ValkeyRoleSpec{Commands: allow("get")}}}
	w.spec, w.image, w.role = &w.cluster.Spec, &w.images["valkey"].Spec, &w.roles["reader"].Spec
	w.config = w.addConfig("small")
	w.config.ACL = []v1alpha1.ACLBinding{binding("ops", "b")}
	return w
}

func (w *world) addConfig(name string) *v1alpha1.ValkeyConfigSpec {
	w.configs[name] = &v1alpha1.ValkeyConfig{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ValkeyConfigSpec{
		ImageRef: "valkey", Resources: &v1alpha1.Resources{Memory: new(v1alpha1.NewScalar("1Gi"))}, Valkey: map[string]v1alpha1.Scalar{},
	}}
	return &w.configs[name].Spec
}

func (w *world) Image(name string) *v1alpha1.ValkeyImage   { return w.images[name] }
func (w *world) Config(name string) *v1alpha1.ValkeyConfig { return w.configs[name] }
func (w *world) Role(name string) *v1alpha1.ValkeyRole     { return w.roles[name] }

func (w *world) set(name, value string) { w.config.Valkey[name] = v1alpha1.NewScalar(value) }

func (w *world) input() intent.Input {
	return intent.Input{Cluster: w.cluster, Menu: w, NamespaceLabels: map[string]string{"team": "shop"}, PreviousUsers: w.users}
}

// pass decides and stores the result as the operator does, and proves that the next pass would write nothing.
func (w *world) pass() intent.Intent {
	untouched := w.cluster.DeepCopy()
	result := intent.Decide(w.input())
	require.Equal(w.t, untouched, w.cluster)
	if result.Accepted == nil {
		require.Nil(w.t, w.cluster.Status.Accepted, "what was accepted is never lost")
		require.NotEmpty(w.t, result.Faults)
		return result
	}

	stored, err := json.Marshal(result.Accepted)
	require.NoError(w.t, err)
	w.cluster.Status.Accepted, w.users = nil, result.Users
	require.NoError(w.t, json.Unmarshal(stored, &w.cluster.Status.Accepted))

	again := intent.Decide(w.input())
	assert.True(w.t, equality.Semantic.DeepEqual(again.Accepted, w.cluster.Status.Accepted), "%+v after %s", again.Accepted, stored)
	assert.Equal(w.t, result.Users, again.Users)
	assert.Equal(w.t, result.ShutDefault, again.ShutDefault)
	assert.Equal(w.t, len(result.Faults) > 0, len(again.Faults) > 0, "%q, then %q", result.Faults, again.Faults)
	return result
}

func hash(digit string) string { return strings.Repeat(digit, 64) }

func binding(username, hashDigit string) v1alpha1.ACLBinding {
	return v1alpha1.ACLBinding{
		Username: username, PasswordHashes: []string{hash(hashDigit)},
		Permissions: []v1alpha1.Permission{{RoleRef: "reader", Keys: []v1alpha1.KeyPattern{{Pattern: "*", Access: v1alpha1.KeyReadWrite}}}},
	}
}

func allow(command string) []v1alpha1.CommandRule {
	return []v1alpha1.CommandRule{{Name: command, Access: v1alpha1.Allow}}
}

func usernames(result intent.Intent) []string { return slices.Sorted(maps.Keys(result.Users)) }
