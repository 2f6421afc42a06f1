package valkey

import (
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

var passwords = engine.Passwords{Operator: "operator", Replication: "replication"}

// subject is a real server with the operator's own files, and a client for it.
type subject struct {
	*Client
	server *testbed.Server
	id     topology.ID
}

func startSubject(t *testing.T, version string) subject {
	return startServer(t, version, engine.Server{})
}

func startServer(t *testing.T, version string, kind engine.Server) subject {
	server := testbed.StartValkey(t, version, testbed.Valkey{
		Config: engine.RenderConfig(engine.ServerSettings(nil, kind)),
		Files: map[string]string{
			engine.ACLKey:  engine.RenderACL(nil, false, passwords).Text,
			engine.AuthKey: engine.RenderAuthInclude(passwords.Replication),
		},
		Relocate: []string{engine.DataDir, engine.ACLDir, engine.AuthDir},
	})
	s := subject{Client: NewClient(netip.MustParseAddrPort(server.Addr), Access{Password: passwords.Operator, Standalone: kind.Standalone}), server: server}
	t.Cleanup(s.Close)
	s.id = s.await(t, "an answer", func(*snapshot.Info) bool { return true }).ID
	return s
}

func (s subject) await(t *testing.T, what string, holds func(*snapshot.Info) bool) *snapshot.Info {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		status, err := s.Status(t.Context(), Full)
		require.NoError(t, err)
		if holds(status) {
			return status
		}
		require.True(t, time.Now().Before(deadline), "waited for %s: %+v", what, status)
	}
}

func TestCommandsOnRealServers(t *testing.T) {
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			a, b := startSubject(t, version), startSubject(t, version)
			require.NoError(t, a.Expect(ctx, a.id))
			require.ErrorContains(t, a.Expect(ctx, b.id), "no longer "+string(b.id))

			require.NoError(t, a.SetEpoch(ctx, 7))
			require.NoError(t, a.AddSlots(ctx, topology.AllSlots()))
			require.NoError(t, b.SetNodeTimeout(ctx, 2*time.Second))
			require.NoError(t, a.Meet(ctx, b.address, b.server.BusPort))
			a.await(t, "a to know b", func(s *snapshot.Info) bool { return s.StateOK && s.View.Knows(b.id) })
			status := b.await(t, "b to know a", func(s *snapshot.Info) bool { return s.View.Peers[a.id].Epoch == 7 })
			assert.Equal(t, version, status.Version)
			assert.Equal(t, 2*time.Second, status.NodeTimeout)

			some := topology.Slots{{First: 0, Last: 9}, {First: 20, Last: 20}}
			for _, move := range [][2]subject{{a, b}, {b, a}} {
				source, target := move[0], move[1]
				require.NoError(t, source.Migrate(ctx, some, target.id))
				job := source.await(t, "the job to end", func(s *snapshot.Info) bool {
					return s.Jobs[0].State != topology.JobRunning && some.Minus(s.View.Peers[target.id].Slots).Empty()
				}).Jobs[0]
				assert.Equal(t, topology.Job{Export: true, Peer: target.id, State: topology.JobSucceeded, Age: job.Age}, job)
				assert.Less(t, job.Age, 20*time.Second)
			}
			require.NoError(t, a.CancelMigrations(ctx), "cancelling nothing is no error")
			require.NoError(t, a.Forget(ctx, "0123456789012345678901234567890123456789"), "nor is forgetting a stranger")

			require.NoError(t, b.Replicate(ctx, a.id))
			b.await(t, "the link", func(s *snapshot.Info) bool { return s.LinkUp && s.Upstream == a.address.Addr() })
			a.await(t, "the replica", func(s *snapshot.Info) bool { return len(s.Online) == 1 && s.View.Peers[b.id].Follows == a.id })
			require.NoError(t, b.Failover(ctx, topology.FailoverPlain))
			b.await(t, "the slots", func(s *snapshot.Info) bool { return s.View.Peers[b.id].Slots.Equal(topology.AllSlots()) })

			require.NoError(t, a.Shutdown(ctx))
			select {
			case <-a.server.Exited:
			case <-time.After(20 * time.Second):
				require.Fail(t, "the server did not exit")
			}
		})
	}
}

// With its primary frozen the failover gets nowhere, so whatever the heir has said came before.
func TestAnHeirSpeaksToAllBeforeItsFailover(t *testing.T) {
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			primary, heir := startSubject(t, version), startSubject(t, version)
			require.NoError(t, primary.SetEpoch(ctx, 7))
			require.NoError(t, primary.AddSlots(ctx, topology.AllSlots()))
			require.NoError(t, primary.Meet(ctx, heir.address, heir.server.BusPort))
			heir.await(t, "its primary", func(s *snapshot.Info) bool { return s.View.Peers[primary.id].Epoch == 7 })
			require.NoError(t, heir.Replicate(ctx, primary.id))
			heir.await(t, "the link", func(s *snapshot.Info) bool { return s.LinkUp && s.View.Reaches(primary.id, primary.address.Addr()) })

			unaskedPongs := func() int {
				reply, err := heir.do(ctx, "CLUSTER", "INFO")
				require.NoError(t, err)
				text, err := reply.ToString()
				require.NoError(t, err)
				count := func(name string) int {
					_, rest, _ := strings.Cut(text, "cluster_stats_messages_"+name+":")
					digits, _, _ := strings.Cut(rest, "\r")
					number, _ := strconv.Atoi(digits) // a count of 0 has no line
					return number
				}
				return count("pong_sent") - count("ping_received") - count("meet_received")
			}
			require.NoError(t, primary.server.Process.Signal(syscall.SIGSTOP))
			before := unaskedPongs()
			require.NoError(t, heir.Failover(ctx, topology.FailoverPlain))
			assert.Greater(t, unaskedPongs(), before)
		})
	}
}

// The planner asks for no vote over such a link, as the vote would be granted and never sent.
func TestMeetingAgainDropsTheLink(t *testing.T) {
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			a, b := startSubject(t, version), startSubject(t, version)
			meet := func() { require.NoError(t, a.Meet(t.Context(), b.address, b.server.BusPort)) }
			meet()
			a.await(t, "a link to b", func(s *snapshot.Info) bool { return s.View.Reaches(b.id, b.address.Addr()) })
			b.await(t, "a link to a", func(s *snapshot.Info) bool { return s.View.Reaches(a.id, a.address.Addr()) })

			// One gap can fall between two readings, so the meetings go on until one shows.
			a.await(t, "the link to drop", func(s *snapshot.Info) bool {
				meet()
				return s.View.Peers[b.id].Disconnected
			})
			a.await(t, "the link to return", func(s *snapshot.Info) bool { return s.View.Reaches(b.id, b.address.Addr()) })
		})
	}
}

func TestErrorsAreBoundedAndSteady(t *testing.T) {
	s := startSubject(t, testbed.ValkeyVersions[0])
	stranger := NewClient(s.address, Access{Password: "wrong"})
	_, err := stranger.Status(t.Context(), Brief)
	assertCause(t, topology.CauseLockedOut, err)

	require.NoError(t, s.server.Process.Signal(syscall.SIGSTOP))
	// The first has a connection, and the second opens one.
	for _, want := range []topology.Silence{{Words: "timed out"}, {Cause: topology.CauseMute, Words: "it accepts connections and replies to nothing"}} {
		start := time.Now()
		_, err = s.Status(t.Context(), Brief)
		require.Equal(t, want, err)
		assert.Less(t, time.Since(start), 3*Timeout, want)
	}
	require.NoError(t, s.server.Process.Signal(syscall.SIGCONT))
	require.NoError(t, s.Expect(t.Context(), s.id))

	s.server.Stop()
	s.Close()
	_, err = s.Status(t.Context(), Brief)
	require.Equal(t, topology.Silence{Cause: topology.CauseNetwork, Words: "connect: connection refused"}, err)
}
