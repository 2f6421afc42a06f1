package certs_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/certs/certstest"
)

var (
	names   = certs.Names("c", "ns", "cluster.local")
	now     = time.Now().Truncate(time.Second).UTC()
	expired = certstest.Valid(now.Add(-2*time.Hour), now.Add(-time.Hour))
)

func with(material certs.Material, key string, value []byte) map[string][]byte {
	data := material.Data()
	data[key] = value
	if value == nil {
		delete(data, key)
	}
	return data
}

func block(kind string) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte("junk")})
}

func TestJudgeRefuses(t *testing.T) {
	ca := certstest.NewAuthority(t, "ca")
	good := ca.Issue(t, names)
	files := good.Data()
	stranger := certstest.NewAuthority(t, "other").Issue(t, names).Data()
	weak, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	serverOnlyCA := certstest.NewAuthority(t, "ca", certstest.Usages(x509.ExtKeyUsageServerAuth))
	const usage = `TLS Secret "s": tls.crt must allow both server and client use, since nodes connect to each other; ` +
		`issue it with the usages "server auth" and "client auth"`

	for name, test := range map[string]struct {
		data map[string][]byte
		want string
	}{
		"empty":          {nil, `TLS Secret "s" has no data`},
		"no certificate": {with(good, "tls.crt", nil), `TLS Secret "s" missing required key "tls.crt"`},
		"no key":         {with(good, "tls.key", nil), `TLS Secret "s" missing required key "tls.key"`},
		"no CA":          {with(good, "ca.crt", nil), `TLS Secret "s" missing required key "ca.crt"`},
		"blank":          {with(good, "tls.crt", []byte{}), `TLS Secret "s": tls.crt is not valid PEM`},
		"not PEM":        {with(good, "tls.crt", []byte("hello")), `TLS Secret "s": tls.crt is not valid PEM`},
		"not DER":        {with(good, "tls.crt", block("CERTIFICATE")), `TLS Secret "s": tls.crt is not a valid X.509 certificate`},
		"key as cert":    {with(good, "tls.crt", files["tls.key"]), `TLS Secret "s": tls.crt is not a valid X.509 certificate`},
		"no Service SAN": {ca.Issue(t, names[1:]).Data(), `TLS cert in Secret "s" missing SAN "c.ns.svc.cluster.local"`},
		"one pod's SAN": {
			ca.Issue(t, []string{names[0], "c-1." + names[0]}).Data(),
			`TLS cert in Secret "s" missing SAN "*.c.ns.svc.cluster.local"`,
		},
		"key not PEM":   {with(good, "tls.key", []byte("hello")), `TLS Secret "s": tls.key is not valid PEM`},
		"cert as key":   {with(good, "tls.key", files["tls.crt"]), `TLS Secret "s": tls.key holds no private key`},
		"encrypted key": {with(good, "tls.key", block("ENCRYPTED PRIVATE KEY")), `TLS Secret "s": tls.key is encrypted; store it without a passphrase`},
		"another key":   {with(good, "tls.key", stranger["tls.key"]), `TLS Secret "s": tls.key does not match tls.crt`},
		"weak key": {
			ca.Issue(t, names, func(r *certstest.Request) { r.Key = weak }).Data(),
			`TLS Secret "s": tls.key is a 1024-bit RSA key; use at least 2048 bits`,
		},
		"server only": {ca.Issue(t, names, certstest.Usages(x509.ExtKeyUsageServerAuth)).Data(), usage},
		"client only": {ca.Issue(t, names, certstest.Usages(x509.ExtKeyUsageClientAuth)).Data(), usage},
		"server-only CA": {
			serverOnlyCA.Issue(t, names).Data(),
			`TLS Secret "s": tls.crt does not verify against ca.crt: x509: certificate specifies an incompatible key usage`,
		},
		"cut-off bundle": {
			with(good, "ca.crt", slices.Concat(files["ca.crt"], stranger["ca.crt"][:200])),
			`TLS Secret "s": ca.crt is not valid PEM`,
		},
		"another CA": {
			with(good, "ca.crt", stranger["ca.crt"]),
			`TLS Secret "s": tls.crt does not verify against ca.crt: x509: certificate signed by unknown authority`,
		},
		"intermediate alone": {
			ca.Intermediate(t, "middle").Issue(t, names).Data(),
			`TLS Secret "s": ca.crt holds no self-signed root; add the root CA, since Valkey does not trust an intermediate alone`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := certs.Judge("s", test.data, names)
			assert.EqualError(t, err, test.want)
		})
	}
	assert.EqualError(t, certs.NotFound("s", "ns"), `TLS Secret "s" not found in namespace "ns"`)
}

func TestJudgeAdmits(t *testing.T) {
	ca := certstest.NewAuthority(t, "ca")
	middle := ca.Intermediate(t, "middle")
	chained, bundled := middle.Issue(t, names), middle.Issue(t, names)
	chained.Identity.Chain, chained.Trust = append(chained.Identity.Chain, middle.Cert), certs.Bundle{ca.Cert}
	bundled.Trust = certs.Bundle{middle.Cert, ca.Cert}

	for name, material := range map[string]certs.Material{
		"plain":                   ca.Issue(t, names),
		"no usage extension":      ca.Issue(t, names, certstest.Usages()),
		"names in upper case":     ca.Issue(t, []string{"C.ns.svc.cluster.local", "*.C.ns.svc.cluster.local"}),
		"expired leaf":            ca.Issue(t, names, expired),
		"expired CA":              certstest.NewAuthority(t, "old", expired).Issue(t, names),
		"intermediate in tls.crt": chained,
		"intermediate in ca.crt":  bundled,
	} {
		t.Run(name, func(t *testing.T) {
			edited := material.Data()
			for key, text := range edited {
				edited[key] = bytes.ReplaceAll(slices.Concat([]byte("\ufeff"), text, []byte("a note\n")), []byte("\n"), []byte("\r\n"))
			}
			got, err := certs.Judge("s", edited, names)
			require.NoError(t, err)
			assert.Equal(t, material.Data(), got.Data())
		})
	}
}

func TestValidity(t *testing.T) {
	ca := certstest.NewAuthority(t, "ca", certstest.Valid(now.Add(-time.Hour), now.Add(9*time.Hour)))
	material := ca.Issue(t, names, certstest.Valid(now.Add(-2*time.Hour), now.Add(90*time.Hour)))
	material.Trust = append(material.Trust, certstest.NewAuthority(t, "unused", expired).Cert)

	validity := material.Validity()
	assert.Equal(t, certs.Validity{NotBefore: now.Add(-time.Hour), NotAfter: now.Add(9 * time.Hour)}, validity)
	assert.True(t, validity.Contains(now))
	assert.False(t, validity.Contains(now.Add(10*time.Hour)))
	assert.False(t, validity.ExpiresSoon(now.Add(6*time.Hour)), "a third of its life is left")
	assert.True(t, validity.ExpiresSoon(now.Add(8*time.Hour)))

	year := certs.Validity{NotBefore: now, NotAfter: now.AddDate(0, 0, 365)}
	assert.False(t, year.ExpiresSoon(now.AddDate(0, 0, 334)))
	assert.True(t, year.ExpiresSoon(now.AddDate(0, 0, 336)))
}

func TestClientConfig(t *testing.T) {
	ca := certstest.NewAuthority(t, "ca", expired)
	config := certs.ClientConfig(certs.Bundle{ca.Cert}, names[0])

	assert.NoError(t, handshake(t, config, ca.Issue(t, names, expired)))
	assert.ErrorAs(t, handshake(t, config, certstest.NewAuthority(t, "ca").Issue(t, names)), &x509.UnknownAuthorityError{})
	assert.ErrorAs(t, handshake(t, config, ca.Issue(t, certs.Names("other", "ns", "cluster.local"))), &x509.HostnameError{})
	assert.ErrorAs(t, handshake(t, config, ca.Issue(t, names, certstest.Usages(x509.ExtKeyUsageClientAuth))), &x509.CertificateInvalidError{})
}

func handshake(t *testing.T, config *tls.Config, server certs.Material) error {
	t.Helper()
	data := server.Data()
	pair, err := tls.X509KeyPair(data[certs.CertKey], data[certs.PrivateKeyKey])
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, listener.Close()) }()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{pair}}).Handshake() // the client's verdict is the one tested
			_ = conn.Close()
		}
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), config)
	if err == nil {
		_ = conn.Close() // the server may have hung up first
	}
	return err
}

func FuzzJudge(f *testing.F) {
	data := certstest.NewAuthority(f, "ca").Issue(f, names).Data()
	f.Add(data[certs.CertKey], data[certs.PrivateKeyKey], data[certs.CAKey])
	f.Add(block("CERTIFICATE"), block("PRIVATE KEY"), []byte("-----BEGIN"))
	f.Fuzz(func(t *testing.T, cert, key, ca []byte) {
		material, err := certs.Judge("s", map[string][]byte{certs.CertKey: cert, certs.PrivateKeyKey: key, certs.CAKey: ca}, names)
		if err != nil {
			assert.Contains(t, err.Error(), `Secret "s"`)
			return
		}
		again, err := certs.Judge("s", material.Data(), names)
		require.NoError(t, err)
		assert.True(t, material.Equal(again))
	})
}
