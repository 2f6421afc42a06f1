package resources

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// onVolume is a real server that was started as its pod would start it.
type onVolume struct {
	*testbed.Server
	operator *valkey.Client
}

func startOnVolume(t *testing.T, version, dir string, passwords engine.Passwords, environment ...string) onVolume {
	t.Helper()
	starter := filepath.Join(t.TempDir(), "start")
	script := fmt.Sprintf("#!/bin/sh\nexec env %s sh -c '%s' %s %s \"$@\" --appendonly yes --appendfsync always --enable-debug-command yes\n",
		strings.Join(environment, " "), lockVolume, dir, testbed.ValkeyBinary(t, version))
	require.NoError(t, os.WriteFile(starter, []byte(script), 0o700)) //nolint:gosec // it is run
	server := testbed.StartValkey(t, version, testbed.Valkey{
		Binary: starter, Dir: dir, Config: engine.RenderConfig(engine.ServerSettings(nil, engine.Server{})),
		Files: map[string]string{
			engine.ACLKey:  engine.RenderACL(nil, false, passwords).Text,
			engine.AuthKey: engine.RenderAuthInclude(passwords.Replication),
		},
		Relocate: []string{engine.DataDir, engine.ACLDir, engine.AuthDir},
	})
	operator := valkey.NewClient(netip.MustParseAddrPort(server.Addr), valkey.Access{Password: passwords.Operator})
	t.Cleanup(operator.Close)
	return onVolume{server, operator}
}

func (s onVolume) await(t *testing.T, what string, holds func(*snapshot.Info) bool) (info *snapshot.Info) {
	t.Helper()
	require.Eventually(t, func() bool {
		var err error
		info, err = s.operator.Status(t.Context(), valkey.Full)
		return err == nil && holds(info)
	}, 20*time.Second, 20*time.Millisecond, what)
	return info
}

func (s onVolume) send(t *testing.T, words ...string) {
	t.Helper()
	client := s.Client(t, "", "")
	require.NoError(t, client.Do(t.Context(), client.B().Arbitrary(words...).Build()).Error())
}

// startPair forms a cluster in which the second server has these slots, and the higher epoch.
func startPair(t *testing.T, version string, passwords engine.Passwords, slots topology.Slots) (first, second onVolume) {
	t.Helper()
	ctx := t.Context()
	first, second = startOnVolume(t, version, t.TempDir(), passwords), startOnVolume(t, version, t.TempDir(), passwords)
	require.NoError(t, first.operator.SetEpoch(ctx, 1))
	require.NoError(t, first.operator.AddSlots(ctx, topology.AllSlots().Minus(slots)))
	require.NoError(t, second.operator.SetEpoch(ctx, 2))
	require.NoError(t, second.operator.AddSlots(ctx, slots))
	require.NoError(t, first.operator.Meet(ctx, netip.MustParseAddrPort(second.Addr), second.BusPort))
	return first, second
}

// keysAfterAnUnheardImport counts those that a source has taken since its importer died, and still has once that is back.
func keysAfterAnUnheardImport(t *testing.T, version string, putBack bool) int64 {
	ctx, passwords := t.Context(), NewPasswords()
	own, moved := topology.AllSlots().Lowest(1), topology.NewSlots(topology.Range{First: 12000, Last: 12300})
	source, importer := startPair(t, version, passwords, own)
	id := importer.await(t, "the importer to serve", func(info *snapshot.Info) bool { return info.StateOK }).ID
	sourceID := source.await(t, "the source to serve", func(info *snapshot.Info) bool { return info.StateOK && info.View.Peers[id].Epoch == 2 }).ID
	require.NoError(t, source.operator.BumpEpoch(ctx))
	importer.await(t, "the importer to be behind", func(info *snapshot.Info) bool { return info.View.Peers[sourceID].Epoch == 3 })

	// The source then goes on serving, as it would among more shards without cluster-require-full-coverage.
	source.send(t, "CONFIG", "SET", "cluster-node-timeout", "60000", "cluster-manual-failover-timeout", "1000")
	source.send(t, "DEBUG", "DROP-CLUSTER-PACKET-FILTER", "-2")
	require.NoError(t, source.operator.Migrate(ctx, moved, id))
	importer.await(t, "the takeover", func(info *snapshot.Info) bool { return info.View.Peers[id].Slots.Equal(own.Union(moved)) })
	importer.Stop()
	heard := source.await(t, "the move to fail", func(info *snapshot.Info) bool { return info.Jobs[0].State == topology.JobFailed })
	source.send(t, "DEBUG", "DROP-CLUSTER-PACKET-FILTER", "-1")
	source.send(t, "SET", "foo", "in slot 12182")

	var environment []string
	if putBack {
		require.NoError(t, source.operator.BumpEpoch(ctx))
		environment = append(environment, fmt.Sprintf("%s=%d", HeardEpochVariable, heard.View.Peers[id].Epoch))
	}
	importer = startOnVolume(t, version, importer.Dir, passwords, environment...)
	return source.await(t, "both to agree", func(ours *snapshot.Info) bool {
		theirs, err := importer.operator.Status(ctx, valkey.Full)
		return err == nil && theirs.View.Peers[id].Slots.Equal(ours.View.Peers[id].Slots)
	}).Keys
}

func TestAnImporterThatDiedUnheardWinsNothingBack(t *testing.T) {
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			assert.EqualValues(t, 1, keysAfterAnUnheardImport(t, version, true))
			assert.Zero(t, keysAfterAnUnheardImport(t, version, false), "left alone, its volume has the source delete them")
		})
	}
}

func TestAHeldServerIsOffTheBusUntilItIsIntroduced(t *testing.T) {
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			ctx, passwords := t.Context(), NewPasswords()
			own := topology.AllSlots().Lowest(1)
			stays, returns := startPair(t, version, passwords, own)
			id := returns.await(t, "one to serve", func(info *snapshot.Info) bool { return info.StateOK }).ID
			peer := stays.await(t, "the other to serve", func(info *snapshot.Info) bool { return info.StateOK }).ID
			returns.Stop()

			returns = startOnVolume(t, version, returns.Dir, passwords, HeldVariable+"=yes")
			alone := returns.await(t, "it to miss its peer", func(info *snapshot.Info) bool { return info.View.Peers[peer].Suspected })
			assert.Equal(t, own, alone.View.Peers[id].Slots)
			assert.Equal(t, topology.AllSlots().Minus(own), alone.View.Peers[peer].Slots)

			require.NoError(t, stays.operator.Meet(ctx, netip.MustParseAddrPort(returns.Addr), returns.BusPort))
			for server, other := range map[onVolume]topology.ID{stays: id, returns: peer} {
				server.await(t, "them to find each other", func(info *snapshot.Info) bool { return info.View.Trusts(other) && !info.View.Peers[other].Disconnected })
			}
		})
	}
}
