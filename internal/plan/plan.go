// Package plan decides all that a pass does. It does no I/O: a plan follows from a snapshot alone.
package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/intent"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/rollout"
	"github.com/valkeyoperator/valkey-operator/internal/seats"
	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// Plan is what to do, in the order of its fields, and how the cluster stands.
type Plan struct {
	// Adopt puts the finalizer on the cluster.
	Adopt bool
	// Dismissals end members without any handover. Releases follow only if all of those succeed.
	Dismissals []Dismissal
	Releases   []Write
	// Foundations are the objects that pods mount or are found by.
	Foundations []Write
	Identities  []Identity
	// Seats.Changes come before a server is introduced to any other.
	Seats seats.Plan
	// Status is the cluster's, with what Actions rest on. It is stored before them, so that a successor to
	// this process goes on with the same intent.
	Status v1alpha1.ValkeyClusterStatus
	// Successions are the Standings that tell of a failover among the Actions. One that fails holds none of them up.
	Successions []Standing
	Actions     []topology.Action
	Standings   []Standing
	Samples     []Sample
	Recalls     []seats.Recall
	Upkeep      []Write
	Updates     []live.Update
	Data        Data

	// Revision is that of new pods, and AuthSecret the one that they mount.
	Revision, AuthSecret string
	// Intent.Accepted is what the pass works toward, in place of the cluster's spec.
	Intent    intent.Intent
	Paused    bool
	Topology  topology.Plan
	Live      Live
	TLS       TLS
	Passwords Passwords
	// Lost are the slots that Actions give up on, as far as that is news. Setbacks are other losses.
	Lost     topology.Slots
	Setbacks []Setback
	Room     Room
	Passage  rollout.Passage
	Scaling  Scaling
	// HandOver and Users tell of a request that has been served, and of a change in the ACL file.
	HandOver, Users string
	// Lingering is true while a cluster that is ending waits for something.
	Lingering bool
	// Obstacles hold up nothing that can do without what they are about.
	Obstacles []error
	Memory    snapshot.Memory

	// guarded is true if Foundations give the cluster new passwords or change where a seat leads, or if a Job starts or ends.
	guarded bool
}

// Guarded reports whether the plan may only be carried out if it was made from a fresh snapshot.
func (p *Plan) Guarded() bool {
	return p.guarded || len(p.Setbacks) > 0 || slices.ContainsFunc(p.Actions, topology.Guarded)
}

// Outcome is what came of a plan.
type Outcome struct {
	// Cluster is as the API server has it after the pass's own writes.
	Cluster *v1alpha1.ValkeyCluster
	// Unrecorded is true if the status could not be saved before the actions.
	Unrecorded bool
	// Aborted says why the rest of the plan was not tried.
	Aborted error
	// Done holds the actions that succeeded, and Wrote is true if a foundation or a live change did.
	Done  []Done
	Wrote bool
	// WroteFoundations is true if none of those failed.
	WroteFoundations bool
	// Updated holds each server of an Update as it is afterwards.
	Updated []live.Server
	// Backups holds the records that were stored, and JobRefusal says why a Job was not made.
	Backups    []BackupRecord
	JobRefusal string
	Failures   []error
}

// Done is an action, with the node that it was about if there is one.
type Done struct {
	Action topology.Action
	Node   *v1alpha1.ValkeyNode
}

// Planner plans for one cluster, one pass at a time. What it keeps saves work and changes no plan.
type Planner struct {
	ClusterDomain     string
	DefaultZoneSpread v1alpha1.ZoneSpread
	// JobImage is the operator's own.
	JobImage string

	intents  memo[intentInput, intent.Intent]
	goals    memo[goalInput, goal]
	verdicts memo[version, verdict]
}

// version names one state of an object.
type version struct {
	uid             types.UID
	resourceVersion string
}

// planning is one plan in the making.
type planning struct {
	*Planner
	// ownCAs are those in the TLS Secret, if that is usable.
	ownCAs certs.Bundle
	// job names the one that the cluster should have, if any.
	job string
	Plan
	goal
	seen *snapshot.Snapshot
}

// Plan composes the small planners.
func (planner *Planner) Plan(seen *snapshot.Snapshot) *Plan {
	p := &planning{Planner: planner, seen: seen, Plan: Plan{Memory: seen.Memory}}
	p.dismiss(seen.Remnants)
	if seen.Ending() {
		p.tearDown()
		p.takeBackups()
		return &p.Plan
	}
	p.Adopt = !slices.Contains(seen.Cluster.Finalizers, v1alpha1.FinalizerCluster)
	if p.decide(); p.Intent.Accepted != nil {
		reachable, mountable := p.layFoundations()
		// Without its status and some of its members, a cluster would be formed a second time.
		if incomplete := p.adoptOrphans() && !Formed(&p.Status); reachable && !incomplete {
			p.steer(mountable)
			p.scale()
			p.recordHandOver()
			p.keepRecords()
			p.keepPodMetadata()
			p.keepClaims()
			p.keepBudgets()
			p.updateLive()
			p.rotatePasswords()
			if p.standalone() {
				p.keepReadService()
			}
		}
	}
	p.moveData()
	// A pause holds back every change but the end of a handover that has begun. What is seen is still put on record.
	if p.Paused = seen.Cluster.Spec.Paused; p.Paused {
		p.Foundations, p.Upkeep, p.Updates, p.Users, p.guarded = nil, nil, nil, "", false
		p.Actions = slices.DeleteFunc(p.Actions, func(action topology.Action) bool { return !p.endsAHandover(action) })
		p.Seats.Changes, p.Recalls, p.Data.Start, p.Data.Pauses, p.Data.Disconnects = nil, nil, nil, nil, nil
	}
	p.recordLoss()
	return &p.Plan
}

func (p *planning) obstruct(err error) {
	if err != nil {
		p.Obstacles = append(p.Obstacles, err)
	}
}
