package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
)

type keyPair struct {
	certificate            *x509.Certificate
	key                    *ecdsa.PrivateKey
	certificatePEM, keyPEM []byte
}

// issue returns a leaf for 127.0.0.1, or a CA if there is no issuer.
func issue(issuer *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	if issuer == nil {
		template.Subject, template.IsCA, template.BasicConstraintsValid = pkix.Name{CommonName: "test CA"}, true, true
		issuer = &keyPair{certificate: template, key: key}
	} else {
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	pair := &keyPair{key: key, certificatePEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
	if pair.certificate, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	pair.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pair, err
}

// Renew puts a new certificate in place as the kubelet updates a Secret volume, by turning one link, and returns
// its serial number.
func (w *Webhook) Renew() (*big.Int, error) {
	leaf, err := issue(w.authority)
	if err != nil {
		return nil, err
	}
	generation, err := os.MkdirTemp(w.certDir, "..generation")
	if err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{"tls.crt": leaf.certificatePEM, "tls.key": leaf.keyPEM} {
		if err := os.WriteFile(filepath.Join(generation, name), content, 0o600); err != nil {
			return nil, err
		}
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(w.certDir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	link := filepath.Join(w.certDir, "..data")
	previous, _ := os.Readlink(link) // there is none the first time
	return leaf.certificate.SerialNumber, errors.Join(os.Symlink(generation, link+"_new"), os.Rename(link+"_new", link), os.RemoveAll(previous))
}
