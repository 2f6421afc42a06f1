package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

func TestCatalogueIsWhatTheServersSay(t *testing.T) {
	require.Len(t, testbed.ValkeyVersions, len(engine.Releases()), "each release needs a server to be held against")
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			out := t.TempDir()
			require.NoError(t, run(t.Context(), out, []string{testbed.ValkeyBinary(t, version)}))

			files, err := os.ReadDir(out)
			require.NoError(t, err)
			require.Len(t, files, 1)
			fresh, err := os.ReadFile(filepath.Join(out, files[0].Name()))
			require.NoError(t, err)
			embedded, err := os.ReadFile(filepath.Join("..", "catalogue", files[0].Name()))
			require.NoError(t, err)
			assert.Equal(t, string(fresh), string(embedded), "run make generate")
		})
	}
}

func TestRunNeedsAServer(t *testing.T) {
	assert.EqualError(t, run(t.Context(), t.TempDir(), nil), "name at least one valkey-server binary")
	assert.ErrorIs(t, run(t.Context(), t.TempDir(), []string{filepath.Join(t.TempDir(), "absent")}), os.ErrNotExist)
}
