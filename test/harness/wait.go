//go:build sandbox

package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Patience is how long a wait lasts unless it says otherwise.
const Patience = 75 * time.Second

const pollInterval = 100 * time.Millisecond

// Check returns nil when something holds, and otherwise what it saw instead.
type Check = func() error

// All holds when each check does.
func All(checks ...Check) Check {
	return func() error {
		for _, check := range checks {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	}
}

// Poll repeats check until it holds, and returns its last error once limit has passed.
func Poll(limit time.Duration, check Check) error {
	deadline := time.Now().Add(limit)
	for {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pollInterval)
	}
}

// Within fails the test unless check holds before limit has passed.
func (f *Fixture) Within(limit time.Duration, what string, check Check) {
	f.T.Helper()
	if err := Poll(limit, check); err != nil {
		f.fail("waited %s for %s: %v", limit, what, err)
	}
}

// Eventually is Within(Patience, …).
func (f *Fixture) Eventually(what string, check Check) {
	f.T.Helper()
	f.Within(Patience, what, check)
}

// Consistently fails the test unless check holds for the whole of duration.
func (f *Fixture) Consistently(duration time.Duration, what string, check Check) {
	f.T.Helper()
	for start := time.Now(); time.Since(start) < duration; time.Sleep(pollInterval) {
		if err := check(); err != nil {
			f.fail("%s ceased to hold after %s: %v", what, time.Since(start).Round(time.Millisecond), err)
		}
	}
}

func (f *Fixture) fail(format string, args ...any) {
	f.T.Helper()
	// The reason comes last, where the tail of a log shows it.
	f.Diagnose()
	f.T.Fatalf(format, args...)
}

// WaitSettled waits until the servers have the Wanted shape and the further checks hold. A change that
// keeps the shape needs such a check, like Gone, or the wait may end before the change begins.
func (f *Fixture) WaitSettled(also ...Check) {
	f.T.Helper()
	f.Eventually("the cluster to settle", All(All(also...), f.Settled(f.Wanted())))
}

// WaitReady waits until the operator reports Ready for the current spec.
func (f *Fixture) WaitReady() {
	f.T.Helper()
	f.Eventually("Ready", f.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue))
}

// WaitConverged waits until the servers have settled and the operator says so.
func (f *Fixture) WaitConverged(also ...Check) {
	f.T.Helper()
	f.Eventually("the cluster to settle and be Ready",
		All(All(also...), f.Settled(f.Wanted()), f.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue)))
}

// WaitStalled waits until both Stalled and status.message hold each of the texts.
func (f *Fixture) WaitStalled(texts ...string) {
	f.T.Helper()
	f.Eventually("Stalled", All(
		f.Condition(v1alpha1.ConditionStalled, metav1.ConditionTrue, texts...),
		f.Status(func(status *v1alpha1.ValkeyClusterStatus) error { return containsAll(status.Message, texts) }),
	))
}

// Status holds when the status describes the spec as it is at this call, or a later one, and passes check.
func (f *Fixture) Status(check func(*v1alpha1.ValkeyClusterStatus) error) Check {
	f.T.Helper()
	generation := f.Cluster().Generation
	return func() error {
		var cluster v1alpha1.ValkeyCluster
		if err := f.Cache.Get(context.Background(), client.ObjectKey{Namespace: f.Namespace, Name: f.Name}, &cluster); err != nil {
			return err
		}
		if cluster.Status.ObservedGeneration < generation {
			return fmt.Errorf("status describes generation %d, not %d", cluster.Status.ObservedGeneration, generation)
		}
		return check(&cluster.Status)
	}
}

// ConfigObserved holds when the operator has seen the fixture's ValkeyConfig as it is now, and that passes each check.
func (f *Fixture) ConfigObserved(checks ...func(*v1alpha1.ValkeyConfigStatus) error) Check {
	return func() error {
		var config v1alpha1.ValkeyConfig
		if err := f.Get(f.Namespace, &config); err != nil {
			return err
		}
		if config.Status.ObservedGeneration < config.Generation {
			return fmt.Errorf("status describes generation %d, not %d", config.Status.ObservedGeneration, config.Generation)
		}
		for _, check := range checks {
			if err := check(&config.Status); err != nil {
				return err
			}
		}
		return nil
	}
}

// Condition holds when the cluster's condition has the wanted status, and each of the texts in its
// message. An absent condition counts as false.
func (f *Fixture) Condition(kind string, want metav1.ConditionStatus, texts ...string) Check {
	f.T.Helper()
	return f.Status(func(status *v1alpha1.ValkeyClusterStatus) error {
		condition := meta.FindStatusCondition(status.Conditions, kind)
		if condition == nil {
			condition = &metav1.Condition{Status: metav1.ConditionFalse}
		}
		if condition.Status != want {
			return fmt.Errorf("%s is %s: %s", kind, condition.Status, condition.Message)
		}
		return containsAll(condition.Message, texts)
	})
}

// Event holds once the cluster has an event with the reason, and each of the texts in its message.
func (f *Fixture) Event(reason string, texts ...string) Check {
	return func() error {
		events, err := f.Events(reason)
		if err != nil || slices.ContainsFunc(events, func(event corev1.Event) bool { return containsAll(event.Message, texts) == nil }) {
			return err
		}
		return fmt.Errorf("none of the %d %s events says %q", len(events), reason, texts)
	}
}

// Gone holds when none of the pods exists any more.
func (f *Fixture) Gone(pods ...corev1.Pod) Check {
	return func() error {
		for _, pod := range f.Pods() {
			if Includes(pods, pod) {
				return fmt.Errorf("pod %s is still there", pod.Name)
			}
		}
		return nil
	}
}

// SamePods holds while the cluster has exactly the given pods, none of them terminating.
func (f *Fixture) SamePods(want []corev1.Pod) Check {
	return func() error {
		pods := f.Pods()
		changed := func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || !Includes(want, pod) }
		if len(pods) != len(want) || slices.ContainsFunc(pods, changed) {
			return fmt.Errorf("pods were added, replaced or deleted: had %v, has %v", Names(want), Names(pods))
		}
		return nil
	}
}

func containsAll(message string, texts []string) error {
	for _, text := range texts {
		if !strings.Contains(message, text) {
			return fmt.Errorf("message %q lacks %q", message, text)
		}
	}
	return nil
}
