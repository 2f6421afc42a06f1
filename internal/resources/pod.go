package resources

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
)

const (
	// ReadinessGate is the pod condition through which the operator says that a member holds its
	// shard's data. No probe could tell without a password.
	ReadinessGate corev1.PodConditionType = v1alpha1.ReservedPrefix + "in-sync"

	// argoLongRunning has Argo CD judge a pod by its readiness. It would take one that never restarts for an unfinished job.
	argoLongRunning = "argocd.argoproj.io/ignore-restart-policy"

	defaultUser         = 999
	defaultGraceSeconds = 60
)

// Pod returns a node's one pod. It will not be scheduled to the hosts in avoid.
func Pod(node *v1alpha1.ValkeyNode, cluster v1alpha1.ValkeyClusterSpec, authSecret string, avoid []string) *corev1.Pod {
	spec := node.Spec.DeepCopy()
	options := cmp.Or(spec.Pod, &v1alpha1.PodOptions{})
	placement := cmp.Or(spec.Placement, &v1alpha1.Placement{})
	volumes, mounts := podVolumes(node, authSecret)
	// Counting the pods that a roll is about to retire would leave their successors skewed. matchLabelKeys would
	// do the same, but the API server refuses a pod that has it when a backup tool creates it again.
	revision, siblings := menu.NodeRevision(node.Spec), shardLabels(spec.ClusterName, int(spec.ShardIndex))
	siblings[v1alpha1.LabelRevision] = revision
	pod := &corev1.Pod{
		ObjectMeta: ownedMeta(node, v1alpha1.KindNode, node.Name, nil),
		Spec: corev1.PodSpec{
			Hostname:  node.Name,
			Subdomain: spec.ClusterName,
			// A server that came back empty at its old address would wipe its replicas.
			RestartPolicy:                 corev1.RestartPolicyNever,
			TerminationGracePeriodSeconds: cmp.Or(options.TerminationGracePeriodSeconds, new(int64(defaultGraceSeconds))),
			ServiceAccountName:            options.ServiceAccountName,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			PriorityClassName:             options.PriorityClassName,
			SecurityContext:               cmp.Or(options.SecurityContext, defaultSecurityContext()),
			ReadinessGates:                []corev1.PodReadinessGate{{ConditionType: ReadinessGate}},
			Containers:                    []corev1.Container{serverContainer(spec, mounts)},
			Volumes:                       volumes,
			NodeSelector:                  placement.NodeSelector,
			Affinity:                      &corev1.Affinity{NodeAffinity: nodeAffinity(placement.Zones, avoid), PodAntiAffinity: apart(siblings)},
			Tolerations:                   Tolerations(options),
			TopologySpreadConstraints:     spread(spec.ClusterName, siblings, placement.ZoneSpread),
		},
	}
	for _, name := range spec.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	if server := &pod.Spec.Containers[0]; spec.Volume != nil {
		server.Command = append([]string{"sh", "-c", lockVolume, engine.DataDir}, server.Command...)
		server.Args = append(server.Args, engine.VolumeArguments(node.Status.Held > 0, node.Status.FailedToLoad)...)
		if node.Status.Held > 0 {
			server.Env = append(server.Env, corev1.EnvVar{Name: HeldVariable, Value: "yes"})
		}
		if epoch := node.Status.HeardEpoch; epoch != nil {
			server.Env = append(server.Env, corev1.EnvVar{Name: HeardEpochVariable, Value: strconv.FormatInt(*epoch, 10)})
		}
	}
	// A volume that is tied to a place comes before any wish about that.
	if node.Status.Held > 0 {
		pod.Annotations = map[string]string{AnnotationRevived: "true"}
		pod.Spec.Affinity, pod.Spec.TopologySpreadConstraints = &corev1.Affinity{NodeAffinity: nodeAffinity(placement.Zones, nil)}, nil
	}
	restrict(&pod.Spec)
	ShapePodMetadata(pod, node, revision, cluster)
	return pod
}

// ShapePodMetadata sets the labels and annotations that the operator and the cluster's spec ask for.
func ShapePodMetadata(pod *corev1.Pod, node *v1alpha1.ValkeyNode, revision string, cluster v1alpha1.ValkeyClusterSpec) {
	own := shardLabels(node.Spec.ClusterName, int(node.Spec.ShardIndex))
	own[v1alpha1.LabelRevision], own[v1alpha1.LabelCluster] = revision, node.Spec.ClusterName
	applyMetadata(&pod.ObjectMeta, own, cluster.PodLabels, cluster.PodAnnotations)
	if _, set := pod.Annotations[argoLongRunning]; !set {
		pod.Annotations[argoLongRunning] = "true"
	}
}

func defaultSecurityContext() *corev1.PodSecurityContext {
	id := new(int64(defaultUser))
	return &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: id, RunAsGroup: id, FSGroup: id,
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// restrict fills in what Pod Security's restricted level needs, unless the config has had its say.
func restrict(spec *corev1.PodSpec) {
	pod := spec.SecurityContext
	container := &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	if asRoot := pod.RunAsUser != nil && *pod.RunAsUser == 0; pod.RunAsNonRoot == nil && !asRoot {
		container.RunAsNonRoot = new(true)
	}
	if pod.SeccompProfile == nil {
		container.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	spec.Containers[0].SecurityContext = container
}

func serverContainer(spec *v1alpha1.ValkeyNodeSpec, mounts []corev1.VolumeMount) corev1.Container {
	amounts := corev1.ResourceList{}
	for name, text := range map[corev1.ResourceName]string{corev1.ResourceCPU: spec.CPU, corev1.ResourceMemory: spec.Memory} {
		if quantity, ok := menu.ParseQuantity(text); ok {
			amounts[name] = quantity
		}
	}
	ports := []corev1.ContainerPort{{Name: portName, ContainerPort: engine.Port}, {Name: busPortName, ContainerPort: engine.BusPort}}
	hook, firstCheck := awaitHandover(engine.NodesFile, engine.HookPatience), ""
	if engine.IsStandalone(spec.ValkeySettings) {
		ports, hook, firstCheck = ports[:1], awaitShutOut(engine.Port), failIfShut(engine.Port)
	}
	return corev1.Container{
		Name:    engine.ContainerName,
		Image:   spec.Image,
		Command: []string{"valkey-server", path.Join(engine.ConfigDir, engine.ConfigKey)},
		// Peers would otherwise go by a connection's source address, which a mesh's sidecar rewrites.
		Args:          append([]string{"--cluster-announce-ip", "$(POD_IP)", "--replica-announce-ip", "$(POD_IP)"}, engine.SealArguments()...),
		Env:           []corev1.EnvVar{{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}}},
		Ports:         ports,
		Resources:     corev1.ResourceRequirements{Requests: amounts, Limits: amounts},
		VolumeMounts:  mounts,
		LivenessProbe: livenessProbe(firstCheck, spec.TLSSecret != ""),
		Lifecycle:     &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: shell(hook)}},
		// This brings the server's last words to a team that cannot read logs.
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// livenessProbe fails only by firstCheck or by timing out, for a minute on end. Any reply shows life, be it NOAUTH, LOADING
// or BUSY, and an image without valkey-cli is never killed.
func livenessProbe(firstCheck string, useTLS bool) *corev1.Probe {
	flags := ""
	if useTLS {
		flags = "--tls --insecure "
	}
	return &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{Exec: shell(firstCheck + "valkey-cli " + flags + "ping >/dev/null 2>&1; exit 0")},
		// Run twice as often, an exec probe costs its host more CPU than the idle server does.
		PeriodSeconds:    30,
		TimeoutSeconds:   10,
		FailureThreshold: 3,
		// Probing at once would slow the start down.
		InitialDelaySeconds: 15,
		// A hung server hands nothing over. The kubelet heeds this only while a sidecar keeps the pod alive.
		TerminationGracePeriodSeconds: new(int64(1)),
	}
}

func shell(script string) *corev1.ExecAction {
	return &corev1.ExecAction{Command: []string{"sh", "-c", script}}
}

func podVolumes(node *v1alpha1.ValkeyNode, authSecret string) (volumes []corev1.Volume, mounts []corev1.VolumeMount) {
	add := func(name, dir string, source corev1.VolumeSource) {
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: dir != engine.DataDir})
	}
	configMap := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
	}
	cluster := node.Spec.ClusterName
	data := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	if node.Spec.Volume != nil {
		data = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: node.Name}}
	}
	add("data", engine.DataDir, data)
	add("config", engine.ConfigDir, configMap(NodeConfigMapName(node.Name)))
	add("acl", engine.ACLDir, configMap(ACLConfigMapName(cluster)))
	// The operator's own password stays out of the pod.
	add("auth", engine.AuthDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: authSecret, Items: []corev1.KeyToPath{{Key: engine.AuthKey, Path: engine.AuthKey}},
	}})
	if node.Spec.TLSSecret != "" {
		add("tls", engine.TLSDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: node.Spec.TLSSecret}})
	}
	return volumes, mounts
}

// napScript counts in tenths of a second. It needs nothing but the shell: not every sleep takes fractions,
// and without any it watches the clock.
const napScript = `nap() {
  sleep 0.1 2>/dev/null && return
  idle=$((idle + 9))
  sleep 1 2>/dev/null && return
  IFS=. read -r began rest </proc/uptime
  while IFS=. read -r now rest </proc/uptime && [ "$now" = "$began" ]; do :; done
}
`

const hookScript = `idle=0
while [ $idle -lt %[1]d ] && [ -e %[2]s ]; do
  self=
  while read -r line; do
    case $line in *' myself,'*) self=$line; break ;; esac
  done <%[2]s
  case $self in
    *' myself,master'*' connected '[0-9]*) idle=0 ;;
    *,nodename=%[3]s[,\ ]* | '') break ;;
  esac
  nap
  idle=$((idle + 1))
done`

// awaitHandover returns a script that holds a deleted pod while its server is a primary with slots. A
// failover or a migration may be about to bring it some, so without slots it still waits for the operator
// to retire the server, or for patience to run out. Kubernetes' own sleep hook cannot be cut short.
func awaitHandover(nodesFile string, patience time.Duration) string {
	return napScript + fmt.Sprintf(hookScript, patience/(time.Second/10), nodesFile, engine.RetiredName)
}
