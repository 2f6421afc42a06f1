//go:build sandbox

package harness

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// BarePod returns a pod that no operator manages, with an empty cluster-mode server at OldVersion.
// The fixture counts it among its Pods.
func (f *Fixture) BarePod(name string, flags ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: f.Meta(name), Spec: corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: ptr.To[int64](1),
		AutomountServiceAccountToken:  ptr.To(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   ptr.To(true),
			RunAsUser:      ptr.To[int64](999),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		Containers: []corev1.Container{{
			Name:  "valkey",
			Image: Repository + ":" + OldVersion,
			Command: append([]string{
				"valkey-server", "--cluster-enabled", "yes", "--protected-mode", "no", "--dir", "/data", "--repl-diskless-sync-delay", "0",
			}, flags...),
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: ptr.To(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}}
	pod.Labels = f.PodLabels()
	return pod
}
