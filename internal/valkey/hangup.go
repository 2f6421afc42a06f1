package valkey

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/time/rate"
)

// hangUpPause keeps a server that hangs up after each reply from being asked without a pause.
const hangUpPause = time.Second

// DialWatching returns a Dial whose Clients call hungUp when a standalone ends their connection. The kubelet
// tells of a server's death only as it takes the address away, and a client that dials then waits for minutes.
func DialWatching(hungUp func()) func(netip.AddrPort, Access) Server {
	return func(address netip.AddrPort, access Access) Server {
		client := NewClient(address, access)
		if access.Standalone {
			seldom := &rate.Sometimes{Interval: hangUpPause}
			client.hungUp = func() { seldom.Do(hungUp) }
		}
		return client
	}
}

type watchedConn struct {
	net.Conn
	hungUp func()
}

func (c watchedConn) Read(into []byte) (int, error) {
	count, err := c.Conn.Read(into)
	if endedByPeer(err) {
		c.hungUp()
	}
	return count, err
}

func endedByPeer(err error) bool { return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.EOF) }
