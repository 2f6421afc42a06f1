package differential

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

var goodHash = strings.Repeat("0a", 32)

type roleSet = map[string]v1alpha1.ValkeyRoleSpec

// loads returns the server's refusal of a file with these users.
func (p pod) loads(t *testing.T, rt require.TestingT, lines map[string]string) error {
	p.WriteFile(t, engine.ACLKey, engine.RenderACL(lines, false, passwords).Text)
	return p.do(rt, "ACL", "LOAD")
}

func userOf(patterns ...string) v1alpha1.ACLBinding {
	permission := v1alpha1.Permission{RoleRef: "role"}
	for _, pattern := range patterns {
		permission.Keys = append(permission.Keys, v1alpha1.KeyPattern{Pattern: pattern, Access: v1alpha1.KeyReadWrite})
	}
	return v1alpha1.ACLBinding{Username: "app", PasswordHashes: []string{goodHash}, Permissions: []v1alpha1.Permission{permission}}
}

func admits(version string, roles roleSet, bindings ...v1alpha1.ACLBinding) bool {
	return len(objections(version, v1alpha1.ValkeyConfigSpec{ACL: bindings}, roles)) == 0
}

// everyRule returns a role for each category, command and subcommand of any release.
func everyRule() []v1alpha1.ValkeyRoleSpec {
	var roles []v1alpha1.ValkeyRoleSpec
	for _, name := range engine.Categories(engine.Version{}) {
		roles = append(roles, v1alpha1.ValkeyRoleSpec{Categories: []v1alpha1.CategoryRule{{Name: name, Access: v1alpha1.Allow}}})
	}
	for _, name := range engine.Commands(engine.Version{}) {
		for _, subcommand := range append([]string{""}, engine.Subcommands(name, engine.Version{})...) {
			// Denied, because the server reads an allowed subcommand of a plain command as its first argument.
			rule := v1alpha1.CommandRule{Name: name, Subcommand: subcommand, Access: v1alpha1.Deny}
			roles = append(roles, v1alpha1.ValkeyRoleSpec{Commands: []v1alpha1.CommandRule{rule}})
		}
	}
	return roles
}

// misspelt returns near misses of a role with one rule.
func misspelt(role v1alpha1.ValkeyRoleSpec) []v1alpha1.ValkeyRoleSpec {
	first, second := *role.DeepCopy(), *role.DeepCopy()
	if len(role.Categories) > 0 {
		first.Categories[0].Name += "s"
		second.Categories[0].Name = strings.ToUpper(role.Categories[0].Name)
	} else {
		first.Commands[0].Name += "x"
		second.Commands[0].Subcommand += "s"
	}
	return []v1alpha1.ValkeyRoleSpec{first, second}
}

func TestEveryRuleIsAdmittedExactlyIfItLoads(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		server := startPod(t, version, nil)
		verdicts := map[bool]int{}
		for _, known := range everyRule() {
			for _, role := range append(misspelt(known), known) {
				roles, binding := roleSet{"role": role}, userOf("*")
				line, err := engine.RenderUser(binding, roles)
				require.NoError(t, err)
				refusal := server.loads(t, t, map[string]string{binding.Username: line})
				assert.Equal(t, refusal == nil, admits(version, roles, binding), "%+v: %v", role, refusal)
				verdicts[refusal == nil]++
			}
		}
		assert.Greater(t, verdicts[true], 400)
		assert.Greater(t, verdicts[false], 400)
		t.Logf("%d rules loaded, %d were refused", verdicts[true], verdicts[false])
	})
}

// mostly draws a bad value rarely, since one is enough to have a whole config refused.
func mostly(good []string, bad ...string) *rapid.Generator[string] {
	return rapid.Custom(func(rt *rapid.T) string {
		if rapid.IntRange(0, 63).Draw(rt, "dice") == 37 {
			return rapid.SampledFrom(bad).Draw(rt, "bad")
		}
		return rapid.SampledFrom(good).Draw(rt, "good")
	})
}

func roleGenerator() *rapid.Generator[v1alpha1.ValkeyRoleSpec] {
	rules := everyRule()
	access := rapid.SampledFrom([]v1alpha1.Access{v1alpha1.Allow, v1alpha1.Deny})
	suffix := mostly([]string{""}, "x", " +@all", "|get", ")", "\n")
	return rapid.Custom(func(rt *rapid.T) v1alpha1.ValkeyRoleSpec {
		var role v1alpha1.ValkeyRoleSpec
		for _, one := range rapid.SliceOfN(rapid.SampledFrom(rules), 0, 6).Draw(rt, "rules") {
			for _, rule := range one.Categories {
				rule.Name, rule.Access = rule.Name+suffix.Draw(rt, "suffix"), access.Draw(rt, "access")
				role.Categories = append(role.Categories, rule)
			}
			for _, rule := range one.Commands {
				rule.Name, rule.Access = strings.ToUpper(rule.Name)+suffix.Draw(rt, "suffix"), access.Draw(rt, "access")
				role.Commands = append(role.Commands, rule)
			}
		}
		return role
	})
}

func bindingGenerator() *rapid.Generator[v1alpha1.ACLBinding] {
	pattern := mostly([]string{"*", "app:*", "{tag}?", "(a", "a)b", `\`, "[a-z]", "é", "~*", "%", "#"}, "a b", "a)", `"`, "", "a\tb")
	key := rapid.Custom(func(rt *rapid.T) v1alpha1.KeyPattern {
		access := rapid.SampledFrom([]v1alpha1.KeyAccess{v1alpha1.KeyRead, v1alpha1.KeyWrite, v1alpha1.KeyReadWrite})
		return v1alpha1.KeyPattern{Pattern: pattern.Draw(rt, "pattern"), Access: access.Draw(rt, "access")}
	})
	permission := rapid.Custom(func(rt *rapid.T) v1alpha1.Permission {
		return v1alpha1.Permission{
			RoleRef:  rapid.SampledFrom([]string{"first", "second"}).Draw(rt, "role"),
			Keys:     rapid.SliceOfN(key, 0, 4).Draw(rt, "keys"),
			Channels: rapid.SliceOfN(pattern, 0, 3).Draw(rt, "channels"),
		}
	})
	username := mostly([]string{"app", "App", "default", "on", "-", "_momento", strings.Repeat("u", 128)}, "a b", "", engine.OperatorUser)
	hash := mostly([]string{goodHash, strings.Repeat("f", 64)}, "hunter2", "#"+goodHash, strings.ToUpper(goodHash))
	return rapid.Custom(func(rt *rapid.T) v1alpha1.ACLBinding {
		return v1alpha1.ACLBinding{
			Username:       username.Draw(rt, "username"),
			PasswordHashes: rapid.SliceOfN(hash, 1, 3).Draw(rt, "hashes"),
			Permissions:    rapid.SliceOfN(permission, 1, 3).Draw(rt, "permissions"),
		}
	})
}

func TestGeneratedBindingsAreAdmittedExactlyIfTheyRenderAndLoad(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		server := startPod(t, version, nil)
		role := roleGenerator()
		list := rapid.SliceOfNDistinct(bindingGenerator(), 1, 3, func(b v1alpha1.ACLBinding) string { return b.Username })
		rapid.Check(t, func(rt *rapid.T) {
			bindings, roles, lines := list.Draw(rt, "bindings"), roleSet{}, map[string]string{}
			for _, binding := range bindings {
				for _, permission := range binding.Permissions {
					if _, drawn := roles[permission.RoleRef]; !drawn {
						roles[permission.RoleRef] = role.Draw(rt, permission.RoleRef)
					}
				}
			}
			admitted := admits(version, roles, bindings...)
			for _, binding := range bindings {
				line, err := engine.RenderUser(binding, roles)
				if err != nil {
					require.False(rt, admitted, err)
					return
				}
				lines[binding.Username] = line
			}
			refusal := server.loads(t, rt, lines)
			require.Equal(rt, refusal == nil, admitted, refusal)
		})
	})
}

// RenderUser refuses these too, so they are written out here to show that the server cannot take them.
func TestMalformedBindingsAreRefused(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		server := startPod(t, version, nil)
		roles := roleSet{"role": {}}
		with := func(change func(*v1alpha1.ACLBinding)) []v1alpha1.ACLBinding {
			binding := userOf("*")
			change(&binding)
			return []v1alpha1.ACLBinding{binding}
		}
		hashed := func(hash string) []v1alpha1.ACLBinding {
			return with(func(b *v1alpha1.ACLBinding) { b.PasswordHashes = []string{hash} })
		}
		selecting := func(patterns ...string) []v1alpha1.ACLBinding {
			return with(func(b *v1alpha1.ACLBinding) {
				b.Permissions = slices.Concat(b.Permissions, userOf(patterns...).Permissions)
			})
		}
		for text, bindings := range map[string][]v1alpha1.ACLBinding{
			"user app #hunter2":                      hashed("hunter2"),
			"user app ##" + goodHash:                 hashed("#" + goodHash),
			"user app #" + strings.ToUpper(goodHash): hashed(strings.ToUpper(goodHash)),
			"user my app on":                         with(func(b *v1alpha1.ACLBinding) { b.Username = "my app" }),
			"user _momento_repl on":                  with(func(b *v1alpha1.ACLBinding) { b.Username = engine.ReplicationUser }),
			"user app on\nuser app on":               {userOf(), userOf()},
			"user app ~a b":                          {userOf("a b")},
			"user app ~a\tb":                         {userOf("a\tb")},
			"user app ~a\nb":                         {userOf("a\nb")},
			"user app (~a) ~b resetchannels)":        selecting("a)", "b"),
		} {
			assert.False(t, admits(version, roles, bindings...), text)
			assert.Error(t, server.loads(t, t, map[string]string{"app": text}), text)
		}
	})
}
