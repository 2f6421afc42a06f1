package topology

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

func TestNoCanaryJoinsAVolumeThatTriesTheSameRevision(t *testing.T) {
	canaries := func(lifecycle v1alpha1.Lifecycle) []Create {
		primary, tried := serving("primary", 0, map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots()}}), exited("tried", 0)
		primary.Revision, tried.Revision = "proven", "new"
		tried.Lifecycle, tried.Pod.Phase, tried.Volume = lifecycle, PodPending, Volume{Exists: true, Held: 1}
		return planned[Create](Desired{Shards: 1, Revision: "new"}, primary, tried)
	}
	assert.Empty(t, canaries(v1alpha1.LifecycleActive))
	assert.Len(t, canaries(v1alpha1.LifecycleLeaving), 1)
}
