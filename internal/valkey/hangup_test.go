package valkey

import (
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

func TestTheEndOfAStandaloneIsHeardBetweenExchanges(t *testing.T) {
	t.Parallel()
	s := startServer(t, testbed.ValkeyVersions[0], engine.Server{Standalone: true})
	heard := make(chan struct{}, 8)
	client := DialWatching(func() { heard <- struct{}{} })(s.address, s.access)
	defer client.Close()
	require.NoError(t, client.Expect(t.Context(), s.id))
	assert.Empty(t, heard)
	s.server.Stop()
	select {
	case <-heard:
	case <-time.After(20 * time.Second):
		t.Fatal("the server's end went unheard")
	}
}

func TestAServerThatKeepsHangingUpWakesOnlyOnce(t *testing.T) {
	ours, theirs := net.Pipe()
	require.NoError(t, theirs.Close())
	wakes := 0
	client, _ := DialWatching(func() { wakes++ })(netip.AddrPort{}, Access{Standalone: true}).(*Client)
	for range 3 {
		_, err := watchedConn{Conn: ours, hungUp: client.hungUp}.Read(make([]byte, 1))
		require.ErrorIs(t, err, io.EOF)
	}
	assert.Equal(t, 1, wakes)
}
