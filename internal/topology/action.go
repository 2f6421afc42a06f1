package topology

import (
	"fmt"
	"strings"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Action is one command, as data. Members are named by their ValkeyNode. Whoever sends a command to a
// server first checks that it still has the member's ID.
type Action interface {
	fmt.Stringer
	kind() string
}

// Kind names an action in logs and metrics.
func Kind(action Action) string { return action.kind() }

// Guarded reports whether an action may only come from a plan that was made on uncached state.
func Guarded(action Action) bool {
	switch action.(type) {
	case Meet, SetNodeTimeout, Activate, CancelMigrations:
		return false
	default:
		return true
	}
}

// Create makes a ValkeyNode and starts it.
type Create struct {
	Shard int
	Join  v1alpha1.JoinType
	// Like names a member to copy, when the desired revision has yet to show that it can run.
	Like    string
	Attempt int
}

// Start makes the pod of a member that has had none.
type Start struct{ Member string }

// Activate marks a member Active.
type Activate struct{ Member string }

// Retire marks a member Leaving, lets its pre-stop hook go, and deletes its ValkeyNode and its pod.
type Retire struct {
	Member string
	Why    string
	// Hurry cuts the grace period short: the server does not answer, so its hook would wait in vain.
	Hurry bool
	// Shutdown also tells the server to exit: it answers, but no kubelet is there to stop it.
	Shutdown bool
	// Linger only marks it Leaving, so that it outlives its seat.
	Linger bool
}

// Release lets a forgotten member's ValkeyNode go.
type Release struct{ Member string }

// Claim gives a primary slots that nobody holds.
type Claim struct {
	Member string
	Slots  Slots
	// Epoch is set first on a server that has met nobody. If it is 0, the server instead forgets
	// Displaces, takes the slots and bumps its epoch.
	Epoch     uint64
	Displaces []ID
	// Frees are slots that the server credits to a living peer, which has given them up. It unassigns them first.
	Frees Slots
	// Lost is true if the slots had been served. That is recorded before they are claimed.
	Lost bool
}

// Unseal lets a server serve full syncs.
type Unseal struct{ Member string }

// Meet has each of From meet Member.
type Meet struct {
	Member string
	From   []string
}

// Follow makes Member a replica of Primary.
type Follow struct{ Member, Primary string }

// FailoverMode says whose consent a promotion has.
type FailoverMode string

// The values of FailoverMode.
const (
	// FailoverPlain has the primary's consent and loses no write.
	FailoverPlain FailoverMode = "plain"
	// FailoverForce has the votes of a majority of primaries.
	FailoverForce FailoverMode = "force"
	// FailoverTakeover has nobody's.
	FailoverTakeover FailoverMode = "takeover"
)

// Failover promotes Member in place of Primary.
type Failover struct {
	Member, Primary string
	Mode            FailoverMode
	Why             string
	// Frees are slots of Primary that the server still credits to their former owner. It unassigns them
	// first: once promoted, it keeps the keys of an unassigned slot and deletes those of another's.
	Frees Slots
	// SetBack are slots that a lost server had last, so that Member lacks any write which that took.
	SetBack Slots
}

// Unassign has a server drop its belief in who holds some slots, so that it accepts their owner's next claim.
type Unassign struct {
	Member string
	Slots  Slots
}

// Forget has each of On forget a server.
type Forget struct {
	ID ID
	On []string
}

// Migrate starts to move slots, with their keys, between two primaries.
type Migrate struct {
	Source, Target string
	Slots          Slots
	// EvictTo, unless 0, is the memory that Target first evicts down to. An import evicts nothing by itself.
	EvictTo int64
}

// CopyFunctions gives Target the FUNCTION libraries of Source.
type CopyFunctions struct{ Source, Target string }

// CancelMigrations ends the jobs that Source exports.
type CancelMigrations struct{ Source string }

// SetNodeTimeout sets a server's cluster-node-timeout.
type SetNodeTimeout struct {
	Member  string
	Timeout time.Duration
}

// Replicate makes a standalone's Member a replica of Primary.
type Replicate struct{ Member, Primary string }

// StepDown marks a standalone's primary Leaving, and shuts its clients out once Heir has all their writes.
type StepDown struct{ Member, Heir, Why string }

// Reopen takes back a StepDown that was left with the primary's port closed.
type Reopen struct{ Member string }

// Promote makes Member a standalone's primary, and leads the Service to it.
type Promote struct {
	Member string
	// Displaces are taken out of the Service first.
	Displaces []string
	// Former is empty unless this is a failover. With Retires it is marked Leaving afterwards.
	Former  string
	Retires bool
	Mode    FailoverMode
	Why     string
	// Lost is true if Member is empty, in place of a primary that had served.
	Lost bool
}

// Relabel sets the role on a standalone's pod, or removes it.
type Relabel struct {
	Member string
	Role   v1alpha1.NodeRole
}

// Rehouse makes a ValkeyNode for a claim that has none.
type Rehouse struct {
	Claim string
	Shard int
}

// Unhouse removes a held member's pod and its ValkeyNode, and leaves its claim.
type Unhouse struct{ Member string }

// Revive replaces a dead or held member's pod with one on the same volume, whose server is held.
type Revive struct {
	Member string
	// HeardEpoch, unless nil, replaces the one in its files: it may have taken over slots that their source has served since.
	HeardEpoch *uint64
}

// Outrank has such a source take a new epoch.
type Outrank struct{ Member string }

// Free lets a held member serve from its volume.
type Free struct {
	Member string
	// SetBack are the slots that may lose writes by it, and Why is the cause. They are recorded first.
	SetBack Slots
	Why     string
}

// Discard deletes a claim on which a server has found nothing, or whose successors are in sync.
type Discard struct{ Claim string }

// FailoverOf returns the change of primary that an action is, in either mode.
func FailoverOf(action Action) (Failover, bool) {
	if promote, ok := action.(Promote); ok {
		return Failover{Member: promote.Member, Primary: promote.Former, Mode: promote.Mode, Why: promote.Why}, promote.Former != ""
	}
	failover, ok := action.(Failover)
	return failover, ok
}

func (Rehouse) kind() string          { return "rehouse" }
func (Unhouse) kind() string          { return "unhouse" }
func (Reopen) kind() string           { return "reopen" }
func (Revive) kind() string           { return "revive" }
func (Outrank) kind() string          { return "outrank" }
func (Free) kind() string             { return "free" }
func (Discard) kind() string          { return "discard" }
func (Replicate) kind() string        { return "follow" }
func (StepDown) kind() string         { return "step-down" }
func (Promote) kind() string          { return "promote" }
func (Relabel) kind() string          { return "relabel" }
func (Create) kind() string           { return "create" }
func (Start) kind() string            { return "start" }
func (Activate) kind() string         { return "activate" }
func (Retire) kind() string           { return "retire" }
func (Release) kind() string          { return "release" }
func (Claim) kind() string            { return "claim" }
func (Unseal) kind() string           { return "unseal" }
func (Meet) kind() string             { return "meet" }
func (Follow) kind() string           { return "follow" }
func (Failover) kind() string         { return "failover" }
func (Unassign) kind() string         { return "unassign" }
func (Forget) kind() string           { return "forget" }
func (CopyFunctions) kind() string    { return "copy-functions" }
func (Migrate) kind() string          { return "migrate" }
func (CancelMigrations) kind() string { return "cancel-migrations" }
func (SetNodeTimeout) kind() string   { return "set-node-timeout" }

func (a Create) String() string {
	text := fmt.Sprintf("create a node in shard %d", a.Shard)
	if a.Join != "" {
		text += fmt.Sprintf(" (join-type %s)", a.Join)
	}
	if a.Like != "" {
		text += " like " + a.Like
	}
	if a.Attempt > 0 {
		text += fmt.Sprintf(", retry %d", a.Attempt)
	}
	return text
}

func (a Start) String() string    { return "start the pod of " + a.Member }
func (a Activate) String() string { return "activate " + a.Member }
func (a Unseal) String() string   { return "let " + a.Member + " serve full syncs" }
func (a Release) String() string  { return "release " + a.Member }
func (a Follow) String() string   { return fmt.Sprintf("make %s a replica of %s", a.Member, a.Primary) }

func (a Retire) String() string {
	if a.Hurry {
		return fmt.Sprintf("retire %s at once: %s", a.Member, a.Why)
	}
	return fmt.Sprintf("retire %s: %s", a.Member, a.Why)
}

func (a Claim) String() string {
	if a.Lost {
		return fmt.Sprintf("give the lost slots %s to %s", a.Slots, a.Member)
	}
	return fmt.Sprintf("give slots %s to %s", a.Slots, a.Member)
}

func (a Meet) String() string {
	return fmt.Sprintf("introduce %s to %s", a.Member, strings.Join(a.From, ", "))
}

func (a Failover) String() string {
	return fmt.Sprintf("promote %s in place of %s (%s failover): %s", a.Member, a.Primary, a.Mode, a.Why)
}

func (a Unassign) String() string { return fmt.Sprintf("unassign slots %s on %s", a.Slots, a.Member) }

func (a Forget) String() string {
	return fmt.Sprintf("forget %s on %s", a.ID, strings.Join(a.On, ", "))
}

func (a CopyFunctions) String() string {
	return fmt.Sprintf("copy the functions of %s to %s", a.Source, a.Target)
}

func (a Migrate) String() string {
	if a.EvictTo > 0 {
		return fmt.Sprintf("evict keys on %s, and move slots %s to it from %s", a.Target, a.Slots, a.Source)
	}
	return fmt.Sprintf("move slots %s from %s to %s", a.Slots, a.Source, a.Target)
}

func (a CancelMigrations) String() string { return "cancel the slot migrations of " + a.Source }

func (a SetNodeTimeout) String() string {
	return fmt.Sprintf("set the node timeout of %s to %s", a.Member, a.Timeout)
}

func (a Replicate) String() string { return Follow(a).String() }

func (a StepDown) String() string {
	return fmt.Sprintf("have %s step down once %s has caught up: %s", a.Member, a.Heir, a.Why)
}

func (a Promote) String() string {
	if failover, ok := FailoverOf(a); ok {
		return failover.String()
	}
	if a.Lost {
		return fmt.Sprintf("make the empty %s the primary", a.Member)
	}
	return fmt.Sprintf("make %s the primary", a.Member)
}

func (a Relabel) String() string { return fmt.Sprintf("label %s with the role %q", a.Member, a.Role) }

func (a Rehouse) String() string { return "make a node for the claim " + a.Claim }
func (a Unhouse) String() string { return "make the node of the claim " + a.Member + " anew" }
func (a Reopen) String() string  { return "open the port of " + a.Member + " again" }
func (a Revive) String() string  { return "start a server on the volume of " + a.Member }
func (a Outrank) String() string { return "give " + a.Member + " a new epoch" }
func (a Free) String() string    { return "serve from the volume of " + a.Member }
func (a Discard) String() string { return "delete the claim " + a.Claim }
