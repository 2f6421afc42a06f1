package observe

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

func TestOnlyARetiredMemberOnAFencedNodeNeverGetsTheFullTimeout(t *testing.T) {
	patient := func(lifecycle v1alpha1.Lifecycle, host topology.HostState, attempts int) bool {
		member := &snapshot.Member{}
		member.Lifecycle, member.Pod.HostState = lifecycle, host
		return worthPatience(member, attempts)
	}
	assert.False(t, patient(v1alpha1.LifecycleLeaving, topology.HostFenced, patientEvery))
	assert.True(t, patient(v1alpha1.LifecycleLeaving, topology.HostNotReady, patientEvery))
	assert.True(t, patient(v1alpha1.LifecycleActive, topology.HostFenced, patientEvery))
	assert.False(t, patient(v1alpha1.LifecycleActive, topology.HostReady, patientEvery+1))
}
