package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// leftBehindAfter is how long a shard must have served without a volume for its count of keys to mean nothing.
const leftBehindAfter = 5 * time.Minute

// Rehouse is the topology's, with the node to make.
type Rehouse struct {
	topology.Rehouse
	Node *v1alpha1.ValkeyNode
}

func (p *planning) houseClaim(rehouse topology.Rehouse) Rehouse {
	claim := p.seen.Claim(rehouse.Claim)
	node := resources.Node(p.seen.Cluster, claim.Name, p.blueprint(topology.Create{Shard: rehouse.Shard}))
	if node.Spec.Lifecycle = v1alpha1.LifecycleActive; node.Spec.Volume == nil || !fits(claim, node.Spec.Volume) {
		node.Spec.Volume = &v1alpha1.Volume{Size: claim.Spec.Resources.Requests.Storage().String(), StorageClassName: ptr.Deref(claim.Spec.StorageClassName, "")}
	}
	return Rehouse{rehouse, node}
}

func fits(claim *corev1.PersistentVolumeClaim, volume *v1alpha1.Volume) bool {
	size, _ := menu.ParseQuantity(volume.Size)
	return size.Equal(*claim.Spec.Resources.Requests.Storage()) && (volume.StorageClassName == "" || volume.StorageClassName == ptr.Deref(claim.Spec.StorageClassName, ""))
}

// noteReunions remembers, by pod, when each revived server was introduced again.
func (p *planning) noteReunions() {
	p.Memory.Reunited = nil
	for _, member := range p.seen.Members {
		at := member.Volume.MetAt
		if slices.Contains(p.Topology.Reunited, member.Name) && !p.seen.Cluster.Spec.Paused {
			at = p.seen.Now
		}
		if !at.IsZero() {
			if p.Memory.Reunited == nil {
				p.Memory.Reunited = map[types.UID]time.Time{}
			}
			p.Memory.Reunited[member.Object.UID] = at
		}
	}
}

// keepClaims keeps the records on the claims, and deletes those whose successors are in sync.
func (p *planning) keepClaims() {
	servesEarly := !Formed(&p.Status) && slices.ContainsFunc(p.Topology.Shards, func(shard topology.ShardReport) bool { return p.Topology.Standings[shard.Primary].Ready })
	for _, claim := range p.seen.Claims {
		member, record := p.seen.Member(claim.Name), resources.RecordOn(claim)
		if p.takeBack(claim) {
			continue
		}
		if member == nil && (record.NodeID == "" || p.outlived(p.spare(claim.Name))) {
			p.Upkeep, p.guarded = append(p.Upkeep, Write{Verb: VerbDelete, Object: claim}), true
			continue
		}
		stored := record
		if member == nil {
			record = p.spareRecord(p.spare(claim.Name), record)
		} else if stands, known := p.Topology.Standings[claim.Name]; known && !stands.Dormant && member.ID != "" {
			record = p.memberRecord(member, stands, record)
		} else if member.Volume.Held > 0 && member.ID != "" {
			record.NodeID, record.Slots = string(member.ID), member.LastSlots.String()
		}
		record.LeftBehind = !record.StaleSince.IsZero() &&
			(record.LeftBehind || p.Topology.Availability == topology.Available && p.seen.Now.Sub(record.StaleSince) > leftBehindAfter)
		if record.Replaced {
			record.Exported = p.exported(claim, stored)
		}
		record.Served = stored.Served || servesEarly
		record.HeardEpoch = p.heardEpoch(claim.Name, member, stored)
		record.Suspect = record.Suspect || member != nil && member.Volume.Suspect
		mayBeFull := p.Topology.Standings[claim.Name].Dormant || member != nil && member.Info != nil && member.Info.WriteFails
		if mayBeFull = mayBeFull && p.stallsOnFullDisk(); mayBeFull || record != stored || !p.inShape[versionOf(claim)] {
			p.shapeClaim(claim, record, mayBeFull)
		}
	}
}

// heardEpoch stays on a claim until a server has started with it.
func (p *planning) heardEpoch(claim string, member *snapshot.Member, stored resources.ClaimRecord) string {
	if epoch, overruled := p.Topology.HeardEpochs[claim]; overruled {
		return strconv.FormatUint(epoch, 10)
	}
	if member != nil && member.Info != nil {
		return ""
	}
	return stored.HeardEpoch
}

// exported adds to a claim's record the slots that the plan moves away from its shard.
func (p *planning) exported(claim *corev1.PersistentVolumeClaim, stored resources.ClaimRecord) string {
	slots, _ := topology.ParseSlots(stored.Exported) // a record that was tampered with is as good as none
	for _, action := range p.Topology.Actions {
		if migrate, ok := action.(topology.Migrate); ok && strconv.Itoa(p.seen.Member(migrate.Source).Shard) == claim.Labels[v1alpha1.LabelShardIndex] {
			slots = slots.Union(migrate.Slots)
		}
	}
	return slots.String()
}

func (p *planning) shapeClaim(claim *corev1.PersistentVolumeClaim, record resources.ClaimRecord, mayBeFull bool) {
	wanted := claim.DeepCopy()
	resources.ShapeClaimMetadata(&wanted.ObjectMeta, p.Intent.Accepted.Spec.VolumeClaims, record)
	if mayBeFull && p.grow(wanted) || !maps.Equal(claim.Labels, wanted.Labels) || !maps.Equal(claim.Annotations, wanted.Annotations) {
		p.Upkeep = append(p.Upkeep, Write{Verb: VerbUpdate, Object: wanted, Before: claim})
	} else if p.inShape != nil {
		p.inShape[versionOf(claim)] = true
	}
}

func (p *planning) stallsOnFullDisk() bool {
	return slices.ContainsFunc(p.Topology.Stalls, func(stall topology.Stall) bool { return stall.Reason == topology.StallDiskFull })
}

func (p *planning) memberRecord(member *snapshot.Member, stands topology.Standing, last resources.ClaimRecord) resources.ClaimRecord {
	record := resources.ClaimRecord{NodeID: string(member.ID), Slots: stands.Slots.String(), LeftBehind: last.LeftBehind}
	// One that has died along with its primary is as good as that.
	retired, served := member.Leaving() && stands.Slots.Empty(), p.primaryOf(member.Shard).Ready
	if stands.Stale || retired && (served || !last.StaleSince.IsZero()) {
		record.StaleSince = cmp.Or(last.StaleSince, p.seen.Now)
	}
	// While it runs, Valkey may still elect it.
	record.Replaced = retired && stands.Sync == v1alpha1.SyncStopped && (served || last.Replaced)
	return record
}

// recordedOnClaim reports whether a member's claim could stand in for its ValkeyNode. One that names no server is deleted.
func (p *planning) recordedOnClaim(member *snapshot.Member) bool {
	record := resources.RecordOn(p.seen.Claim(member.Name))
	return record.NodeID == string(member.ID) && record.Slots == member.LastSlots.String()
}

func (p *planning) spare(name string) topology.Member {
	return p.seen.Spares[slices.IndexFunc(p.seen.Spares, func(spare topology.Member) bool { return spare.Name == name })]
}

// spareRecord keeps a claim that has lost its ValkeyNode from passing for the last primary's, once another serves its slots.
func (p *planning) spareRecord(spare topology.Member, record resources.ClaimRecord) resources.ClaimRecord {
	if primary := p.primaryOf(spare.Shard); primary.Ready && !primary.Slots.Empty() {
		left := spare.LastSlots
		for _, shard := range p.Topology.Shards {
			if owner := p.Topology.Standings[shard.Primary]; owner.Ready {
				left = left.Minus(owner.Slots)
			}
		}
		if record.Slots = left.String(); left.Empty() {
			record.StaleSince, record.Replaced = cmp.Or(record.StaleSince, p.seen.Now), true
		}
	}
	return record
}

func (p *planning) reportOn(shard int) (report topology.ShardReport, exists bool) {
	if i := slices.IndexFunc(p.Topology.Shards, func(report topology.ShardReport) bool { return report.Index == shard }); i >= 0 {
		return p.Topology.Shards[i], true
	}
	return report, false
}

func (p *planning) primaryOf(shard int) topology.Standing {
	report, _ := p.reportOn(shard)
	return p.Topology.Standings[report.Primary]
}

// grow enlarges a claim in place. No roll can start from a server whose disk is full: it exits, or turns its replicas away.
func (p *planning) grow(claim *corev1.PersistentVolumeClaim) bool {
	volume := p.Intent.Accepted.Config.Volume
	if volume == nil {
		return false
	}
	size, _ := menu.ParseQuantity(volume.Size)
	if size.Cmp(*claim.Spec.Resources.Requests.Storage()) <= 0 {
		return false
	}
	claim.Spec.Resources.Requests[corev1.ResourceStorage] = size
	return true
}

// outlived reports whether every slot is served, and the shard of a spare claim has all its copies in sync or is gone.
func (p *planning) outlived(spare topology.Member) bool {
	shard, exists := p.reportOn(spare.Shard)
	if served := p.Topology.Availability == topology.Available && !p.Topology.Torn && !p.Topology.Deposing; !served || !exists {
		return served
	}
	ready := 0
	for _, member := range append([]string{shard.Primary}, shard.Replicas...) {
		if p.Topology.Standings[member].Ready {
			ready++
		}
	}
	return ready > int(p.shape().ReplicasPerShard)
}
