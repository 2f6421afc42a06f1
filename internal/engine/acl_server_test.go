package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"
	"pgregory.net/rapid"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

func text(t require.TestingT, message valkey.ValkeyMessage) string {
	value, err := message.ToString()
	require.NoError(t, err)
	return value
}

// drawPermission keeps the awkward patterns that CheckPattern lets through.
func drawPermission(rt *rapid.T, inSelector bool) v1alpha1.Permission {
	pattern := awkward(
		"(", ")", "(", ")", "*", `\`, "~", "&", "%", "#", ">", "|", "+@all", "allkeys", "reset", "é", `\x20`,
		" ", "\n", `"`, "'", "\x00", "\u00a0",
	)
	patterns := func(label string) []string {
		drawn := rapid.SliceOfNDistinct(rapid.OneOf(pattern, pattern, pattern, rapid.Just("*")), 0, 8, rapid.ID).Draw(rt, label)
		return slices.DeleteFunc(drawn, func(p string) bool { return engine.CheckPattern(p, inSelector) != nil })
	}
	permission := v1alpha1.Permission{RoleRef: "read", Channels: patterns("channels")}
	for _, p := range patterns("keys") {
		access := rapid.SampledFrom([]v1alpha1.KeyAccess{v1alpha1.KeyRead, v1alpha1.KeyWrite, v1alpha1.KeyReadWrite}).Draw(rt, "access")
		permission.Keys = append(permission.Keys, v1alpha1.KeyPattern{Pattern: p, Access: access})
	}
	return permission
}

// asPrinted returns a permission's keys and channels as ACL GETUSER should print them.
func asPrinted(permission v1alpha1.Permission) (keys, channels string) {
	list := func(rules []string, everything string) string {
		if slices.Contains(rules, everything) {
			return everything
		}
		return strings.Join(rules, " ")
	}
	var keyRules, channelRules []string
	for _, key := range permission.Keys {
		keyRules = append(keyRules, map[v1alpha1.KeyAccess]string{"read": "%R", "write": "%W"}[key.Access]+"~"+key.Pattern)
	}
	for _, channel := range permission.Channels {
		channelRules = append(channelRules, "&"+channel)
	}
	return list(keyRules, "~*"), list(channelRules, "&*")
}

func TestAnyAdmittedPatternIsReadBackAndGrantsNothingElse(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		// With this setting, rules that do not reset their channels have them all.
		server := testbed.StartValkey(t, version, pod(map[string]string{"acl-pubsub-default": "allchannels"}, withAdmin(t)))
		admin := server.Client(t, "admin", password)

		rapid.Check(t, func(rt *rapid.T) {
			binding := bind(rapid.SampledFrom([]string{"app", "on", "-", "user", "Default"}).Draw(rt, "username"))
			for i := range rapid.IntRange(1, 4).Draw(rt, "permissions") {
				binding.Permissions = append(binding.Permissions, drawPermission(rt, i > 0))
			}
			server.WriteFile(t, engine.ACLKey, withAdmin(rt, binding).Text)
			require.NoError(rt, do(t, admin, "ACL", "LOAD").Error())

			users, err := do(t, admin, "ACL", "USERS").AsStrSlice()
			require.NoError(rt, err)
			require.ElementsMatch(rt, []string{"admin", "default", binding.Username, engine.OperatorUser, engine.ReplicationUser}, users)

			root, err := do(t, admin, "ACL", "GETUSER", binding.Username).AsMap()
			require.NoError(rt, err)
			selectorList := root["selectors"]
			selectors, err := selectorList.ToArray()
			require.NoError(rt, err)
			require.Len(rt, selectors, len(binding.Permissions)-1)
			for i, permission := range binding.Permissions {
				got := root
				if i > 0 {
					got, err = selectors[i-1].AsMap()
					require.NoError(rt, err)
					require.Equal(rt, "-@all +@read", text(rt, got["commands"]))
				}
				keys, channels := asPrinted(permission)
				require.Equal(rt, keys, text(rt, got["keys"]))
				require.Equal(rt, channels, text(rt, got["channels"]))
			}
			require.Regexp(rt, `^-@all .* \+client\|caching \+@read$`, text(rt, root["commands"]))
		})
	})
}

func TestUsersMayDoWhatTheyWereGrantedAndNoMore(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		news := grant("all")
		news.Channels = []string{"news.*"}
		server := testbed.StartValkey(t, version, pod(nil, withAdmin(t,
			bind("app", grant("readwrite", "app:*"), grant("read", "shared:*", "f(x[)]")),
			bind("publisher", news),
		)))
		admin := server.Client(t, "admin", password)
		for rule, allowed := range map[string]bool{
			"app SET app:1 v":                          true,
			"app GET shared:1":                         true,
			"app GET f(x)":                             true,
			"app CLUSTER SHARDS":                       true,
			"app SET shared:1 v":                       false,
			"app GET other":                            false,
			"app CLUSTER RESET":                        false,
			"app CONFIG GET primaryauth":               false,
			"publisher PUBLISH news.today hello":       true,
			"publisher PUBLISH sport hello":            false,
			"publisher GET app:1":                      false,
			"default PING":                             false,
			"_momento_operator GET app:1":              false,
			"_momento_operator FLUSHALL":               false,
			"_momento_operator ACL SETUSER x":          false,
			"_momento_operator SUBSCRIBE _momento_rev": false,
			"_momento_repl GET app:1":                  false,
			"_momento_repl FLUSHALL":                   false,
			"_momento_repl CLUSTER FAILOVER":           false,
			"_momento_repl CONFIG GET primaryauth":     false,
		} {
			verdict := text(t, must(t, admin, "ACL DRYRUN %s", rule))
			assert.Equal(t, allowed, verdict == "OK", "%s: %s", rule, verdict)
		}
	})
}

func TestDefaultUserFollowsTheFile(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		open := engine.RenderACL(nil, false, passwords)
		server := testbed.StartValkey(t, version, pod(nil, open))
		operator := server.Client(t, engine.OperatorUser, passwords.Operator)
		serves := func(password string) bool {
			client, err := valkey.NewClient(valkey.ClientOption{InitAddress: []string{server.Addr}, Password: password, ForceSingleClient: true})
			if err != nil {
				require.Regexp(t, "NOAUTH|WRONGPASS", err.Error())
				return false
			}
			defer client.Close()
			return do(t, client, "DBSIZE").Error() == nil
		}
		for _, c := range []struct {
			file         engine.ACLFile
			withPassword bool
		}{
			{withAdmin(t), false},
			{withAdmin(t, bind(engine.DefaultUser, grant("read", "*"))), true},
			{engine.RenderACL(nil, true, passwords), false},
			{open, true},
		} {
			server.WriteFile(t, engine.ACLKey, c.file.Text)
			must(t, operator, "ACL LOAD")
			self, err := do(t, operator, "ACL", "GETUSER", engine.OperatorUser).AsMap()
			require.NoError(t, err)
			assert.Equal(t, c.file.Revision, engine.ACLRevision(text(t, self["channels"])))
			assert.Equal(t, c.file.Anonymous, serves(""), c.file.Text)
			assert.Equal(t, c.withPassword, serves(password), c.file.Text)
		}
	})
}
