package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ValkeyNode is one member of a cluster, with one pod for its whole life. Only the operator writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=valkey
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name=Image,type=string,JSONPath=`.spec.image`
// +kubebuilder:printcolumn:name=Lifecycle,type=string,JSONPath=`.spec.lifecycle`
// +kubebuilder:printcolumn:name=Shard,type=integer,JSONPath=`.spec.shardIndex`
// +kubebuilder:printcolumn:name=Role,type=string,JSONPath=`.status.role`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Sync,type=string,priority=1,JSONPath=`.status.sync`
// +kubebuilder:printcolumn:name=Host,type=string,priority=1,JSONPath=`.status.host`
type ValkeyNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the server was started with.
	Spec ValkeyNodeSpec `json:"spec"`
	// The server as the operator last saw it.
	// +optional
	Status ValkeyNodeStatus `json:"status,omitzero"`
}

// Lifecycle is a node's stage of membership.
// +kubebuilder:validation:Enum=Joining;Active;Leaving
type Lifecycle string

// The values of Lifecycle.
const (
	LifecycleJoining Lifecycle = "Joining"
	LifecycleActive  Lifecycle = "Active"
	LifecycleLeaving Lifecycle = "Leaving"
)

// JoinType says why a node was added to a running cluster. It is the value of LabelJoinType.
type JoinType string

// The values of JoinType.
const (
	// JoinReplica marks a node that joined as a replica.
	JoinReplica JoinType = "replica"
	// JoinPrimary marks a node that replaced a dead primary which left no copy.
	JoinPrimary JoinType = "primary"
	// JoinShard marks the primary of a new shard, until it has joined.
	JoinShard JoinType = "shard"
)

// ValkeyNodeSpec never changes, but for its lifecycle.
type ValkeyNodeSpec struct {
	// The ValkeyCluster that this node belongs to.
	ClusterName string `json:"clusterName"`
	// The container image.
	Image string `json:"image"`
	// The shard that this node belongs to.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	ShardIndex int32 `json:"shardIndex"`
	// CPU request and limit.
	// +optional
	CPU string `json:"cpu,omitempty"`
	// Memory request and limit.
	// +optional
	Memory string `json:"memory,omitempty"`
	// Its claim, which has the node's name.
	// +optional
	Volume *Volume `json:"volume,omitempty"`
	// The settings that the server started with, forced ones included and passwords left out.
	// +optional
	ValkeySettings map[string]string `json:"valkeySettings,omitempty"`
	// The Secret with the TLS material that the pod mounts.
	// +optional
	TLSSecret string `json:"tlsSecret,omitempty"`
	// Where the pod may run.
	// +optional
	Placement *Placement `json:"placement,omitempty"`
	// Names of image pull Secrets.
	// +listType=atomic
	// +optional
	PullSecrets []string `json:"pullSecrets,omitempty"`
	// Pod fields from the config.
	// +optional
	Pod *PodOptions `json:"pod,omitempty"`
	// A digest of the last restart that was asked for before it was made.
	// +optional
	Restart string `json:"restart,omitempty"`
	// How many nodes before this one died in a row while joining. It sets the back-off.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Attempt int32 `json:"attempt,omitempty"`
	// `Joining` until the node is a full member with its data, then `Active`, and at last `Leaving`.
	// +kubebuilder:default=Active
	// +optional
	Lifecycle Lifecycle `json:"lifecycle,omitempty"`
}

// NodeRole is a server's role in its shard.
// +kubebuilder:validation:Enum=primary;replica
type NodeRole string

// The values of NodeRole.
const (
	RolePrimary NodeRole = "primary"
	RoleReplica NodeRole = "replica"
)

// SyncState says whether a node holds its shard's data.
// +kubebuilder:validation:Enum=InSync;Syncing;Unreachable;Stopped
type SyncState string

// The values of SyncState.
const (
	SyncInSync      SyncState = "InSync"
	SyncSyncing     SyncState = "Syncing"
	SyncUnreachable SyncState = "Unreachable"
	SyncStopped     SyncState = "Stopped"
)

// ValkeyNodeStatus is also the operator's memory of a server that no longer answers.
type ValkeyNodeStatus struct {
	// Valkey's node ID, or in a standalone its run ID.
	// +optional
	NodeID string `json:"nodeID,omitempty"`
	// The server's role.
	// +optional
	Role NodeRole `json:"role,omitempty"`
	// The slots that the server owns, such as `0-5460,9000`.
	// +optional
	Slots string `json:"slots,omitempty"`
	// Whether the server holds its shard's data.
	// +optional
	Sync SyncState `json:"sync,omitempty"`
	// True from when the server was seen to miss its primary's writes until it is seen to receive them.
	// If it is promoted meanwhile, that is reported as a loss.
	// +optional
	Stale bool `json:"stale,omitempty"`
	// The port of the seat that the server last announced. No other gets it while this one may still run.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	// +optional
	SeatPort int32 `json:"seatPort,omitempty"`

	// True once a standalone's primary has stepped down: it has closed its port and every connection.
	// +optional
	SteppedDown bool `json:"steppedDown,omitempty"`

	// How many servers have been started on its volume since that last served. While it is not 0, the server takes no write.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Held int32 `json:"held,omitempty"`
	// True if one of those could not load the files, so that the next takes what it can read.
	// +optional
	FailedToLoad bool `json:"failedToLoad,omitempty"`
	// The epoch that they start with, if the last server may have taken over slots that their source has served since.
	// +kubebuilder:validation:Minimum=0
	// +optional
	HeardEpoch *int64 `json:"heardEpoch,omitempty"`
	// When that last server exited. Of the two ends of a slot move, the one that ran longer has the latest writes.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// How often the server's container was restarted in place, which the operator never asks for.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// The version that the server reports.
	// +optional
	Version string `json:"version,omitempty"`
	// The UID of the node's one pod. Once it is set, another is made only on a volume that may hold a last copy.
	// +optional
	PodUID string `json:"podUID,omitempty"`
	// The pod's address.
	// +optional
	PodIP string `json:"podIP,omitempty"`
	// The Kubernetes node that its pod is on.
	// +optional
	Host string `json:"host,omitempty"`
	// The server's load, every 30 s, in a cluster with `autoscaling`.
	// +optional
	Sample *LoadSample `json:"sample,omitempty"`
	// Why the API server refused the pod.
	// +optional
	PodRefusal string `json:"podRefusal,omitempty"`
	// What has changed in place since the server started.
	// +optional
	Live LiveStatus `json:"live,omitzero"`
}

// LiveStatus records what the operator has put in force on a running server.
type LiveStatus struct {
	// Settings that the operator has set since the start. They override `spec.valkeySettings`.
	// +optional
	Settings map[string]string `json:"settings,omitempty"`
	// Settings that are being changed, whose value on the server is not known.
	// +listType=atomic
	// +optional
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	// The revision of the ACL file that the server reported after its last load.
	// +optional
	ACLRevision string `json:"aclRevision,omitempty"`
	// Whether connections without a password may be open.
	// +optional
	Anonymous bool `json:"anonymous,omitempty"`
	// The revision of the TLS material that the server has loaded.
	// +optional
	TLSRevision string `json:"tlsRevision,omitempty"`
	// The stage of a rotation of the system passwords that the server has reached.
	// +optional
	Passwords string `json:"passwords,omitempty"`
}

// ValkeyNodeList is a list of ValkeyNode objects.
//
// +kubebuilder:object:root=true
type ValkeyNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyNode `json:"items"`
}
