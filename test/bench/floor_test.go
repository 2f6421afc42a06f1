//go:build sandbox

package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// floor is what no operator can beat on this machine: the median time to start six bare pods and form
// them by hand into three shards with a replica each.
func floor(t *testing.T) time.Duration {
	t.Helper()
	var samples []time.Duration
	for range 3 {
		require.True(t, t.Run("floor", func(t *testing.T) { samples = append(samples, formByHand(t)) }))
	}
	require.NotEmpty(t, samples, "the targets need the floor, so do not filter out its subtests")
	t.Logf("floor: %v", samples)
	return median(samples)
}

func formByHand(t *testing.T) time.Duration {
	const shards, servers = 3, 6
	f := harness.NewWithoutMenu(t)
	f.Within(stepLimit, "the earlier tests to be cleared away", f.NoNamespaceTerminating)
	t.Cleanup(func() {
		assert.NoError(t, f.Client.DeleteAllOf(context.Background(), &corev1.Pod{}, client.InNamespace(f.Namespace)))
	})

	start := time.Now()
	for i := range servers {
		// A new primary waits for about its node timeout before it serves.
		f.CreateObject(f.BarePod("bare-"+strconv.Itoa(i), "--cluster-node-timeout", "500"))
	}
	var members []harness.Server
	askAll := func() error {
		pods := f.Pods()
		if len(pods) != servers {
			return fmt.Errorf("%d pods", len(pods))
		}
		members = nil
		for _, pod := range pods {
			server, err := f.Ask(pod)
			if err != nil {
				return err
			}
			members = append(members, server)
		}
		return nil
	}
	cluster := func(member harness.Server, args ...any) {
		require.NoError(t, f.Do(member.Pod, append([]any{"CLUSTER"}, args...)...).Err())
	}
	f.Eventually("the servers", askAll)

	for i, member := range members {
		cluster(member, "SET-CONFIG-EPOCH", i+1)
		if i < shards {
			cluster(member, "ADDSLOTSRANGE", i*harness.SlotCount/shards, (i+1)*harness.SlotCount/shards-1)
		}
	}
	for i, member := range members {
		for _, peer := range members[i+1:] {
			cluster(member, "MEET", peer.Pod.Status.PodIP, 6379)
		}
	}
	f.Eventually("the handshakes", harness.All(askAll, func() error {
		for _, member := range members {
			if len(member.View) != servers || slices.ContainsFunc(member.View, func(peer harness.Member) bool { return peer.Is("handshake") }) {
				return fmt.Errorf("%s has not met everyone", member.Pod.Name)
			}
		}
		return nil
	}))
	for i, replica := range members[shards:] {
		cluster(replica, "REPLICATE", members[i].View.Myself().ID)
	}
	f.Eventually("the cluster to settle", f.Settled(harness.Shape{Shards: shards, Replicas: 1}))
	return time.Since(start)
}
