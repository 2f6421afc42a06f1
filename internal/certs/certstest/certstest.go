// Package certstest issues certificates for tests.
package certstest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/certs"
)

// Authority is a root or intermediate CA.
type Authority struct {
	Cert *x509.Certificate
	key  crypto.Signer
}

// Request is a certificate about to be signed. By default it has a fresh P-256 key and is valid
// from an hour ago for a year.
type Request struct {
	x509.Certificate
	Key crypto.Signer
}

// Option changes a Request.
type Option func(*Request)

// Valid sets the dates.
func Valid(from, until time.Time) Option {
	return func(r *Request) { r.NotBefore, r.NotAfter = from, until }
}

// Usages sets the extended key usages.
func Usages(usages ...x509.ExtKeyUsage) Option {
	return func(r *Request) { r.ExtKeyUsage = usages }
}

// NewAuthority returns a self-signed CA.
func NewAuthority(t testing.TB, name string, options ...Option) *Authority {
	t.Helper()
	return sign(t, nil, authorityTemplate(name), options)
}

// Intermediate returns a CA that a signs.
func (a *Authority) Intermediate(t testing.TB, name string, options ...Option) *Authority {
	t.Helper()
	return sign(t, a, authorityTemplate(name), options)
}

// Issue returns a leaf for server and client use, trusting a alone.
func (a *Authority) Issue(t testing.TB, names []string, options ...Option) certs.Material {
	t.Helper()
	leaf := sign(t, a, x509.Certificate{
		Subject:     pkix.Name{CommonName: "valkey"},
		DNSNames:    slices.Clone(names),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, options)
	return certs.Material{Identity: leaf.identity(t), Trust: certs.Bundle{a.Cert}}
}

// Data returns the CA's own certificate and key as a Secret's data, for a cert-manager Issuer.
func (a *Authority) Data(t testing.TB) map[string][]byte {
	t.Helper()
	return certs.Material{Identity: a.identity(t), Trust: certs.Bundle{a.Cert}}.Data()
}

func (a *Authority) identity(t testing.TB) certs.Identity {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(a.key)
	require.NoError(t, err)
	return certs.Identity{Chain: []*x509.Certificate{a.Cert}, Key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})}
}

func authorityTemplate(name string) x509.Certificate {
	return x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
}

func sign(t testing.TB, parent *Authority, template x509.Certificate, options []Option) *Authority {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	request := Request{Certificate: template, Key: key}
	request.NotBefore, request.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	for _, option := range options {
		option(&request)
	}
	if parent == nil {
		parent = &Authority{Cert: &request.Certificate, key: request.Key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &request.Certificate, parent.Cert, request.Key.Public(), parent.key)
	require.NoError(t, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &Authority{Cert: cert, key: request.Key}
}
