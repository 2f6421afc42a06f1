package valkey

import (
	"crypto/tls"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/certs/certstest"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

// The server starts on an expired certificate, which must not keep the operator out.
func TestLiveChanges(t *testing.T) {
	passwords := engine.Passwords{Operator: "operator", Replication: "replication"}
	open := engine.RenderACL(nil, false, passwords)
	names := certs.Names("c", "ns", "cluster.local")
	ca := certstest.NewAuthority(t, "ca")
	expired := ca.Issue(t, names, certstest.Valid(time.Now().Add(-time.Hour), time.Now().Add(-time.Minute)))
	config := certs.ClientConfig(expired.Trust, names[0])

	for _, version := range testbed.ValkeyVersions {
		files := map[string]string{engine.ACLKey: open.Text}
		for name, text := range expired.Data() {
			files[name] = string(text)
		}
		server := testbed.StartValkey(t, version, testbed.Valkey{TLS: true, Files: files, Config: `
aclfile {dir}/users.acl
tls-cert-file {dir}/tls.crt
tls-key-file {dir}/tls.key
tls-ca-cert-file {dir}/ca.crt
tls-auth-clients no
`})
		client := NewClient(netip.MustParseAddrPort(server.Addr), Access{Password: passwords.Operator, TLS: config})
		t.Cleanup(client.Close)
		setting := func(t *testing.T, name string) string {
			reply, err := client.do(t.Context(), "CONFIG", "GET", name)
			require.NoError(t, err)
			values, err := reply.AsStrMap()
			require.NoError(t, err)
			return values[name]
		}

		t.Run(version+"/settings", func(t *testing.T) {
			require.NoError(t, client.ApplySettings(t.Context(), map[string]string{"timeout": "5", "save": ""}))
			err := client.ApplySettings(t.Context(), map[string]string{"timeout": "6", "maxmemory": "2Gi"})
			assert.Equal(t, RefusalError{"CONFIG SET failed (possibly related to argument 'maxmemory') - argument must be a memory value"}, err)
			assert.Equal(t, "5", setting(t, "timeout"))
		})

		t.Run(version+"/users", func(t *testing.T) {
			opened := Users{Revision: open.Revision, Default: live.DefaultUser{On: true, NoPassword: true}}
			faulty := engine.RenderACL(map[string]string{"app": "user app on +nosuch"}, false, passwords)
			server.WriteFile(t, engine.ACLKey, faulty.Text)
			_, err := client.ReloadUsers(t.Context())
			var refusal RefusalError
			require.ErrorAs(t, err, &refusal)
			assert.True(t, live.BlamesACL(refusal.Reason, faulty.Text), refusal.Reason)
			users, err := client.Users(t.Context())
			require.NoError(t, err)
			assert.Equal(t, opened, users)

			shut := engine.RenderACL(nil, true, passwords)
			server.WriteFile(t, engine.ACLKey, shut.Text)
			users, err = client.ReloadUsers(t.Context())
			require.NoError(t, err)
			assert.Equal(t, Users{Revision: shut.Revision}, users)
			assert.NoError(t, client.DisconnectDefault(t.Context()))
		})

		t.Run(version+"/TLS", func(t *testing.T) {
			proof, caFile := filepath.Join(server.Dir, live.ProofKey("r")), filepath.Join(server.Dir, certs.CAKey)
			require.ErrorAs(t, client.ReloadTLS(t.Context(), proof, caFile), &RefusalError{})

			renewed := ca.Issue(t, names)
			for name, text := range renewed.Data() {
				server.WriteFile(t, name, string(text))
			}
			server.WriteFile(t, live.ProofKey("r"), files[certs.CAKey])
			require.NoError(t, client.ReloadTLS(t.Context(), proof, caFile))
			assert.Equal(t, caFile, setting(t, "tls-ca-cert-file"))

			connection, err := tls.Dial("tcp", server.Addr, config)
			require.NoError(t, err)
			assert.True(t, connection.ConnectionState().PeerCertificates[0].Equal(renewed.Identity.Chain[0]))
			assert.NoError(t, connection.Close())
		})
	}
}
