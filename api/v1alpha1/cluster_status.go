package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterState is the coarse state of a cluster. The conditions say more.
// +kubebuilder:validation:Enum=Creating;Active;Updating;Invalid;Failed
type ClusterState string

// The values of ClusterState.
const (
	StateCreating ClusterState = "Creating"
	StateActive   ClusterState = "Active"
	StateUpdating ClusterState = "Updating"
	StateInvalid  ClusterState = "Invalid"
	StateFailed   ClusterState = "Failed"
)

// ValkeyClusterStatus tells a team that cannot see pods everything about its cluster.
type ValkeyClusterStatus struct {
	// `Creating`, then `Active`, which it stays through scaling, rolls and repairs. `Invalid` while the
	// TLS Secret is unusable. `Updating` and `Failed` are never reported.
	// +kubebuilder:default=Creating
	// +optional
	State ClusterState `json:"state,omitempty"`
	// Why the cluster is invalid or stalled. Empty otherwise.
	// +optional
	Message string `json:"message,omitempty"`
	// The spec that bootstrap works toward. It follows the spec until the first slot is assigned,
	// then stands until the cluster is `Active`.
	// +optional
	TargetSpec *ValkeyClusterSpec `json:"targetSpec,omitempty"`
	// Names of the members.
	// +listType=atomic
	// +optional
	Nodes []string `json:"nodes,omitempty"`
	// The generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// `Available`: every slot is served. `Ready`: all matches the spec. `Reconciling`: at work, with
	// the step. `Stalled`: needs a person, with the cause and the cure. `MemoryFull`: a shard refuses writes.
	// `ScalingLimited`: autoscaling cannot help. `CertificateExpiringSoon`: it is time to renew.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Each shard's members and slots.
	// +listType=atomic
	// +optional
	Shards []ShardStatus `json:"shards,omitempty"`
	// The number of shards that own slots.
	// +optional
	ShardCount int32 `json:"shardCount"`
	// Set while `spec.autoscaling` is in force.
	// +optional
	Autoscaling *AutoscalingStatus `json:"autoscaling,omitempty"`
	// Set while the cluster takes a change of the menu under a `rollout` or a `maintenanceWindow`.
	// +optional
	Rollout *Turn `json:"rollout,omitempty"`
	// A digest of the last config that it has taken in its turn, and soaked on. Others may then follow.
	// +optional
	Soaked string `json:"soaked,omitempty"`
	// The value of the annotation `valkey.gomomento.com/hand-over` that has been served.
	// +optional
	HandedOver string `json:"handedOver,omitempty"`
	// Whom the operator has chosen as a standalone's primary. It is stored before that member takes a write.
	// +optional
	Primary *PrimaryStatus `json:"primary,omitempty"`
	// Set from the first rotation of the system passwords on.
	// +optional
	SystemPasswords *SystemPasswordsStatus `json:"systemPasswords,omitempty"`
	// The first connection Secret, for Service Binding.
	// +optional
	Binding *BindingStatus `json:"binding,omitempty"`

	// Where clients outside Kubernetes connect, once `spec.external` is in force.
	// +optional
	External *ExternalStatus `json:"external,omitempty"`

	// How far the cluster is with `spec.source`.
	// +optional
	Source *SourceStatus `json:"source,omitempty"`
	// The newest backup that has completed.
	// +optional
	LastBackup *LastBackup `json:"lastBackup,omitempty"`
	// The time up to which `backup.schedule` has been served.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`

	// When a shard last came back empty, or from a stale copy.
	// +optional
	LastDataLoss *DataLoss `json:"lastDataLoss,omitempty"`
	// The last spec and config that passed every rule. The operator repairs from them while a change
	// is held back.
	// +optional
	Accepted *Accepted `json:"accepted,omitempty"`
}

// PrimaryStatus is the record that a standalone's failover goes by.
type PrimaryStatus struct {
	// The ValkeyNode's name.
	Name string `json:"name"`
	// The ValkeyNode that it replaces, until it is seen to serve.
	// +optional
	Predecessor string `json:"predecessor,omitempty"`
	// The replication ID of the last primary that served. Copies that continue it are preferred.
	// +optional
	ReplicationID string `json:"replicationID,omitempty"`
	// That of the primary before it.
	// +optional
	FormerReplicationID string `json:"formerReplicationID,omitempty"`
	// The offset up to which the two are the same.
	// +optional
	FormerOffset int64 `json:"formerOffset,omitempty"`
}

// SystemPasswordsStatus says which system passwords are in force.
type SystemPasswordsStatus struct {
	// The Secret that holds them.
	SecretName string `json:"secretName"`
	// The value of the annotation `valkey.gomomento.com/rotate-system-passwords` whose rotation ended last.
	// +optional
	Rotation string `json:"rotation,omitempty"`
}

// BindingStatus names a Secret in the cluster's namespace.
type BindingStatus struct {
	// The Secret's name.
	Name string `json:"name"`
}

// ShardStatus describes one shard.
type ShardStatus struct {
	// The value of the pods' `valkey.gomomento.com/shard-index` label.
	Index int32 `json:"index"`
	// The ValkeyNode that is the primary.
	// +optional
	Primary string `json:"primary,omitempty"`
	// The ValkeyNodes that follow it.
	// +listType=atomic
	// +optional
	Replicas []string `json:"replicas,omitempty"`
	// The shard's slots, such as `0-5460,9000`. A standalone counts as having all.
	// +optional
	Slots string `json:"slots,omitempty"`
	// The primary's `maxmemory`, or without that its memory limit.
	// +optional
	MemoryLimit string `json:"memoryLimit,omitempty"`
	// How much of that it uses, rounded down to a step of 10.
	// +optional
	MemoryPercent *int32 `json:"memoryPercent,omitempty"`
}

// DataLoss records slots whose every copy was gone, or that went to a copy which was known to be behind.
type DataLoss struct {
	// When the loss was found.
	Time metav1.Time `json:"time"`
	// The slots that lost their keys, such as `0-5460`.
	Slots string `json:"slots"`
	// True if the slots kept their older keys, and lost only the writes that a stale copy had missed.
	// +optional
	Partial bool `json:"partial,omitempty"`
}

// Accepted is what the operator works toward.
type Accepted struct {
	// The cluster's spec, without its users, and with the number of shards that is in force.
	Spec ValkeyClusterSpec `json:"spec"`
	// The resolved config.
	Config ResolvedConfig `json:"config"`
	// A digest of the last restart that was asked for.
	// +optional
	Restart string `json:"restart,omitempty"`
	// Names of the users that came from the config.
	// +listType=atomic
	// +optional
	ConfigUsers []string `json:"configUsers,omitempty"`
}
