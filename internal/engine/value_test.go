package engine_test

import (
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

func TestCheckValueNamesTheCure(t *testing.T) {
	for _, c := range [][3]string{
		{"maxmemory", "2Gi", "must be a size in Valkey's units: write 2gb"},
		{"maxmemory", "1.5 GB", "must be a size in Valkey's units: write 1536mb"},
		{"maxmemory", "1T", "must be a size in Valkey's units: write 1000g"},
		{"maxmemory", "80%", "must be a size such as 512mb or 2gb"},
		{"maxmemory", "", "must be a size such as 512mb or 2gb"},
		{"maxmemory", "99999999999gb", "must be a size such as 512mb or 2gb"},
		{"maxmemory-clients", "101%", "must be a whole percentage between 0% and 100%, or a size such as 64mb"},
		{"proto-max-bulk-len", "1kb", "must be at least 1mb"},
		{"timeout", "30s", "must be a whole number with no unit, such as 0"},
		{"maxmemory-samples", "65", "must be between 1 and 64"},
		{"Lua-Time-Limit", "-1", "must be at least 0"},
		{"appendonly", "true", "must be yes or no"},
		{"appendfsync", "never", "must be one of everysec, always, no"},
		{"save", "900", `must be pairs of seconds and changes, such as "3600 1 300 100", or "" for no snapshots`},
		{"client-output-buffer-limit", "pubsub 32Mi 8mb 60", "must have its sizes in Valkey's units: write 32mb for 32Mi"},
		{"notify-keyspace-events", "E?x", "must consist of the letters KEAg$lshzxetmdn, such as Ex"},
		{"dbfilename", "/data/dump.rdb", "must be a name, not a path: files are kept in /var/lib/valkey"},
		{"dbfilename", "nodes.conf", "must be a name that is not yet taken in /var/lib/valkey"},
		{"cluster-databases", "2147483647", "must be between 1 and 65536"},
		{"maxclients", "4294967295", "must be between 10 and 10000000"},
		{"availability-zone", "a\r\nrole:master", "may not contain whitespace, commas or control characters"},
		{"tls-ciphers", "strong", "must be an OpenSSL cipher list, such as ECDHE+AESGCM:ECDHE+CHACHA20"},
		{"rdma-port", "6380", "may not be set: the pods have no RDMA device"},
		{"tls-protocols", "TLSv1.1", "must include TLSv1.2 or TLSv1.3, which the operator speaks"},
		{"loadmodule", " ", "may not be empty"},
		{"some.option", "a\x00b", "may not contain a NUL character"},
	} {
		assert.EqualError(t, engine.CheckValue(c[0], c[1], anyVersion), c[2], "%s: %s", c[0], c[1])
	}
}

func TestCheckValueByVersion(t *testing.T) {
	assert.NoError(t, engine.CheckValue("log-format", "json", anyVersion))
	assert.NoError(t, engine.CheckValue("log-format", "json", v91))
	assert.EqualError(t, engine.CheckValue("log-format", "json", v90), "must be one of legacy, logfmt")
}

func TestEveryDefaultIsAGoodValue(t *testing.T) {
	for _, release := range engine.Releases() {
		for _, setting := range engine.Settings(release) {
			if setting.Kind != engine.Directive && setting.Name != "replicaof" {
				assert.NoError(t, engine.CheckValue(setting.Name, setting.Default, release), setting.Name)
				_, undermines := engine.Undermines(setting.Name, setting.Default)
				assert.False(t, undermines, setting.Name)
			}
		}
	}
}

func TestUndermines(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        bool
	}{
		{"RequirePass", "secret", true},
		{"user", "", true},
		{"include", "/etc/more.conf", true},
		{"slaveof", "other 6379", true},
		{"replicaof", "NO ONE", false},
		{"daemonize", "yes", true},
		{"daemonize", "NO", false},
		{"slave-announce-ip", "10.0.0.1", true},
		{"replica-announced", "no", true},
		{"cluster-announce-of-a-later-release", "", true},
		{"unixsocketperm", "700", true},
		{"unixsocketperm", "000", false},
		{"cluster-slave-validity-factor", "0", true},
		{"cluster-replica-validity-factor", "20", false},
		{"slave-read-only", "no", true},
		{"shutdown-on-sigint", "now", true},
		{"shutdown-on-sigterm", "now", false},
		{"cluster-announce-hostname", "mine", false},
		{"maxmemory", "1gb", false},
	} {
		reason, got := engine.Undermines(c.name, c.value)
		assert.Equal(t, c.want, got, "%s: %s", c.name, c.value)
		assert.Equal(t, c.want, reason != "", "%s: %s", c.name, c.value)
	}
}

func TestCaveat(t *testing.T) {
	need, _ := engine.Caveat("locale-collate", "de_DE.UTF-8")
	assert.Equal(t, "the server stops unless the image has this locale", need)
	for name, value := range map[string]string{"locale-collate": "C", "tls-dh-params-file": "", "mptcp": "no", "cluster-databases": "1"} {
		_, ok := engine.Caveat(name, value)
		assert.False(t, ok, name)
	}
}

func TestSameValue(t *testing.T) {
	assert.True(t, engine.SameValue("maxmemory", "1KB", "1024"))
	assert.True(t, engine.SameValue("shutdown-on-sigterm", "FAILOVER  nosave", "nosave failover"))
	assert.True(t, engine.SameValue("client-output-buffer-limit", "replica 256mb 64mb 60", "normal 0 0 0"))
	assert.False(t, engine.SameValue("maxmemory", "1k", "1kb"))
	assert.False(t, engine.SameValue("dbfilename", "A", "a"))
}

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"0", "010", "10m", "10MB", "10Mi", "1b", "mb", "-1", "1\u212a", "8589934591gb", "8589934592gb"} {
		f.Add(seed)
	}
	syntax := regexp.MustCompile(`^([0-9]+)([kKmMgG]?)([bB]?)$`)
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := engine.ParseSize(text)
		match := syntax.FindStringSubmatch(text)
		if match == nil {
			require.False(t, ok)
			return
		}
		want, _ := new(big.Int).SetString(match[1], 10)
		base := map[bool]int64{true: 1000, false: 1024}[match[3] == ""]
		for range strings.Index("-kmg", strings.ToLower(match[2])) {
			want.Mul(want, big.NewInt(base))
		}
		require.Equal(t, want.IsInt64(), ok)
		if ok {
			require.Equal(t, want.Int64(), got)
		}
	})
}

// FuzzCheckValue gives one value to each parser. test/differential holds the verdicts against real servers.
func FuzzCheckValue(f *testing.F) {
	for _, seed := range []string{
		"", "yes", "-1", "2Gi", "0.5 kb", "10%", "3600 1", "replica 1mb 1k 060", "{title", "a\nport 1", `"\`, "\xff", "a\x00",
	} {
		f.Add(seed)
	}
	var settings []engine.Setting
	for _, name := range strings.Fields(`appendonly timeout unixsocketperm maxmemory maxmemory-clients loglevel shutdown-on-sigint
		loadmodule availability-zone client-output-buffer-limit dbfilename latency-tracking-info-percentiles locale-collate
		maxclients notify-keyspace-events oom-score-adj-values proc-title-template save slot-migration-max-failover-repl-bytes
		tls-ciphers tls-ciphersuites tls-protocols`) {
		setting, ok := engine.LookupSetting(name, anyVersion)
		require.True(f, ok, name)
		settings = append(settings, setting)
	}
	demand := regexp.MustCompile(`^(must|may) `)
	plainLines := strings.Count(engine.RenderConfig(nil), "\n")
	f.Fuzz(func(t *testing.T, value string) {
		for _, setting := range settings {
			one := map[string]string{setting.Name: value}
			require.Equal(t, plainLines+1, strings.Count(engine.RenderConfig(one), "\n"), setting.Name)

			if err := engine.CheckValue(setting.Name, value, anyVersion); err != nil {
				require.Regexp(t, demand, err.Error())
				if cure, ok := strings.CutPrefix(err.Error(), "must be a size in Valkey's units: write "); ok {
					_, ok := engine.ParseSize(cure)
					require.True(t, ok, "%s suggests %s", setting.Name, cure)
				}
			} else if live, ok := engine.LiveSettings(one)[setting.Name]; ok {
				require.NoError(t, engine.CheckValue(setting.Name, live, anyVersion))
				require.True(t, engine.SameValue(setting.Name, value, live), setting.Name)
			}
		}
	})
}
