package engine_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

const patience, poll = 30 * time.Second, 10 * time.Millisecond

type member struct {
	*testbed.Server
	id              string
	operator, admin valkey.Client
}

func (m member) await(t *testing.T, command, want string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		got, err := do(t, m.operator, strings.Fields(command)...).ToString()
		require.NoError(c, err)
		assert.Regexp(c, want, got)
	}, patience, poll)
}

// formCluster makes two shards as the operator's user. The second has the upper half of the slots and a replica.
func formCluster(t *testing.T, version string, settings map[string]string, acl engine.ACLFile) (first, second, replica member) {
	members := make([]member, 3)
	for i := range members {
		server := testbed.StartValkey(t, version, pod(settings, acl))
		operator := server.Client(t, engine.OperatorUser, passwords.Operator)
		members[i] = member{server, text(t, must(t, operator, "CLUSTER MYID")), operator, server.Client(t, "admin", password)}
		must(t, operator, "CLUSTER SET-CONFIG-EPOCH %d", i+1)
	}
	first, second, replica = members[0], members[1], members[2]
	must(t, first.operator, "CLUSTER ADDSLOTSRANGE 0 8191")
	must(t, second.operator, "CLUSTER ADDSLOTSRANGE 8192 16383")
	for i, m := range members {
		next := members[(i+1)%len(members)]
		must(t, m.operator, "CLUSTER MEET 127.0.0.1 %d %d", next.Port, next.BusPort)
	}
	for _, m := range members {
		for _, peer := range members {
			m.await(t, "CLUSTER NODES", peer.id+` \S+ (myself,)?master`)
		}
	}
	must(t, replica.operator, "CLUSTER REPLICATE %s", second.id)
	replica.await(t, "INFO replication", "master_link_status:up")
	for _, m := range members {
		m.await(t, "CLUSTER INFO", "cluster_state:ok")
	}
	return first, second, replica
}

// writes makes a key of each type, some with a TTL, under one hash tag in the first shard.
func writes(prefix string) []string {
	return strings.Split(strings.ReplaceAll(`SET @string v EX 1000
RPUSH @list a b c
EXPIRE @list 1000
SADD @set a b
ZADD @sorted 1 a 2 b
HSET @hash a 1 b 2
HEXPIRE @hash 1000 FIELDS 1 a
PFADD @log a b
XADD @stream 1-1 a 1
XGROUP CREATE @stream group 0
XREADGROUP GROUP group reader STREAMS @stream >
EVAL server.call('set',KEYS[1],1);return(server.call('incr',KEYS[1])) 1 @script`, "@", "{b}"+prefix), "\n")
}

const keysPerWrites = 8

func TestSystemUsersSufficeWithDefaultShut(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		for _, dualChannel := range []string{"no", "yes"} {
			t.Run("dual-channel="+dualChannel, func(t *testing.T) {
				t.Parallel()
				settings := map[string]string{"dual-channel-replication-enabled": dualChannel}
				source, target, replica := formCluster(t, version, settings, withAdmin(t))
				for _, command := range writes("before:") {
					must(t, source.admin, "%s", command)
				}
				during := writes("during:")
				migrateUnderWrites(t, source, target, slices.Concat([]string{"MULTI"}, during[:4], []string{"EXEC"}, during[4:]))

				require.EventuallyWithT(t, func(c *assert.CollectT) {
					keyspace, err := do(t, replica.operator, "INFO", "keyspace").ToString()
					require.NoError(c, err)
					assert.Contains(c, keyspace, "db0:keys="+strconv.Itoa(2*keysPerWrites)+",expires=4")
				}, patience, poll)
				source.await(t, "CLUSTER NODES", replica.id+` \S+ slave`)
				target.await(t, "CLUSTER NODES", replica.id+` \S+ slave`)
				must(t, replica.operator, "CLUSTER FAILOVER")
				target.await(t, "INFO replication", "master_link_status:up")
				fieldTTLs, err := do(t, replica.admin, "HTTL", "{b}before:hash", "FIELDS", "1", "a").AsIntSlice()
				require.NoError(t, err)
				assert.Positive(t, fieldTTLs[0])

				for _, m := range []member{source, target, replica} {
					must(t, m.operator, "PING")
					must(t, m.operator, "ROLE")
					must(t, m.operator, "CLIENT KILL USER default")
					assertNothingDenied(t, m)
				}
				require.Error(t, do(t, target.operator, "SHUTDOWN", "NOSAVE").Error(), "the connection ends with no reply")
				select {
				case <-target.Exited:
				case <-time.After(patience):
					require.FailNow(t, "SHUTDOWN left the server running", target.Log())
				}
			})
		}
	})
}

// When this fails on every release, Valkey is mended and the caveat can go.
func TestCaveatOnSeveralDatabasesIsTrue(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		_, warns := engine.Caveat("cluster-databases", "2")
		require.True(t, warns)
		source, target, _ := formCluster(t, version, map[string]string{"cluster-databases": "2"}, withAdmin(t))
		for _, command := range []string{"SELECT 1", "SET {b}before v", "SELECT 0"} {
			must(t, source.admin, "%s", command)
		}
		migrateUnderWrites(t, source, target, []string{"SET {b}meant-for-database-0 v"})
		keyspace := text(t, must(t, target.operator, "INFO keyspace"))
		assert.Contains(t, keyspace, "db1:keys=2,")
		assert.NotContains(t, keyspace, "db0")
	})
}

// migrateUnderWrites moves the slot of the tag {b}. The commands run after the fork for the snapshot,
// so they travel in the stream that follows it.
func migrateUnderWrites(t *testing.T, source, target member, commands []string) {
	// A pause after each key draws the snapshot out to two seconds.
	size := must(t, source.admin, "CLUSTER COUNTKEYSINSLOT 3300")
	keys, err := size.AsInt64()
	require.NoError(t, err)
	must(t, source.operator, "CONFIG SET rdb-key-save-delay %d", (2*time.Second).Microseconds()/max(keys, 1))
	must(t, source.operator, "CLUSTER MIGRATESLOTS SLOTSRANGE 3000 3999 NODE %s", target.id)
	source.await(t, "INFO stats", "total_forks:1")
	var pipeline valkey.Commands
	for _, command := range commands {
		pipeline = append(pipeline, source.admin.B().Arbitrary(strings.Fields(command)...).Build())
	}
	for _, result := range source.admin.DoMulti(t.Context(), pipeline...) {
		require.NoError(t, result.Error())
	}
	for _, m := range []member{source, target} {
		m.await(t, "CLUSTER NODES", target.id+" .* 3000-3999 8192-16383")
	}
}

func assertNothingDenied(t *testing.T, m member) {
	t.Helper()
	denials, err := do(t, m.admin, "ACL", "LOG").ToAny()
	require.NoError(t, err)
	assert.Empty(t, denials)
}

func TestReadAndWriteServeAClusterClient(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		first, second, replica := formCluster(t, version, nil, withAdmin(t, bind("app", grant("readwrite", "app:*"))))
		client, err := valkey.NewClient(valkey.ClientOption{
			InitAddress: []string{first.Addr}, Username: "app", Password: password, ClientName: "shop",
		})
		require.NoError(t, err)
		defer client.Close()
		require.Equal(t, valkey.ClientModeCluster, client.Mode())

		for i := range 20 {
			key := "app:" + strconv.Itoa(i)
			require.NoError(t, client.Do(t.Context(), client.B().Set().Key(key).Value(key).Build()).Error())
			got, err := client.Do(t.Context(), client.B().Get().Key(key).Build()).ToString()
			require.NoError(t, err)
			assert.Equal(t, key, got)
		}
		for _, m := range []member{first, second} {
			m.await(t, "INFO keyspace", "db0:keys=")
		}
		for _, m := range []member{first, second, replica} {
			assertNothingDenied(t, m)
		}
	})
}
