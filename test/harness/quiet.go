//go:build sandbox

package harness

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// writeCounter matches the API server's counters of writes to the kinds that the operator manages. They
// include the writes that change nothing, which no watch would show.
var writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{[^}]*` +
	`,resource="(valkey\w+|pods|services|configmaps|secrets|poddisruptionbudgets|events|certificates)"[^}]*` +
	`,subresource="(\w*)",verb="(POST|PUT|PATCH|APPLY|DELETE)"[^}]*\} (\S+)$`)

func (s *Sandbox) apiWrites() (map[string]float64, error) {
	text, err := s.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
	if err != nil {
		return nil, err
	}
	counts := map[string]float64{}
	for _, match := range writeCounter.FindAllStringSubmatch(string(text), -1) {
		count, err := strconv.ParseFloat(match[4], 64)
		if err != nil {
			return nil, err
		}
		counts[match[3]+" "+match[1]+"/"+match[2]] += count
	}
	if counts["POST pods/"] == 0 {
		return nil, fmt.Errorf("the API server's metrics show no pod created, but only %v", counts)
	}
	return counts, nil
}

// NoWrites takes the length of window, and holds if nobody wrote to a kind that the operator manages.
// The API server does not count by user, so the test must not be parallel.
func (s *Sandbox) NoWrites(window time.Duration) Check {
	return func() error {
		before, err := s.apiWrites()
		if err != nil {
			return err
		}
		time.Sleep(window)
		after, err := s.apiWrites()
		if err != nil {
			return err
		}
		writes := map[string]float64{}
		for request, count := range after {
			if count > before[request] {
				writes[request] = count - before[request]
			}
		}
		if len(writes) > 0 {
			return fmt.Errorf("in %s the API server saw %v", window, writes)
		}
		return nil
	}
}

// NoNamespaceTerminating holds once Kubernetes has finished clearing away the earlier tests.
func (s *Sandbox) NoNamespaceTerminating() error {
	var namespaces corev1.NamespaceList
	if err := s.Client.List(context.Background(), &namespaces); err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp != nil {
			return fmt.Errorf("namespace %s is terminating", namespace.Name)
		}
	}
	return nil
}
