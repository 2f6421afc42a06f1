//go:build linux

package main

import (
	"errors"
	"net"
	"path/filepath"
)

func (s *supervisor) startControlPlane() error {
	const etcdAddress = "127.0.0.1:2379"
	if err := s.startDaemon("etcd", "etcd", "--data-dir="+runDir+"/etcd", "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=http://"+etcdAddress, "--advertise-client-urls=http://"+etcdAddress); err != nil {
		return err
	}
	// An API server that finds etcd absent backs off for longer than etcd takes to start.
	if err := s.await("etcd", func() error { return dial("tcp", etcdAddress) }); err != nil {
		return err
	}
	if err := s.startDaemon("kube-apiserver", "kube-apiserver",
		"--etcd-servers=http://"+etcdAddress,
		"--advertise-address="+controlPlaneIP,
		"--bind-address="+controlPlaneIP,
		"--service-cluster-ip-range="+serviceNetwork,
		"--tls-cert-file="+pkiDir+"/apiserver.crt",
		"--tls-private-key-file="+pkiDir+"/apiserver.key",
		"--client-ca-file="+pkiDir+"/ca.crt",
		"--authorization-mode=RBAC",
		"--kubelet-client-certificate="+pkiDir+"/admin.crt",
		"--kubelet-client-key="+pkiDir+"/admin.key",
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file="+pkiDir+"/service-accounts.crt",
		"--service-account-signing-key-file="+pkiDir+"/service-accounts.key",
		// Webhooks are called at their pods, so that they do not depend on any one node's kube-proxy.
		"--enable-aggregator-routing",
		// As on OpenShift: setting an owner needs rights on the owner's finalizers.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
	); err != nil {
		return err
	}
	if err := s.await("the API server's port", func() error { return dial("tcp", apiServerAddress) }); err != nil {
		return err
	}
	return s.await("the API server", func() error { return kubectl("get", "--raw=/readyz") })
}

func (s *supervisor) startControllers() error {
	// The garbage collector looks for new kinds only every 30 s, so they must exist before it starts.
	definitions, err := filepath.Glob(checkoutMount + "/.sandbox/cert-manager-crds/cert-manager.io_*.yaml")
	if err != nil {
		return err
	}
	apply := []string{"apply", "--validate=false", "--filename=" + checkoutMount + "/deploy/crds.json"}
	for _, definition := range definitions {
		apply = append(apply, "--filename="+definition)
	}
	if err := errors.Join(kubectl(apply...), kubectl("create", "namespace", "cert-manager"), writeConfig(runDir+"/Corefile", "Corefile", noNode)); err != nil {
		return err
	}
	if err := s.await("the custom resources", func() error { return kubectl("wait", "--for=condition=Established", "crd", "--all") }); err != nil {
		return err
	}
	common := []string{"--kubeconfig=" + kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	return errors.Join(
		s.startDaemon("kube-controller-manager", "kube-controller-manager", append([]string{
			"--root-ca-file=" + pkiDir + "/ca.crt",
			"--service-account-private-key-file=" + pkiDir + "/service-accounts.key",
			// Webhooks then see each controller under the name that it has in other clusters.
			"--use-service-account-credentials",
			"--flex-volume-plugin-dir=" + runDir + "/volume-plugins",
			"--node-monitor-grace-period=20s",
			"--node-monitor-period=1s",
		}, common...)...),
		s.startDaemon("kube-scheduler", "kube-scheduler", common...),
		s.startDaemon("coredns", "coredns", "-conf", runDir+"/Corefile"),
		s.startDaemon("cert-manager", s.path("bin/sandbox-cert-manager")),
	)
}

func dial(network, address string) error {
	connection, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	return connection.Close()
}
