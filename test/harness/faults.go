//go:build sandbox

package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServerProcess finds the process of a pod's server.
func ServerProcess(pod corev1.Pod) (*os.Process, error) { return findProcess(pod, "valkey-server") }

// findProcess knows a pod's processes by its UID in their mounts, and passes over their forks.
func findProcess(pod corev1.Pod, name string) (*os.Process, error) {
	paths, err := filepath.Glob("/proc/[0-9]*")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		pid := filepath.Base(path)
		if procStatus(pid, "Name") != name || procStatus(procStatus(pid, "PPid"), "Name") == name {
			continue
		}
		if mounts, err := os.ReadFile(path + "/mountinfo"); err == nil && strings.Contains(string(mounts), "/pods/"+string(pod.UID)+"/") {
			number, err := strconv.Atoi(pid)
			if err != nil {
				return nil, err
			}
			return os.FindProcess(number)
		}
	}
	return nil, fmt.Errorf("pod %s has no process %s", pod.Name, name)
}

// procStatus returns a field of a process's status, or nothing if the process has ended.
func procStatus(pid, field string) string {
	status, err := os.ReadFile("/proc/" + pid + "/status")
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(status)) {
		if value, found := strings.CutPrefix(line, field+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// undoable returns undo so that it runs once: when the test calls it, or else when the test ends.
func (f *Fixture) undoable(undo func()) func() {
	once := sync.OnceFunc(undo)
	f.Cleanup(once)
	return once
}

// Victim asks a pod's server which slots depend on it. A replica has none, and neither has one that does not answer.
func (f *Fixture) Victim(pod corev1.Pod) Victim {
	victim := Victim{Pod: pod.Name, IP: pod.Status.PodIP}
	if !IsRunning(pod) {
		return victim
	}
	// Asked first, so that an import that ends between the two questions shows in one of the answers.
	migrations, migrationsErr := f.Migrations(pod)
	server, err := f.Ask(pod)
	if migrationsErr != nil && !f.IsStandalone() || err != nil || !server.IsPrimary() {
		return victim
	}
	victim.Slots, victim.Seats = server.View.Myself().Slots, server.View.Myself().addresses()
	if f.IsStandalone() {
		victim.Seats = []string{strings.TrimSuffix(f.ServiceAddress(""), ":"+valkeyPort)}
	}
	for _, migration := range migrations {
		if migration.Operation == "IMPORT" && migration.Running() {
			victim.Slots = append(victim.Slots, migration.Slots...)
		}
	}
	return victim
}

// Kill sends SIGKILL to a pod's server, and returns when it did so.
func (f *Fixture) Kill(pod corev1.Pod) time.Time {
	f.T.Helper()
	process, err := ServerProcess(pod)
	require.NoError(f.T, err)
	require.NoError(f.T, process.Kill())
	now := time.Now()
	f.T.Logf("%s killed %s", now.Format(clock), pod.Name)
	return now
}

// Freeze stops a pod's server with SIGSTOP, until thaw or the end of the test.
func (f *Fixture) Freeze(pod corev1.Pod) (thaw func()) {
	f.T.Helper()
	process, err := ServerProcess(pod)
	require.NoError(f.T, err)
	require.NoError(f.T, process.Signal(syscall.SIGSTOP))
	f.T.Logf("%s froze %s", time.Now().Format(clock), pod.Name)
	return f.undoable(func() {
		if err := process.Signal(syscall.SIGCONT); !errors.Is(err, os.ErrProcessDone) {
			assert.NoError(f.T, err)
		}
	})
}

// DeletePod deletes a pod gracefully, without waiting.
func (f *Fixture) DeletePod(pod corev1.Pod) {
	f.T.Helper()
	f.DeleteObject(&pod)
	f.T.Logf("%s deleted pod %s", time.Now().Format(clock), pod.Name)
}

// Evict asks once for a pod's eviction. A disruption budget refuses with TooManyRequests.
func (f *Fixture) Evict(pod corev1.Pod, dryRun bool) error {
	eviction := &policyv1.Eviction{ObjectMeta: f.Meta(pod.Name)}
	if dryRun {
		eviction.DeleteOptions = &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	}
	return f.Clientset.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(context.Background()).Error()
}

// Partition cuts a Kubernetes node and its pods off from everything, until heal or the end of the test.
// Kubernetes notices some 20 s later. Heal waits until the node takes pods again.
func (f *Fixture) Partition(node string) (heal func()) {
	f.T.Helper()
	_, err := Run("", "ip", "link", "set", node, "down")
	require.NoError(f.T, err)
	f.T.Logf("%s partitioned %s", time.Now().Format(clock), node)
	return f.undoable(func() {
		_, err := Run("", "ip", "link", "set", node, "up")
		assert.NoError(f.T, err)
		f.T.Logf("%s reconnected %s", time.Now().Format(clock), node)
		assert.NoError(f.T, Poll(Patience, All(f.NodeReady(node), f.webhookAnswers)))
	})
}

// Starve drops what a replica's primary streams to it, until feed or the end of the test. Its link stays
// up, and the cluster bus and its clients are not affected.
func (f *Fixture) Starve(replica corev1.Pod) (feed func()) {
	f.T.Helper()
	process, err := ServerProcess(replica)
	require.NoError(f.T, err)
	feed = f.dropPackets(process, "INPUT", "--sport")
	f.T.Logf("%s starved %s", time.Now().Format(clock), replica.Name)
	return feed
}

// dropPackets drops a process's packets that have Valkey's port at the given end.
func (f *Fixture) dropPackets(process *os.Process, chain, end string) (undo func()) {
	f.T.Helper()
	firewall := func(verb string) error {
		_, err := Run("", "nsenter", "--target", strconv.Itoa(process.Pid), "--net",
			"iptables", verb, chain, "--protocol", "tcp", end, valkeyPort, "--jump", "DROP")
		return err
	}
	require.NoError(f.T, firewall("--insert"))
	return f.undoable(func() { assert.NoError(f.T, firewall("--delete"), "the process must outlive being cut off") })
}

// NodeReady holds when a Kubernetes node is ready and bears no taint from having been lost.
func (f *Fixture) NodeReady(name string) Check {
	return func() error {
		var node corev1.Node
		if err := f.Client.Get(context.Background(), client.ObjectKey{Name: name}, &node); err != nil {
			return err
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeUnreachable || taint.Key == corev1.TaintNodeNotReady {
				return fmt.Errorf("%s is tainted %s", name, taint.Key)
			}
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
				return nil
			}
		}
		return fmt.Errorf("%s is not ready", name)
	}
}

// Cordon marks a Kubernetes node unschedulable, until uncordon or the end of the test.
func (f *Fixture) Cordon(name string) (uncordon func()) {
	f.T.Helper()
	require.NoError(f.T, f.setUnschedulable(name, true))
	return f.undoable(func() { assert.NoError(f.T, f.setUnschedulable(name, false)) })
}

// Drain runs kubectl drain to its end, which also moves the operator and the webhook if they are there.
// The node stays cordoned until uncordon or the end of the test.
func (f *Fixture) Drain(node string) (uncordon func()) {
	f.T.Helper()
	uncordon = f.undoable(func() {
		assert.NoError(f.T, f.setUnschedulable(node, false))
		assert.NoError(f.T, Poll(Patience, f.webhookAnswers))
	})
	f.T.Logf("%s draining %s", time.Now().Format(clock), node)
	if _, err := f.Kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout", Patience.String()); err != nil {
		f.fail("%v", err)
	}
	return uncordon
}

func (f *Fixture) setUnschedulable(name string, unschedulable bool) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return f.Patch(node, func() { node.Spec.Unschedulable = unschedulable })
}

// Taint puts a taint on a Kubernetes node, until untaint or the end of the test.
func (f *Fixture) Taint(name, key string, effect corev1.TaintEffect) (untaint func()) {
	f.T.Helper()
	taint := key + ":" + string(effect)
	_, err := f.Kubectl("taint", "node", name, taint)
	require.NoError(f.T, err)
	return f.undoable(func() {
		_, err := f.Kubectl("taint", "node", name, taint+"-")
		assert.NoError(f.T, err)
	})
}
