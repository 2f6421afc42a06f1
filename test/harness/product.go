//go:build sandbox

package harness

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Where the shipped manifests install the product.
const (
	ProductNamespace   = "valkey-operator"
	OperatorDeployment = "valkey-operator"
	WebhookDeployment  = "valkey-webhook"
	operatorLease      = "valkey-operator"
)

// operatorPods looks in every namespace, since the chart can be installed anywhere.
func (s *Sandbox) operatorPods() ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := s.Cache.List(context.Background(), &pods, client.MatchingLabels{"app": OperatorDeployment})
	return pods.Items, err
}

// Operator waits until exactly one operator runs, and returns its pod and process.
func (f *Fixture) Operator() (pod corev1.Pod, process *os.Process) {
	f.T.Helper()
	f.Eventually("one running operator", func() error {
		pods, err := f.operatorPods()
		if err != nil {
			return err
		}
		if len(pods) != 1 || !IsRunning(pods[0]) || pods[0].DeletionTimestamp != nil {
			return fmt.Errorf("the operator's pods are %v", Names(pods))
		}
		pod = pods[0]
		process, err = findProcess(pod, "operator")
		return err
	})
	return pod, process
}

// KillOperator sends SIGKILL to the operator, and returns without waiting for the next one. It then
// deletes the pod and the dead leader's lease, which spares a test the kubelet's growing back-off and the
// lease's expiry.
func (f *Fixture) KillOperator() {
	f.T.Helper()
	pod, process := f.Operator()
	f.KillOperatorProcess(pod, process)
}

// KillOperatorProcess is KillOperator for a test that called Operator ahead, to hit a short moment.
func (f *Fixture) KillOperatorProcess(pod corev1.Pod, process *os.Process) {
	f.T.Helper()
	f.endOperator(pod, process)
	f.freeLease(pod.Namespace)
}

// ReplaceOperator is KillOperatorProcess that returns the next one, and lets that lead only once it is found. It could
// otherwise do a second's work before its kubelet reports that it runs.
func (f *Fixture) ReplaceOperator(pod corev1.Pod, process *os.Process) (corev1.Pod, *os.Process) {
	f.T.Helper()
	f.endOperator(pod, process)
	f.Eventually("the operator's pod to go", f.operatorGone(pod))
	defer f.freeLease(pod.Namespace)
	return f.Operator()
}

func (f *Fixture) operatorGone(pod corev1.Pod) Check {
	return func() error {
		pods, err := f.operatorPods()
		if err == nil && Includes(pods, pod) {
			err = fmt.Errorf("%s is still listed", pod.Name)
		}
		return err
	}
}

func (f *Fixture) endOperator(pod corev1.Pod, process *os.Process) {
	f.T.Helper()
	// Stopped, it does nothing more, and the kubelet does not restart it while its log is saved.
	require.NoError(f.T, process.Signal(syscall.SIGSTOP))
	f.T.Logf("%s killed the operator", time.Now().Format(clock))
	f.saveLog(pod)
	require.NoError(f.T, process.Kill())
	f.DeleteObject(&pod, client.GracePeriodSeconds(0))
}

func (f *Fixture) freeLease(namespace string) {
	f.T.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: operatorLease}}
	require.NoError(f.T, client.IgnoreNotFound(f.Client.Delete(context.Background(), lease)))
}

// Leader returns the holder of the operator's lease, which is empty if there is none.
func (f *Fixture) Leader() (string, error) {
	var lease coordinationv1.Lease
	err := f.Client.Get(context.Background(), client.ObjectKey{Namespace: ProductNamespace, Name: operatorLease}, &lease)
	return ptr.Deref(lease.Spec.HolderIdentity, ""), client.IgnoreNotFound(err)
}

// NewLeader holds once another process than at this call holds the operator's lease.
func (f *Fixture) NewLeader() Check {
	f.T.Helper()
	before, err := f.Leader()
	require.NoError(f.T, err)
	return func() error {
		leader, err := f.Leader()
		if err == nil && (leader == "" || leader == before) {
			err = fmt.Errorf("the lease is held by %q", leader)
		}
		return err
	}
}

// IsolateOperator drops the operator's packets to every Valkey server, until reconnect or the end of
// the test. The operator still reaches Kubernetes, and everyone else the servers.
func (f *Fixture) IsolateOperator() (reconnect func()) {
	f.T.Helper()
	_, process := f.Operator()
	reconnect = f.dropPackets(process, "OUTPUT", "--dport")
	f.T.Logf("%s cut the operator off", time.Now().Format(clock))
	return reconnect
}

// StopOperator scales the operator to zero, until restart or the end of the test.
func (f *Fixture) StopOperator() (restart func()) {
	f.T.Helper()
	pod, _ := f.Operator()
	f.saveLog(pod)
	return f.scaleToZero(OperatorDeployment, f.NewLeader())
}

// StopWebhook scales the webhook to zero, until restart or the end of the test.
func (f *Fixture) StopWebhook() (restart func()) {
	f.T.Helper()
	return f.scaleToZero(WebhookDeployment, f.webhookAnswers)
}

// ProductPods returns the pods of OperatorDeployment or WebhookDeployment, from the cache.
func (f *Fixture) ProductPods(name string) ([]corev1.Pod, error) {
	ctx := context.Background()
	var deployment appsv1.Deployment
	if err := f.Client.Get(ctx, client.ObjectKey{Namespace: ProductNamespace, Name: name}, &deployment); err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err := f.Cache.List(ctx, &pods, client.InNamespace(ProductNamespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels))
	return pods.Items, err
}

func (f *Fixture) scaleToZero(name string, works Check) (restart func()) {
	f.T.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: ProductNamespace, Name: name}}
	var replicas *int32
	require.NoError(f.T, f.Patch(deployment, func() { replicas, deployment.Spec.Replicas = deployment.Spec.Replicas, ptr.To[int32](0) }))
	restart = f.undoable(func() {
		assert.NoError(f.T, f.Patch(deployment, func() { deployment.Spec.Replicas = replicas }))
		assert.NoError(f.T, Poll(Patience, works), "restarting %s", name)
	})
	f.Eventually(name+" to stop", func() error {
		pods, err := f.ProductPods(name)
		if err == nil && len(pods) > 0 {
			err = fmt.Errorf("%v remain", Names(pods))
		}
		return err
	})
	return restart
}

// webhookAnswers holds when all the webhook's pods are ready and a request gets through.
func (f *Fixture) webhookAnswers() error {
	pods, err := f.ProductPods(WebhookDeployment)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if !IsReady(pod) {
			return fmt.Errorf("pod %s is not ready", pod.Name)
		}
	}
	return f.DryRun()
}

// DryRun sends one sound object through admission, and stores nothing.
func (f *Fixture) DryRun() error {
	image := f.NewImage()
	image.Name += "-dry-run"
	return f.Client.Create(context.Background(), image, client.DryRunAll)
}

// NodesWithoutOperator returns the Kubernetes nodes that can be cut off while the operator carries on.
func (f *Fixture) NodesWithoutOperator() []string {
	f.T.Helper()
	operator, _ := f.Operator()
	nodes := f.Zones()
	delete(nodes, operator.Spec.NodeName)
	return slices.Sorted(maps.Keys(nodes))
}
