package engine_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"
	"pgregory.net/rapid"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

// password is that of every bound user.
const password = "open sesame"

var (
	hash      = fmt.Sprintf("%x", sha256.Sum256([]byte(password)))
	passwords = engine.Passwords{Operator: "for the operator", Replication: "for \"replicas\"\n"}

	roles = map[string]v1alpha1.ValkeyRoleSpec{
		"all":       {Categories: []v1alpha1.CategoryRule{{Name: "all", Access: v1alpha1.Allow}}},
		"read":      {Categories: []v1alpha1.CategoryRule{{Name: "read", Access: v1alpha1.Allow}}},
		"readwrite": {Categories: []v1alpha1.CategoryRule{{Name: "read", Access: v1alpha1.Allow}, {Name: "write", Access: v1alpha1.Allow}}},
	}
)

// TestMain lets more tests overlap than there are cores, since those with clusters mostly wait for gossip.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	m.Run()
}

// pod describes a server with the files that a pod would have.
func pod(settings map[string]string, acl engine.ACLFile) testbed.Valkey {
	return testbed.Valkey{
		Config:   engine.RenderConfig(engine.ServerSettings(settings, engine.Server{})),
		Files:    map[string]string{engine.ACLKey: acl.Text, engine.AuthKey: engine.RenderAuthInclude(passwords.Replication)},
		Relocate: []string{engine.DataDir, engine.ACLDir, engine.AuthDir},
	}
}

func onEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func bind(name string, permissions ...v1alpha1.Permission) v1alpha1.ACLBinding {
	return v1alpha1.ACLBinding{Username: name, PasswordHashes: []string{hash}, Permissions: permissions}
}

func grant(role string, patterns ...string) v1alpha1.Permission {
	permission := v1alpha1.Permission{RoleRef: role}
	for _, pattern := range patterns {
		permission.Keys = append(permission.Keys, v1alpha1.KeyPattern{Pattern: pattern})
	}
	return permission
}

// withAdmin renders the bindings and a user "admin", through whom tests look at a server.
func withAdmin(t require.TestingT, bindings ...v1alpha1.ACLBinding) engine.ACLFile {
	lines := map[string]string{}
	for _, binding := range append(bindings, bind("admin", grant("all", "*"))) {
		line, err := engine.RenderUser(binding, roles)
		require.NoError(t, err)
		lines[binding.Username] = line
	}
	return engine.RenderACL(lines, false, passwords)
}

func do(t testing.TB, client valkey.Client, args ...string) valkey.ValkeyResult {
	return client.Do(t.Context(), client.B().Arbitrary(args[0]).Args(args[1:]...).Build())
}

// must runs a command that is written with spaces between its arguments.
func must(t testing.TB, client valkey.Client, format string, args ...any) valkey.ValkeyMessage {
	t.Helper()
	command := fmt.Sprintf(format, args...)
	reply, err := do(t, client, strings.Fields(command)...).ToMessage()
	require.NoError(t, err, command)
	return reply
}

// awkward joins pieces that mean something to one of Valkey's parsers with arbitrary ones.
func awkward(pieces ...string) *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.SampledFrom(pieces), rapid.SampledFrom(pieces), rapid.StringN(1, 2, -1))
	return rapid.Map(rapid.SliceOfN(piece, 0, 6), func(parts []string) string { return strings.Join(parts, "") })
}
