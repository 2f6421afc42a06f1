// Package valkey questions and commands single servers as the operator's user.
package valkey

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

const (
	// Timeout bounds each exchange, so that a hung server holds up nothing for long.
	Timeout = time.Second
	// bufferBytes replaces the library's half megabyte each way, which a fleet would multiply.
	bufferBytes = 4 << 10
)

// Access is what it takes to talk to a cluster's servers.
type Access struct {
	// Password is the operator's. Without one, the client is the default user.
	Password string
	// TLS is nil for plaintext. A new pointer makes a Pool reconnect.
	TLS *tls.Config
	// Standalone is true for servers without cluster mode.
	Standalone bool
	// BackPort is where a standalone listens while its own port is closed. No Service leads there.
	BackPort uint16
}

// Client keeps one connection to one server. It is safe for concurrent use.
type Client struct {
	address netip.AddrPort
	access  Access
	// hungUp is nil if nobody listens between exchanges.
	hungUp func()

	mu   sync.Mutex
	conn valkeygo.Client
	// wire is the connection under conn.
	wire atomic.Pointer[boundedConn]
}

// NewClient returns a client that connects when it is first used.
func NewClient(address netip.AddrPort, access Access) *Client {
	return &Client{address: address, access: access}
}

// Close drops the connection.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disconnect()
}

func (c *Client) disconnect() {
	if c.conn != nil {
		// Closing waits for a last reply, which a hung server never sends.
		go c.conn.Close()
		c.conn = nil
	}
}

func (c *Client) connect(ctx context.Context) error {
	if c.conn != nil {
		return nil
	}
	deadline, _ := ctx.Deadline()
	user := engine.OperatorUser
	if c.access.Password == "" {
		user = ""
	}
	conn, err := valkeygo.NewClient(valkeygo.ClientOption{
		InitAddress: []string{c.address.String()},
		Username:    user,
		Password:    c.access.Password,
		DialCtxFn:   c.dial,
		// Each pass tests the connection, so background pings would only cost CPU.
		Dialer:              net.Dialer{Timeout: max(time.Until(deadline), time.Millisecond), KeepAlive: -1},
		ConnWriteTimeout:    Timeout,
		ForceSingleClient:   true,
		AlwaysPipelining:    c.hungUp != nil,
		DisableCache:        true,
		DisableRetry:        true,
		PipelineMultiplex:   -1,
		RingScaleEachConn:   1,
		BlockingPoolSize:    1,
		ReadBufferEachConn:  bufferBytes,
		WriteBufferEachConn: bufferBytes,
		ClientSetInfo:       valkeygo.DisableClientSetInfo,
	})
	if err != nil {
		if conn != nil {
			go conn.Close()
		}
		return err
	}
	c.conn = conn
	return nil
}

func (c *Client) dial(ctx context.Context, address string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialer.Timeout)
	defer cancel()
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, dialError{err}
	}
	if c.hungUp != nil {
		conn = watchedConn{Conn: conn, hungUp: c.hungUp}
	}
	if c.access.TLS != nil {
		secured := tls.Client(conn, c.access.TLS)
		if err := secured.HandshakeContext(ctx); err != nil {
			conn.Close()
			return nil, handshakeError{err}
		}
		conn = secured
	}
	wire := &boundedConn{Conn: conn, allowance: maxReplyBytes}
	c.wire.Store(wire)
	return wire, nil
}

// command is a command's words.
type command []string

// exchange sends commands in one round trip. Its error is a topology.Silence; each reply has its own.
func (c *Client) exchange(ctx context.Context, commands ...command) ([]valkeygo.ValkeyResult, error) {
	return c.exchangeWithin(ctx, Timeout, maxReplyBytes, commands...)
}

func (c *Client) exchangeWithin(ctx context.Context, timeout time.Duration, bytes int, commands ...command) ([]valkeygo.ValkeyResult, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	fresh := c.conn == nil
	if err := c.connect(ctx); err != nil {
		silence := diagnose(err, fresh)
		// A mesh's proxy accepts the connection first.
		silence.Refused = c.access.Standalone && (errors.Is(err, syscall.ECONNREFUSED) || endedByPeer(err))
		return nil, silence
	}
	c.wire.Load().allow(bytes)
	built := make([]valkeygo.Completed, len(commands))
	for i, words := range commands {
		built[i] = c.conn.B().Arbitrary(words[0]).Args(words[1:]...).Build()
	}
	replies := c.conn.DoMulti(ctx, built...)
	for _, reply := range replies {
		if err := reply.NonValkeyError(); err != nil {
			c.disconnect()
			return nil, diagnose(err, fresh)
		}
	}
	return replies, nil
}

// do sends one command and returns its reply.
func (c *Client) do(ctx context.Context, words ...string) (valkeygo.ValkeyResult, error) {
	replies, err := c.exchange(ctx, words)
	if err == nil {
		if err = replies[0].Error(); err == nil {
			return replies[0], nil
		}
	}
	return valkeygo.ValkeyResult{}, fmt.Errorf("%s: %w", strings.Join(words[:min(2, len(words))], " "), err)
}
