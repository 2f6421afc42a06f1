//go:build sandbox

package e2e

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestShapes(t *testing.T) {
	t.Parallel()
	for _, shape := range []struct{ shards, replicas int32 }{{1, 0}, {1, 1}, {2, 2}, {3, 1}} {
		t.Run(fmt.Sprintf("%dx%d", shape.shards, shape.replicas), func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			nodes := harness.Record(f, &v1alpha1.ValkeyNode{})
			f.Create(shape.shards, shape.replicas)
			f.WaitConverged()

			requireServedByName(f)
			requireStatusMatchesServers(f)
			f.Eventually("the events", harness.All(f.Event("Formed"), f.Event("Ready")))
			names := harness.Names(f.Pods())
			for _, revision := range nodes() {
				require.Contains(t, names, revision.Object.Name, "a node was made and discarded")
				require.NotContains(t, revision.Object.Labels, "valkey.gomomento.com/join-type", "founders join nothing")
			}
		})
	}
}

func requireServedByName(f *harness.Fixture) {
	t := f.T
	t.Helper()
	f.Eventually("the Service's name to resolve to every pod", func() error {
		addresses, err := net.DefaultResolver.LookupHost(t.Context(), f.ServiceHost())
		if err == nil && len(addresses) != len(f.Pods()) {
			err = fmt.Errorf("it resolves to %v", addresses)
		}
		return err
	})
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{f.ServiceHost() + ":6379"}})
	defer func() { assert.NoError(t, cluster.Close()) }()
	for i := range 50 {
		key := "greeting:" + strconv.Itoa(i)
		require.NoError(t, cluster.Set(t.Context(), key, i, 0).Err())
		value, err := cluster.Get(t.Context(), key).Int()
		require.NoError(t, err)
		require.Equal(t, i, value)
	}
}

// requireStatusMatchesServers compares a converged cluster's status, and its nodes', with what the servers say.
func requireStatusMatchesServers(f *harness.Fixture) {
	f.T.Helper()
	var shards []v1alpha1.ShardStatus
	members := map[string]v1alpha1.ValkeyNodeStatus{}
	for _, shard := range f.Layout() {
		index, err := strconv.ParseInt(harness.ShardIndex(shard.Primary), 10, 32)
		require.NoError(f.T, err)
		shards = append(shards, v1alpha1.ShardStatus{
			Index: int32(index), Primary: shard.Primary.Name, Slots: shard.Member.SlotText(),
			Replicas: slices.Sorted(slices.Values(harness.Names(shard.Replicas))),
		})
		for _, pod := range shard.Pods() {
			require.Equal(f.T, harness.ShardIndex(shard.Primary), harness.ShardIndex(pod), "shard-index of %s", pod.Name)
			server, err := f.Ask(pod)
			require.NoError(f.T, err)
			myself, role := server.View.Myself(), v1alpha1.RoleReplica
			if server.IsPrimary() {
				role = v1alpha1.RolePrimary
			}
			members[pod.Name] = v1alpha1.ValkeyNodeStatus{NodeID: myself.ID, Role: role, Slots: myself.SlotText(), Sync: v1alpha1.SyncInSync}
		}
	}

	require.EventuallyWithT(f.T, func(t *assert.CollectT) {
		var cluster v1alpha1.ValkeyCluster
		require.NoError(t, f.Get(f.Name, &cluster))
		status := cluster.Status
		for i := range status.Shards {
			slices.Sort(status.Shards[i].Replicas)
		}
		assert.Equal(t, v1alpha1.StateActive, status.State)
		assert.Empty(t, status.Message)
		assert.Nil(t, status.TargetSpec)
		assert.Equal(t, cluster.Generation, status.ObservedGeneration)
		assert.EqualValues(t, len(shards), status.ShardCount)
		assert.ElementsMatch(t, shards, status.Shards)
		assert.ElementsMatch(t, slices.Collect(maps.Keys(members)), status.Nodes)
		for kind, want := range map[string]bool{"Available": true, "Ready": true, "Reconciling": false, "Stalled": false} {
			assert.Equal(t, want, meta.IsStatusConditionTrue(status.Conditions, kind), kind)
		}

		reported := map[string]v1alpha1.ValkeyNodeStatus{}
		for _, node := range f.Nodes() {
			assert.Equal(t, v1alpha1.LifecycleActive, node.Spec.Lifecycle, node.Name)
			reported[node.Name] = v1alpha1.ValkeyNodeStatus{NodeID: node.Status.NodeID, Role: node.Status.Role, Slots: node.Status.Slots, Sync: node.Status.Sync}
		}
		assert.Equal(t, members, reported)
		for _, pod := range f.Pods() {
			assert.True(t, harness.IsReady(pod), "pod %s is ready", pod.Name)
		}
	}, 15*time.Second, 200*time.Millisecond)
}

func TestClusterBeforeItsMenu(t *testing.T) {
	t.Parallel()
	f := harness.NewWithoutMenu(t)
	f.Create(1, 1)
	f.WaitStalled(fmt.Sprintf("ValkeyConfig %q not found", f.Namespace))
	f.CreateObject(f.NewConfig())
	f.WaitStalled(fmt.Sprintf("ValkeyImage %q not found", f.Namespace))
	assert.Equal(t, v1alpha1.StateCreating, f.Cluster().Status.State)
	assert.Empty(t, f.Pods())

	f.CreateObject(f.NewImage())
	f.WaitConverged()
	requireStatusMatchesServers(f)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		var config v1alpha1.ValkeyConfig
		require.NoError(t, f.Get(f.Namespace, &config))
		assert.True(t, meta.IsStatusConditionTrue(config.Status.Conditions, v1alpha1.ConditionReady))
		assert.Equal(t, "valkey/valkey:9.0.3", config.Status.Image)
		assert.EqualValues(t, 1, config.Status.Clusters)
	}, 15*time.Second, 200*time.Millisecond)
}

func TestBadStartIsMendedByAnEdit(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Create(3, 1, harness.NodeSelector(impossibleSelector))
	f.WaitStalled(unschedulable)
	cluster := f.Cluster()
	assert.Equal(t, v1alpha1.StateCreating, cluster.Status.State)
	assert.Equal(t, &cluster.Spec, cluster.Status.TargetSpec)

	pending := f.Pods()
	f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.Placement, spec.Shards = nil, 2 })
	f.WaitConverged(f.Gone(pending...))
	requireStatusMatchesServers(f)
}

func TestStrangersServiceIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	stranger := &corev1.Service{ObjectMeta: f.Meta(f.Name), Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": "web"}, Ports: []corev1.ServicePort{{Port: 80}},
	}}
	f.CreateObject(stranger)
	untouched := func() error {
		var service corev1.Service
		err := f.Get(f.Name, &service)
		if err == nil && service.ResourceVersion != stranger.ResourceVersion {
			err = fmt.Errorf("the Service became %+v", service)
		}
		return err
	}

	f.Create(1, 0)
	f.WaitStalled("Service", f.Name)
	require.NoError(t, untouched())
	f.DeleteObject(f.Cluster())
	f.Eventually("the cluster to go", absent(f, f.Name, &v1alpha1.ValkeyCluster{}))
	f.Consistently(time.Second, "the Service untouched", untouched)

	f.Create(1, 0)
	f.WaitStalled("Service", f.Name)
	f.DeleteObject(stranger)
	f.WaitConverged()
	requireServedByName(f)
}
