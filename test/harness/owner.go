//go:build sandbox

package harness

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// ownerView asks servers in random order until one knows who owns slot.
func (f *Fixture) ownerView(slot int, timeout time.Duration) (View, error) {
	if f.IsStandalone() {
		return f.serviceView()
	}
	pods := slices.DeleteFunc(f.Pods(), func(pod corev1.Pod) bool { return !IsRunning(pod) })
	err := errors.New("no pod runs")
	for _, i := range rand.Perm(len(pods)) {
		var text string
		var view View
		if text, err = f.do(Address(pods[i]), timeout, "CLUSTER", "NODES").Text(); err != nil {
			continue
		}
		if view, err = parseView(text, pods[i].Status.PodIP); err != nil {
			continue
		}
		if _, err = view.Owner(slot); err == nil {
			return view, nil
		}
	}
	return nil, err
}
