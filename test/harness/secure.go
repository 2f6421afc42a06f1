//go:build sandbox

package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// AdminUser is the user that WithAdmin binds.
const AdminUser = "admin"

// WithAdmin creates a role that allows everything and makes the harness log in as AdminUser.
// The change that it returns adds the user's binding to a cluster.
func (f *Fixture) WithAdmin() Change {
	f.T.Helper()
	role := &v1alpha1.ValkeyRole{
		ObjectMeta: metav1.ObjectMeta{Name: f.Namespace + "-" + f.Name + "-admin"},
		Spec:       v1alpha1.ValkeyRoleSpec{Categories: []v1alpha1.CategoryRule{{Name: "all", Access: v1alpha1.Allow}}},
	}
	f.CreateObject(role)
	access := f.Access()
	access.Username, access.Password = AdminUser, rand.Text()
	f.SetAccess(access)
	digest := sha256.Sum256([]byte(access.Password))
	return func(spec *v1alpha1.ValkeyClusterSpec) {
		spec.ACL = append(spec.ACL, v1alpha1.ACLBinding{
			Username:       AdminUser,
			PasswordHashes: []string{hex.EncodeToString(digest[:])},
			Permissions:    []v1alpha1.Permission{{RoleRef: role.Name, Keys: []v1alpha1.KeyPattern{{Pattern: "*"}}, Channels: []string{"*"}}},
		})
	}
}

// WithTLS creates the Secret {cluster}-tls from a new CA and makes the harness trust that CA.
// The change that it returns points a new cluster at the Secret.
func (f *Fixture) WithTLS() Change {
	f.T.Helper()
	ca := f.issue(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	leaf := f.issue(ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: f.Name},
		DNSNames:    []string{f.ServiceHost(), "*." + f.ServiceHost()},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	key, err := x509.MarshalPKCS8PrivateKey(leaf.key)
	require.NoError(f.T, err)
	secret := &corev1.Secret{ObjectMeta: f.Meta(f.Name + "-tls"), Type: corev1.SecretTypeTLS, Data: map[string][]byte{
		"ca.crt":  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.certificate.Raw}),
		"tls.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.certificate.Raw}),
		"tls.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}}
	f.CreateObject(secret)
	access := f.Access()
	access.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	access.TLS.RootCAs.AddCert(ca.certificate)
	f.SetAccess(access)
	return func(spec *v1alpha1.ValkeyClusterSpec) { spec.TLS = &v1alpha1.TLS{SecretRef: secret.Name} }
}

type keyPair struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue signs template for a new key, with that same key if there is no signer.
func (f *Fixture) issue(signer *keyPair, template *x509.Certificate) *keyPair {
	f.T.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(f.T, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	if signer == nil {
		signer = &keyPair{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.certificate, key.Public(), signer.key)
	require.NoError(f.T, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(f.T, err)
	return &keyPair{certificate, key}
}
