package resources

import (
	"cmp"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
)

// AnnotationRevived is on a pod whose server starts on old files.
const AnnotationRevived = v1alpha1.ReservedPrefix + "revived"

// A claim repeats these from its node's status, since it may outlive that.
const (
	annotationNodeID     = v1alpha1.ReservedPrefix + "node-id"
	annotationSlots      = v1alpha1.ReservedPrefix + "slots"
	annotationStale      = v1alpha1.ReservedPrefix + "stale-since"
	annotationLeftBehind = v1alpha1.ReservedPrefix + "left-behind"
	annotationReplaced   = v1alpha1.ReservedPrefix + "replaced"
	annotationExported   = v1alpha1.ReservedPrefix + "exported-slots"
	annotationHeardEpoch = v1alpha1.ReservedPrefix + "heard-epoch"
	annotationServed     = v1alpha1.ReservedPrefix + "served-early"
	annotationSuspect    = v1alpha1.ReservedPrefix + "failed-to-load"
)

// lockVolume runs the server once no other has the volume: a pod that was deleted by force may still be running. It
// first clears away what a dead one was writing.
const lockVolume = `cd "$0" && exec 9>>lock && flock 9 && rm -f temp-*.rdb temp-*.aof && ` + putEpochBack + ` && ` + leaveTheBus + ` && exec "$@"`

// In a held server's container HeldVariable is set, and HeardEpochVariable may hold the epoch that it must start with.
const (
	HeldVariable       = "HELD"
	HeardEpochVariable = "HEARD_EPOCH"
)

// leaveTheBus spoils the peers' bus ports, so that an old view of the cluster spreads only once the operator has read it and
// introduced the server. Each peer's first ping puts its port right.
const leaveTheBus = `{ [ -z "$` + HeldVariable + `" ] || [ ! -f nodes.conf ] || sed -i "/ myself,/!s/@[0-9]*/@1/" nodes.conf || true; }`

// putEpochBack edits the file, since a server tells its peers of its slots before any command can reach it.
const putEpochBack = `{ [ -z "$` + HeardEpochVariable + `" ] || ` +
	`sed -i "s/^\([^ ]* [^ ]* myself,master[^ ]* - [0-9]* [0-9]*\) [0-9]*/\1 $` + HeardEpochVariable + `/" nodes.conf || true; }`

// ClaimRecord is what a claim says of the server that last had it.
type ClaimRecord struct {
	NodeID, Slots string
	// StaleSince is zero while it gets its shard's writes.
	StaleSince                            time.Time
	LeftBehind, Replaced, Suspect, Served bool
	// Exported are the slots that were to leave its shard since it was replaced.
	Exported string
	// HeardEpoch, unless empty, is for the next server to start with.
	HeardEpoch string
}

// RecordOn reads a claim's.
func RecordOn(claim *corev1.PersistentVolumeClaim) ClaimRecord {
	recorded := claim.Annotations
	record := ClaimRecord{
		NodeID: recorded[annotationNodeID], Slots: recorded[annotationSlots], HeardEpoch: recorded[annotationHeardEpoch],
		LeftBehind: recorded[annotationLeftBehind] == "true", Replaced: recorded[annotationReplaced] == "true",
		Exported: recorded[annotationExported], Suspect: recorded[annotationSuspect] == "true", Served: recorded[annotationServed] == "true",
	}
	if since := recorded[annotationStale]; since != "" {
		record.StaleSince, _ = time.Parse(time.RFC3339, since) // a record that was tampered with is as good as none
	}
	return record
}

// Claim returns a node's. The cluster owns it, so that a last copy outlives a ValkeyNode that someone deletes.
func Claim(cluster *v1alpha1.ValkeyCluster, node *v1alpha1.ValkeyNode, metadata *v1alpha1.ClaimMetadata) *corev1.PersistentVolumeClaim {
	size, _ := menu.ParseQuantity(node.Spec.Volume.Size) // the rules have seen it
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: ownedMeta(cluster, v1alpha1.KindCluster, node.Name, shardLabels(cluster.Name, int(node.Spec.ShardIndex))),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	}
	if class := node.Spec.Volume.StorageClassName; class != "" {
		claim.Spec.StorageClassName = &class
	}
	ShapeClaimMetadata(&claim.ObjectMeta, metadata, ClaimRecord{})
	return claim
}

// ShapeClaimMetadata sets what the cluster's spec asks for, and the record.
func ShapeClaimMetadata(claim *metav1.ObjectMeta, metadata *v1alpha1.ClaimMetadata, record ClaimRecord) {
	metadata = cmp.Or(metadata, &v1alpha1.ClaimMetadata{})
	own := ClusterLabels(claim.Labels[v1alpha1.LabelInstance])
	applyMetadata(claim, own, metadata.Labels, metadata.Annotations)
	var since string
	if !record.StaleSince.IsZero() {
		since = record.StaleSince.UTC().Format(time.RFC3339)
	}
	maps.Copy(claim.Annotations, map[string]string{
		annotationNodeID: record.NodeID, annotationSlots: record.Slots, annotationStale: since,
		annotationLeftBehind: strconv.FormatBool(record.LeftBehind), annotationReplaced: strconv.FormatBool(record.Replaced),
		annotationExported: record.Exported, annotationSuspect: strconv.FormatBool(record.Suspect),
		annotationHeardEpoch: record.HeardEpoch, annotationServed: strconv.FormatBool(record.Served),
	})
}
