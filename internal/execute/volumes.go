package execute

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

func (r *run) createClaim(ctx context.Context, node *v1alpha1.ValkeyNode) error {
	// A revival is for the claim that is there.
	if node.Spec.Volume == nil || node.Status.Held > 0 {
		return nil
	}
	claim := resources.Claim(r.seen.Cluster, node, r.plan.Intent.Accepted.Spec.VolumeClaims)
	err := r.Client.Create(ctx, claim)
	if apierrors.IsAlreadyExists(err) {
		existing := &corev1.PersistentVolumeClaim{}
		if readErr := r.API.Get(ctx, client.ObjectKeyFromObject(claim), existing); readErr != nil || metav1.IsControlledBy(existing, r.seen.Cluster) {
			return readErr
		}
	}
	return err
}

// revive takes one step toward a new pod on a member's volume. The old one has its name, so that goes first.
func (r *run) revive(ctx context.Context, revive topology.Revive) error {
	member := r.seen.Member(revive.Member)
	// Only that pod has the words, and the time of its end.
	if err := r.record(ctx, r.node(member.Name), func(status *v1alpha1.ValkeyNodeStatus) {
		if status.FailedToLoad = member.Volume.Suspect; revive.HeardEpoch != nil {
			status.HeardEpoch = new(int64(*revive.HeardEpoch))
		}
		if ended := member.Volume.EndedAt; !ended.IsZero() {
			status.EndedAt = &metav1.Time{Time: ended}
		}
	}); err != nil {
		return err
	}
	if member.Object != nil {
		grace := int64(0)
		if member.SteppedDown && member.Pod.Phase == topology.PodRunning {
			grace = snapshot.HurriedGraceSeconds
		}
		return r.deleteExactly(ctx, member.Object, client.GracePeriodSeconds(grace))
	}
	if err := r.record(ctx, r.node(member.Name), func(status *v1alpha1.ValkeyNodeStatus) {
		// A pod that was never made says nothing of the files.
		if status.Held == 0 || status.PodUID != "" {
			status.Held++
		}
		status.NodeID, status.Slots, status.Stale = string(member.ID), member.LastSlots.String(), member.Stale
		status.PodUID, status.SteppedDown, status.Restarts, status.Live = "", false, 0, v1alpha1.LiveStatus{}
	}); err != nil {
		return err
	}
	err := r.startNode(ctx, r.node(member.Name))
	if errors.Is(err, errPodRefused) {
		return nil // the record speaks for it
	}
	return err
}

// free only changes the record. The server is let go with its seal.
func (r *run) free(ctx context.Context, free topology.Free) error {
	if r.outcome.Unrecorded && !free.SetBack.Empty() {
		return errUnrecorded
	}
	return r.record(ctx, r.node(free.Member), func(status *v1alpha1.ValkeyNodeStatus) {
		status.Held, status.FailedToLoad, status.HeardEpoch, status.EndedAt, status.Stale = 0, false, nil, nil, false
	})
}
