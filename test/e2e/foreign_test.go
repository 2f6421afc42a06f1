//go:build sandbox

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestForeignNodeStalls(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.Start(1, 0)
	member := f.Pods()[0]
	unchanged := harness.All(sameNodes(f), f.SamePods(f.Pods()), sameOwners(f))

	outsider := f.Sibling("outsider")
	outsider.CreateObject(outsider.BarePod("outsider"))
	stranger := waitForNewServer(outsider, nil)
	id, err := outsider.Do(stranger, "CLUSTER", "MYID").Text()
	require.NoError(t, err)

	f.WithoutLoss(func() {
		require.NoError(t, f.Do(member, "CLUSTER", "MEET", stranger.Status.PodIP, 6379).Err())
		f.WaitStalled(id[:8])
		f.Edit(harness.Shards(2))
		f.WaitStalled(id[:8])
		f.Consistently(2*time.Second, "nothing changing", unchanged)

		outsider.Kill(stranger)
		outsider.DeletePod(stranger)
		require.NoError(t, f.Do(member, "CLUSTER", "FORGET", id).Err())
		f.WaitConverged()
	})
}
