package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

func TestRenderUser(t *testing.T) {
	line, err := engine.RenderUser(bind("app",
		v1alpha1.Permission{
			RoleRef: "careful",
			Keys: []v1alpha1.KeyPattern{
				{Pattern: "r:*", Access: v1alpha1.KeyRead},
				{Pattern: "w:*", Access: v1alpha1.KeyWrite},
				{Pattern: "(both)", Access: v1alpha1.KeyReadWrite},
			},
			Channels: []string{"news.*"},
		},
		v1alpha1.Permission{RoleRef: "empty", Keys: grant("", "a", "*", "b").Keys, Channels: []string{"*", "c"}},
		v1alpha1.Permission{RoleRef: "empty"},
	), map[string]v1alpha1.ValkeyRoleSpec{
		"empty": {},
		"careful": {
			Commands:   []v1alpha1.CommandRule{{Name: "CONFIG", Subcommand: "Get", Access: v1alpha1.Allow}, {Name: "ping", Access: v1alpha1.Deny}},
			Categories: []v1alpha1.CategoryRule{{Name: "write", Access: v1alpha1.Allow}, {Name: "dangerous", Access: v1alpha1.Deny}},
		},
	})
	require.NoError(t, err)
	assert.Equal(t, "user app on #"+hash+" %R~r:* %W~w:* ~(both) resetchannels &news.*"+
		" +ping +echo +cluster|slots +cluster|shards +cluster|nodes +cluster|info +readonly +readwrite +asking +command"+
		" +client|setinfo +client|setname +client|id +client|tracking +client|caching"+
		" +@write -@dangerous +config|get -ping (~* resetchannels &*) (resetchannels)", line)
}

func TestRenderUserRefusesWhatCouldEscape(t *testing.T) {
	roles := map[string]v1alpha1.ValkeyRoleSpec{
		"fine":       {},
		"category":   {Categories: []v1alpha1.CategoryRule{{Name: "@read", Access: v1alpha1.Allow}}},
		"command":    {Commands: []v1alpha1.CommandRule{{Name: "get +@all", Access: v1alpha1.Allow}}},
		"subcommand": {Commands: []v1alpha1.CommandRule{{Name: "acl", Subcommand: "cat|x", Access: v1alpha1.Allow}}},
		"access":     {Commands: []v1alpha1.CommandRule{{Name: "get"}}},
	}
	fine := grant("fine")
	withHash := func(hash string) v1alpha1.ACLBinding {
		binding := bind("u", fine)
		binding.PasswordHashes = []string{hash}
		return binding
	}
	for _, c := range []struct {
		binding v1alpha1.ACLBinding
		want    string
	}{
		{bind("u\nuser v", fine), `username "u\nuser v" must consist of letters, digits, '_' and '-'`},
		{bind(engine.OperatorUser, fine), `username "_momento_operator" may not start with _momento_, which is reserved for the system users`},
		{bind("u"), `user "u" must have a password hash and a permission`},
		{withHash("hunter2"), `user "u": passwordHashes[0] must be a SHA-256 digest of 64 lower-case hex digits: printf %s "$PASSWORD" | sha256sum`},
		{withHash("#" + hash), `user "u": passwordHashes[0] must be the digest alone: drop the leading '#'`},
		{withHash(strings.ToUpper(hash)), `user "u": passwordHashes[0] must be in lower case`},
		{bind("u", grant("absent")), `ValkeyRole "absent" not found (referenced by user "u")`},
		{bind("u", grant("category")), `ValkeyRole "category" (referenced by user "u"): categories[0].name must be written without the '@'`},
		{bind("u", grant("command")), `ValkeyRole "command" (referenced by user "u"): commands[0].name must start with a letter and consist of letters, digits, '_' and '-'`},
		{bind("u", grant("subcommand")), `ValkeyRole "subcommand" (referenced by user "u"): commands[0].subcommand may not contain '|': put the second part in subcommand`},
		{bind("u", grant("access")), `ValkeyRole "access" (referenced by user "u"): commands[0].access must be allow or deny`},
		{bind("u", grant("fine", "*", "a +@all")), `user "u": permissions[0].keys[1].pattern may not contain whitespace or control characters: '?' matches any one byte`},
		{bind("u", fine, grant("fine", "a)")), `user "u": permissions[1].keys[0].pattern may not end in ')' after the first permission, where it closes a selector: write '[)]'`},
		{bind("u", v1alpha1.Permission{RoleRef: "fine", Channels: []string{"it's"}}), `user "u": permissions[0].channels[0] may not contain quotes: '?' matches any one byte`},
	} {
		line, err := engine.RenderUser(c.binding, roles)
		assert.EqualError(t, err, c.want)
		assert.Empty(t, line)
	}
}

func TestRenderACL(t *testing.T) {
	const open, shut = "user default on nopass ~* &* +@all", "user default reset off"
	line := func(name string) string {
		permission := grant("read")
		permission.Channels = []string{"_momento_revision:forged"}
		line, err := engine.RenderUser(bind(name, permission), roles)
		require.NoError(t, err)
		return line
	}
	var revisions []string
	for _, c := range []struct {
		lines       map[string]string
		shutDefault bool
		want        []string
	}{
		{map[string]string{}, false, []string{open}},
		{map[string]string{}, true, []string{shut}},
		{map[string]string{"b": line("b"), "a": line("a")}, false, []string{shut, line("a"), line("b")}},
		{map[string]string{"default": line("default")}, true, []string{line("default")}},
	} {
		file := engine.RenderACL(c.lines, c.shutDefault, passwords)
		got := strings.Split(strings.TrimSuffix(file.Text, "\n"), "\n")
		require.Len(t, got, len(c.want)+2)
		assert.Equal(t, c.want, got[:len(c.want)])
		assert.Regexp(t, "^user _momento_operator ", got[len(c.want)])
		assert.Regexp(t, "^user _momento_repl ", got[len(c.want)+1])
		assert.NotContains(t, file.Text, passwords.Operator)
		assert.Equal(t, c.want[0] == open, file.Anonymous)
		assert.Equal(t, c.lines, engine.UserLines(file.Text))
		assert.Equal(t, file.Revision, engine.ACLRevision(file.Text))

		rekeyed := engine.RenderACL(c.lines, c.shutDefault, engine.Passwords{Operator: passwords.Operator})
		revisions = append(revisions, file.Revision, rekeyed.Revision)
	}
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(revisions))), len(revisions), "each file has its own revision")
	assert.Empty(t, engine.ACLRevision("&*"))
}
