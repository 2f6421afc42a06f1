package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

func TestDefaultZoneSpread(t *testing.T) {
	for text, want := range map[string]v1alpha1.ZoneSpread{
		"":           v1alpha1.ZoneSpreadBestEffort,
		"bestEffort": v1alpha1.ZoneSpreadBestEffort,
		"required\n": v1alpha1.ZoneSpreadRequired,
	} {
		spread, err := defaultZoneSpread(text)
		require.NoError(t, err)
		assert.Equal(t, want, spread, "%q", text)
	}
	_, err := defaultZoneSpread("Required")
	assert.EqualError(t, err, `DEFAULT_ZONE_SPREAD must be bestEffort or required, not "Required"; `+
		"it comes from defaultZoneSpread in the ConfigMap valkey-operator-config")
}
