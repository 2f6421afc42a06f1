// Package snapshot holds everything that a decision about one cluster needs. It does no I/O.
package snapshot

import (
	"cmp"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/autoscale"
	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// Snapshot is one observation. Nobody may change it: its objects share memory with the cache.
type Snapshot struct {
	Now time.Time
	// Fresh is true if the cluster, its members and their pods were read past the cache.
	Fresh bool
	// Cluster and Namespace are nil once the cluster is gone.
	Cluster   *v1alpha1.ValkeyCluster
	Namespace *corev1.Namespace
	// Menu holds the images, configs and roles that the cluster refers to, directly or not.
	Menu []runtime.Object

	// Members are sorted by name. Remnants are deleted nodes of an earlier cluster of this name.
	Members, Remnants []*Member
	// Orphans were made for a cluster of this name, and have lost their owner.
	Orphans Orphans
	// Claims leaves out those that are being deleted. Spares describes those among them that no member has.
	Claims []*corev1.PersistentVolumeClaim
	Spares []topology.Member
	// Asked is false if the password or the CA that the servers need is not known.
	Asked bool
	// Hosts are left out unless a pod may be made, is pending or must be spread.
	Hosts Hosts

	Service, ReadService Read[corev1.Service]
	Seating              Seating
	ACL                  Read[corev1.ConfigMap]
	Budgets              map[string]Read[policyv1.PodDisruptionBudget]
	// Rotated takes the place of Auth from the first rotation on.
	Auth, Rotated Read[corev1.Secret]
	// Passwords are those last seen in the one in force. While there are none, or others are asked for, Spare holds new ones.
	Passwords live.PasswordRotation
	Spare     engine.Passwords

	// UserSecrets holds, by name, those that bindings name or have named. SparePasswords has one for each that holds none.
	UserSecrets    map[string]Read[corev1.Secret]
	SparePasswords map[string]string

	// TLSSecrets holds those of tls.secretRef and tls.clientCA by name, and the old ones while a change is pending.
	TLSSecrets  map[string]Read[corev1.Secret]
	TLSCopy     TLSCopy
	Certificate Read[cmapi.Certificate]

	Data   Data
	Memory Memory
}

// Orphans are what a backup tool, or a deletion with --cascade=orphan, leaves of members.
type Orphans struct {
	Nodes      []*Member
	Pods       []corev1.Pod
	ConfigMaps []corev1.ConfigMap
}

// Read is the result of asking for an object by name. Both fields are nil if there is none.
type Read[T any] struct {
	Object *T
	Err    error
}

// TLSCopy is the Secret that the pods mount. It holds only material that was judged usable.
type TLSCopy struct {
	Read[corev1.Secret]
	// Intact is false if the Secret is missing or damaged. The rest then describes its last good state, if known.
	Intact   bool
	Revision string
	Material certs.Material
	Validity certs.Validity
}

// Memory is what one pass hands on to the next. Losing it costs no data.
type Memory struct {
	// Reunited holds, by pod, when a revived server was last introduced again.
	Reunited map[types.UID]time.Time
	// Settled is true if the topology needed nothing, and Quiet if nothing at all did.
	Settled, Quiet bool
	Memos          map[string]live.Memo
	// PreviousACL is the last file that was replaced after a server had loaded it.
	PreviousACL  engine.ACLFile
	WithdrawnACL WithdrawnACL
	// SecretMissingSince is zero while the user's TLS Secret exists.
	SecretMissingSince time.Time
	// WarnedOf is the expiry that a warning was last given of, at WarnedAt.
	WarnedOf, WarnedAt time.Time
	// Progress sums up the work of the last pass, and Progressed is when that last changed.
	Progress   string
	Progressed time.Time
	// FreshUntil keeps a cache that was behind from taking back the news that the cluster is ready.
	FreshUntil time.Time
	// TornSince is zero unless every plan since then was torn.
	TornSince time.Time
	// Heir is the member that was last told to take over with its primary's consent.
	Heir string
	// Succeeding holds when each was told so whose failover may still be under way.
	Succeeding map[string]time.Time
	// BlockedSince is zero unless every pass since then has met a stall.
	BlockedSince time.Time
	Seating      SeatingMemory
	Data         DataMemory
	Autoscaling  autoscale.Recollection
	// Refusals holds, by member, what is known of writes that there was no memory for.
	Refusals map[string]Refusals
	// UserSecretsStale is true if the last pass meant to write one of them.
	UserSecretsStale bool
	// SeatsAddedAt is when each seat of the load balancer was first seen. It is zero for those that it had from the start.
	SeatsAddedAt []time.Time
}

// Refusals is a server's count of refused writes, and when that was last seen to grow.
type Refusals struct {
	Count int64
	At    time.Time
}

// WithdrawnACL is a file that one kind of node refuses. A change of either earns another try.
type WithdrawnACL struct{ ACLRevision, NodeRevision, Stall string }

// Ending reports whether the cluster is gone, or is being deleted alone or with its namespace.
func (s *Snapshot) Ending() bool {
	return s.Cluster == nil || s.Cluster.DeletionTimestamp != nil || s.Namespace.DeletionTimestamp != nil
}

// RotationRequest is the value of the annotation that asks for new system passwords.
func (s *Snapshot) RotationRequest() string {
	if s.Cluster == nil {
		return ""
	}
	return s.Cluster.Annotations[v1alpha1.AnnotationRotatePasswords]
}

// HasRotated reports whether the passwords in Auth may be out of date.
func (s *Snapshot) HasRotated() bool {
	secret := s.Rotated.Object
	return s.Passwords.Stage != "" || s.Cluster.Status.SystemPasswords != nil || secret != nil && secret.Labels[v1alpha1.LabelInstance] == s.Cluster.Name
}

// Bindings returns those of the cluster, and of every config that it may get some from.
func (s *Snapshot) Bindings() []v1alpha1.ACLBinding {
	bindings := s.Cluster.Spec.ACL
	for _, item := range s.Menu {
		if config, ok := item.(*v1alpha1.ValkeyConfig); ok {
			bindings = append(slices.Clip(bindings), config.Spec.ACL...)
		}
	}
	return bindings
}

// Member returns the member of that name, or nil.
func (s *Snapshot) Member(name string) *Member {
	i, found := slices.BinarySearchFunc(s.Members, name, func(member *Member, name string) int { return cmp.Compare(member.Name, name) })
	if !found {
		return nil
	}
	return s.Members[i]
}

// Claim returns the one of that name, which must be among the Claims.
func (s *Snapshot) Claim(name string) *corev1.PersistentVolumeClaim {
	return s.Claims[slices.IndexFunc(s.Claims, func(claim *corev1.PersistentVolumeClaim) bool { return claim.Name == name })]
}
