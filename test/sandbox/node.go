//go:build linux

package main

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// startNode needs a goroutine of its own: it moves its thread into the node's namespaces, and the thread ends with it.
func (s *supervisor) startNode(n node) error {
	runtime.LockOSThread()
	if err := n.isolate(); err != nil {
		return err
	}
	for _, name := range []string{"containerd.toml", "kubelet.yaml", "pods.conflist"} {
		if err := writeConfig(n.Dir()+"/"+name, name, n); err != nil {
			return err
		}
	}
	if err := s.startDaemon(n.Name()+"-containerd", "containerd", "--config="+n.Dir()+"/containerd.toml", "--log-level=warn"); err != nil {
		return err
	}
	if err := s.await(n.Name()+"'s containerd", func() error { return dial("unix", n.Socket()) }); err != nil {
		return err
	}
	if err := n.loadPauseImage(); err != nil {
		return err
	}
	return errors.Join(
		s.startDaemon(n.Name()+"-kubelet", "kubelet", "--config="+n.Dir()+"/kubelet.yaml", "--kubeconfig="+kubeconfig,
			"--hostname-override="+n.Name(), "--node-ip="+n.ip(), "--node-labels=topology.kubernetes.io/zone="+n.zone(),
			// Each kubelet would otherwise sample every cgroup of the machine, for statistics that nothing reads.
			"--housekeeping-interval=1h"),
		s.startDaemon(n.Name()+"-kube-proxy", "kube-proxy", "--kubeconfig="+kubeconfig, "--hostname-override="+n.Name(),
			"--cluster-cidr="+podNetwork, "--oom-score-adj=0",
			// Replies between pods of one node then pass through the node, even where bridges bypass iptables.
			"--masquerade-all",
			// Zero leaves the machine's connection tracking as it is.
			"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0"),
	)
}

// isolate gives the calling thread the node's network, and its own /var/lib and /var/log.
func (n node) isolate() error {
	if err := joinNamespace("/run/netns/" + n.Name()); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := propagate("/", unix.MS_SLAVE); err != nil {
		return err
	}
	return errors.Join(
		mountMemory("/var/lib"),
		propagate("/var/lib", unix.MS_SHARED),
		bind(checkoutMount+"/.sandbox/log/"+n.Name(), "/var/log"),
		n.configureNetwork(),
	)
}

// schedulable passes once the node is ready and the controller manager has noticed.
func (n node) schedulable() error {
	state, err := output("kubectl", "get", "node", n.Name(), `--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints[*].key}`)
	if err == nil && state != "True" {
		return fmt.Errorf("its readiness and taints are %q", state)
	}
	return err
}
