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
	Cert   *x509.Certificate
	key    crypto.Signer
	keyPEM []byte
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
	root, err := TryAuthority(name, options...)
	require.NoError(t, err)
	return root
}

// TryAuthority is NewAuthority for a caller that has no test at hand, such as TestMain.
func TryAuthority(name string, options ...Option) (*Authority, error) {
	return sign(nil, authorityTemplate(name), options)
}

// Intermediate returns a CA that a signs.
func (a *Authority) Intermediate(t testing.TB, name string, options ...Option) *Authority {
	t.Helper()
	intermediate, err := sign(a, authorityTemplate(name), options)
	require.NoError(t, err)
	return intermediate
}

// Issue returns a leaf for server and client use, trusting a alone.
func (a *Authority) Issue(t testing.TB, names []string, options ...Option) certs.Material {
	t.Helper()
	material, err := a.TryIssue(names, options...)
	require.NoError(t, err)
	return material
}

// TryIssue is Issue for a caller that has no test at hand.
func (a *Authority) TryIssue(names []string, options ...Option) (certs.Material, error) {
	leaf, err := sign(a, x509.Certificate{
		Subject:     pkix.Name{CommonName: "valkey"},
		DNSNames:    slices.Clone(names),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, options)
	if err != nil {
		return certs.Material{}, err
	}
	return certs.Material{Identity: leaf.identity(), Trust: certs.Bundle{a.Cert}}, nil
}

// Data returns the CA's own certificate and key as a Secret's data, for a cert-manager Issuer.
func (a *Authority) Data() map[string][]byte {
	return certs.Material{Identity: a.identity(), Trust: certs.Bundle{a.Cert}}.Data()
}

func (a *Authority) identity() certs.Identity {
	return certs.Identity{Chain: []*x509.Certificate{a.Cert}, Key: a.keyPEM}
}

func authorityTemplate(name string) x509.Certificate {
	return x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
}

func sign(parent *Authority, template x509.Certificate, options []Option) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	request := Request{Certificate: template, Key: key}
	request.NotBefore, request.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	for _, option := range options {
		option(&request)
	}
	if parent == nil {
		parent = &Authority{Cert: &request.Certificate, key: request.Key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &request.Certificate, parent.Cert, request.Key.Public(), parent.key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(request.Key)
	if err != nil {
		return nil, err
	}
	return &Authority{Cert: cert, key: request.Key, keyPEM: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}, nil
}
