//go:build sandbox

package harness

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// pastLogs holds the logs of operator pods that tests have removed.
var pastLogs struct {
	sync.Mutex
	text []byte
}

func (s *Sandbox) saveLog(pod corev1.Pod) {
	text, err := s.podLog(pod, corev1.PodLogOptions{})
	if err != nil {
		return // only a diagnosis would miss it
	}
	pastLogs.Lock()
	defer pastLogs.Unlock()
	pastLogs.text = append(pastLogs.text, text...)
}

// OperatorLog returns what the running operator, its last crashed container and those that tests have
// killed or stopped wrote.
func (s *Sandbox) OperatorLog() (string, error) {
	pastLogs.Lock()
	log := string(pastLogs.text)
	pastLogs.Unlock()
	pods, err := s.operatorPods()
	for _, pod := range pods {
		if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].LastTerminationState.Terminated != nil {
			text, previousErr := s.podLog(pod, corev1.PodLogOptions{Previous: true})
			log, err = log+string(text), errors.Join(err, previousErr)
		}
		text, currentErr := s.podLog(pod, corev1.PodLogOptions{})
		log, err = log+string(text), errors.Join(err, currentErr)
	}
	return log, err
}

func (s *Sandbox) podLog(pod corev1.Pod, options corev1.PodLogOptions) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return s.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).DoRaw(ctx)
}
