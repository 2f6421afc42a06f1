package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

var (
	anyVersion = engine.Version{}
	v90        = engine.Version{Major: 9, Patch: 3}
	v91        = engine.Version{Major: 9, Minor: 1}
)

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]string{
		"9": "9.0.0", "9.1": "9.1.0", "v9.0.3": "9.0.3", "9.1.0-rc1": "9.1.0", "9-alpine": "9.0.0", "10.12.1+build": "10.12.1",
	} {
		version, ok := engine.ParseVersion(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, version.String())
	}
	for _, text := range []string{"", "latest", "9.", "9.x", "9.0.3.1", "-9", "9\n", strings.Repeat("9", 30)} {
		_, ok := engine.ParseVersion(text)
		assert.False(t, ok, text)
	}
	assert.Negative(t, v90.Compare(v91))
	assert.Positive(t, engine.Version{Major: 10}.Compare(v91))
}

func TestCanonicalName(t *testing.T) {
	for name, want := range map[string]string{
		"MaxMemory":                "maxmemory",
		"masterauth":               "primaryauth",
		"SLAVE-READ-ONLY":          "replica-read-only",
		"slaveof":                  "replicaof",
		"hash-max-ziplist-entries": "hash-max-listpack-entries",
		"lua-time-limit":           "busy-reply-threshold",
		"server_cpulist":           "server-cpulist",
		"Search.Threads":           "search.threads",
	} {
		assert.Equal(t, want, engine.CanonicalName(name))
	}
}

// The names in a ValkeyNode and in a pod's revision must not change with the release that runs.
func TestReleasesAgreeOnCanonicalNames(t *testing.T) {
	for _, release := range engine.Releases() {
		for _, setting := range engine.Settings(release) {
			for _, name := range append([]string{setting.Name}, setting.Aliases...) {
				assert.Equal(t, setting.Name, engine.CanonicalName(name), release)
			}
		}
	}
}

func TestLookupByVersion(t *testing.T) {
	const recent = "tls-auto-reload-interval"
	for version, want := range map[engine.Version]bool{anyVersion: true, {Major: 8}: false, v90: false, v91: true, {Major: 12}: true} {
		_, ok := engine.LookupSetting(recent, version)
		assert.Equal(t, want, ok, version)
		assert.Equal(t, want, engine.HasCommand("HGETDEL", version), version)
	}
	hidden, ok := engine.LookupSetting("watchdog-period", v90)
	require.True(t, ok)
	assert.True(t, hidden.Hidden)

	assert.True(t, engine.HasCategory("all", v90))
	assert.False(t, engine.HasCategory("readwrite", anyVersion))
	assert.True(t, engine.HasSubcommand("Config", "GET", v90))
	assert.False(t, engine.HasSubcommand("get", "config", anyVersion))
	assert.Empty(t, engine.Subcommands("get", anyVersion))
}

func TestNearest(t *testing.T) {
	subcommand := func(name string) (string, bool) { return engine.NearestSubcommand("CONFIG", name) }
	for _, c := range []struct {
		nearest    func(string) (string, bool)
		name, want string
	}{
		{engine.NearestSetting, "max-memory", "maxmemory"},
		{engine.NearestSetting, "MAXMEMORY_POLICY", "maxmemory-policy"},
		{engine.NearestSetting, "maxmemroy-polcy", "maxmemory-policy"},
		{engine.NearestSetting, "colour", ""},
		{engine.NearestSetting, "", ""},
		{engine.NearestSetting, strings.Repeat("timeout", 1<<18), ""},
		{engine.NearestCommand, "flushal", "flushall"},
		{engine.NearestCommand, "hgteall", "hgetall"},
		{engine.NearestCommand, "frobnicate", ""},
		{engine.NearestCategory, "raed", "read"},
		{engine.NearestCategory, "strings", "string"},
		{subcommand, "gett", "get"},
	} {
		got, ok := c.nearest(c.name)
		assert.Equal(t, c.want, got)
		assert.Equal(t, c.want != "", ok)
	}
}
