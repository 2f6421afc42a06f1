//go:build linux

package main

import (
	"crypto/x509/pkix"
	"errors"
	"net"

	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/internal/certs/certstest"
)

// writeCredentials creates the cluster's authority, the API server's certificate, and the administrator as whom all daemons connect.
func writeCredentials() error {
	authority, err := certstest.TryAuthority("sandbox")
	if err != nil {
		return err
	}
	return errors.Join(
		writeFile(pkiDir+"/ca.crt", authority.Data()[corev1.TLSCertKey]),
		issue(authority, "apiserver", func(r *certstest.Request) {
			r.IPAddresses = []net.IP{net.ParseIP(controlPlaneIP), net.ParseIP(apiServiceIP)}
			r.DNSNames = []string{"kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}
		}),
		issue(authority, "admin", func(r *certstest.Request) {
			r.Subject = pkix.Name{CommonName: "sandbox-admin", Organization: []string{"system:masters"}}
		}),
		issue(authority, "service-accounts"),
		writeConfig(kubeconfig, "kubeconfig.yaml", noNode),
	)
}

// issue writes NAME.crt and NAME.key.
func issue(authority *certstest.Authority, name string, options ...certstest.Option) error {
	material, err := authority.TryIssue(nil, options...)
	if err != nil {
		return err
	}
	files := material.Data()
	return errors.Join(
		writeFile(pkiDir+"/"+name+".crt", files[corev1.TLSCertKey]),
		writeFile(pkiDir+"/"+name+".key", files[corev1.TLSPrivateKeyKey]),
	)
}
