package observe

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// readClaims joins the members with their claims. One that the cache lacks must not pass for lost, so a fresh snapshot
// reads past that, wherever there can be any.
func (o *Observer) readClaims(ctx context.Context, s *snapshot.Snapshot) error {
	if s.Claims, s.Spares = nil, nil; s.Ending() {
		return nil
	}
	reader := o.Cache
	if s.Fresh && (len(s.Members) == 0 || slices.ContainsFunc(s.Members, func(m *snapshot.Member) bool { return m.Node.Spec.Volume != nil })) {
		reader = o.API
	}
	var listed corev1.PersistentVolumeClaimList
	if err := o.listLabelled(ctx, reader, &listed); err != nil {
		return err
	}
	usable := func(claim *corev1.PersistentVolumeClaim) bool {
		return claim != nil && claim.DeletionTimestamp == nil && (metav1.GetControllerOfNoCopy(claim) == nil || metav1.IsControlledBy(claim, s.Cluster))
	}
	claims := byName(listed.Items)
	for _, member := range s.Members {
		claim := claims[member.Name]
		if delete(claims, member.Name); member.Node.Spec.Volume == nil {
			continue
		}
		if claim == nil && s.Fresh {
			found := read[corev1.PersistentVolumeClaim](ctx, o.API, o.named(member.Name))
			if claim = found.Object; found.Err != nil {
				return found.Err
			}
		}
		if member.Volume.Held = int(member.Node.Status.Held); member.Object != nil {
			member.Volume.TriedAt, member.Volume.MetAt = member.Object.CreationTimestamp.Time, s.Memory.Reunited[member.Object.UID]
			member.Volume.Revived = member.Object.Annotations[resources.AnnotationRevived] != ""
		}
		if ended := member.Node.Status.EndedAt; ended != nil {
			member.Volume.EndedAt = ended.Time
		} else if member.Volume.Held == 0 && member.Pod.Phase == topology.PodExited {
			member.Volume.EndedAt = member.Pod.Since
		}
		if usable(claim) {
			s.Claims, member.Volume.Exists = append(s.Claims, claim), true
			// The claim's own record is for a node that has been made again.
			status, record := &member.Node.Status, resources.RecordOn(claim)
			member.Volume.Suspect = status.FailedToLoad || strings.Contains(member.Pod.Problem, engine.LoadFailure) || status.NodeID == "" && record.Suspect
			takeHistory(&member.Volume, record)
			// Its node has been made again, and has no status yet.
			if member.ID == "" && member.Lifecycle != v1alpha1.LifecycleJoining {
				if takeRecord(&member.Member, claim); member.ID != "" && member.Pod.Phase == topology.PodUnmade {
					member.Pod.Phase = topology.PodGone
				}
			}
		}
	}
	for i := range listed.Items {
		claim := &listed.Items[i]
		shard, err := strconv.ParseUint(claim.Labels[v1alpha1.LabelShardIndex], 10, 31)
		if claims[claim.Name] == nil || !usable(claim) || err != nil {
			continue
		}
		spare := topology.Member{
			Name: claim.Name, Shard: int(shard), Lifecycle: v1alpha1.LifecycleJoining,
			Pod: topology.Pod{Phase: topology.PodExited}, Volume: topology.Volume{Exists: true, Spare: true},
		}
		takeRecord(&spare, claim)
		s.Claims, s.Spares = append(s.Claims, claim), append(s.Spares, spare)
	}
	return nil
}

func takeRecord(member *topology.Member, claim *corev1.PersistentVolumeClaim) {
	record := resources.RecordOn(claim)
	member.ID, member.Stale = topology.ID(record.NodeID), !record.StaleSince.IsZero()
	takeHistory(&member.Volume, record)
	member.LastSlots, _ = topology.ParseSlots(record.Slots) // a record that was tampered with is as good as none
}

func takeHistory(volume *topology.Volume, record resources.ClaimRecord) {
	volume.LeftBehind, volume.Replaced, volume.Served = record.LeftBehind, record.Replaced, record.Served
	volume.Exported, _ = topology.ParseSlots(record.Exported) // a record that was tampered with is as good as none
	if epoch, err := strconv.ParseUint(record.HeardEpoch, 10, 63); err == nil {
		volume.HeardEpoch = &epoch
	}
}
