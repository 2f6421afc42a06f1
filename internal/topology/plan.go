// Package topology plans a cluster's shards, slots, failovers and rolls. It does no I/O and keeps no
// state: each plan follows from the desired cluster, one observation and the time.
package topology

import (
	"fmt"
	"slices"
	"time"
)

// Plan is what to do next, and how the cluster stands.
type Plan struct {
	// Actions are independent of each other and may run together.
	Actions []Action
	// Steps says what is under way or waited for, the most important first.
	Steps []string
	// Stalls need a person if they last.
	Stalls []Stall

	// Torn is true if servers seem to have been read on both sides of a handover of slots.
	Torn bool
	// Deposing is true if an owner is about to hear that a member which does not answer has taken over some of its slots.
	Deposing bool
	// Watchful is true if a server that does not answer must be dealt with as soon as it does, though all is as desired.
	Watchful bool
	// Choice must be stored before the Actions.
	Choice Choice
	// Reunited names the revived members that the Actions introduce again.
	Reunited []string
	// HeardEpochs go on the claims of dead importers. See Revive.
	HeardEpochs map[string]uint64

	Roll         Roll
	Availability Availability
	Shards       []ShardReport
	Standings    map[string]Standing
}

// Settled reports whether the cluster is as desired.
func (p Plan) Settled() bool { return len(p.Actions)+len(p.Steps)+len(p.Stalls) == 0 }

// StallReason is the reason of a Stalled condition.
type StallReason string

// The values of StallReason.
const (
	StallPodBlocked       StallReason = "PodCannotStart"
	StallCrashing         StallReason = "ServerKeepsExiting"
	StallUnreachable      StallReason = "ServerUnreachable"
	StallForeignNodes     StallReason = "ForeignNodes"
	StallNoRoom           StallReason = "DataWouldNotFit"
	StallOtherDatabases   StallReason = "KeysOutsideDatabase0"
	StallMigrationFailing StallReason = "MigrationFailing"
	StallNotSyncing       StallReason = "ReplicaNotSyncing"
	StallVolume           StallReason = "VolumeUnavailable"
	StallDiskFull         StallReason = "DiskFull"
	StallHalfMoved        StallReason = "SlotHalfMoved"
	StallLiveChange       StallReason = "LiveChangeRefused"
)

// Stall is a cause and its cure.
type Stall struct {
	Reason  StallReason
	Message string
	// Continued is true if the cause was explained by a pod that has since been replaced, so that an
	// earlier message for the same reason says more.
	Continued bool
}

// decideLive knows nothing of volumes.
func decideLive(desired Desired, members []Member, now time.Time) Plan {
	if desired.Standalone {
		return decideStandalone(desired, members, now)
	}
	p := newPlanning(newSurvey(desired, members, now))
	if p.plan.Torn, p.torn = p.torn, p.torn && !desired.NotTorn; p.torn {
		p.step("slots are changing hands")
	} else {
		p.restorePrimaries()
		p.claimVacantSlots()
		p.retireTheUseless()
		p.forgetTheDeparted()
		p.restoreMembers()
		p.copyFunctions()
		p.join()
		p.evacuate()
		p.moveSlots()
		p.roll()
		p.retireTheSurplus()
		p.dropWorkOnRetired()
		p.explainWaiting()
	}
	p.report()
	return p.plan
}

// planning is one plan in the making. Each step sees what the earlier ones decided.
type planning struct {
	*survey
	plan Plan

	retiring map[*node]bool
	// touched holds the shards in which this plan starts a failover or a migration.
	touched map[*shard]bool
	// electing is true once this plan asks for votes. Two elections at once spoil each other.
	electing bool
	// holdStarts is true while a replica still dials the address of a dead primary.
	holdStarts bool
	// reshaping is true while shards are being added or slots moved, and nothing is in the way.
	reshaping bool
	// leavingBytes and leavingSlots are those of the shards that a scale-in removes.
	leavingBytes, leavingSlots int64
}

func newPlanning(s *survey) *planning {
	return &planning{survey: s, retiring: map[*node]bool{}, touched: map[*shard]bool{}}
}

func (p *planning) do(action Action) { p.plan.Actions = append(p.plan.Actions, action) }

func (p *planning) step(format string, args ...any) {
	p.plan.Steps = append(p.plan.Steps, fmt.Sprintf(format, args...))
}

func (p *planning) stall(reason StallReason, format string, args ...any) {
	if stall := (Stall{Reason: reason, Message: fmt.Sprintf(format, args...)}); !slices.Contains(p.plan.Stalls, stall) {
		p.plan.Stalls = append(p.plan.Stalls, stall)
	}
}
