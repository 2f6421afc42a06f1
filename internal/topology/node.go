package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

const (
	// failedAfter is how long a member may leave its primary's pings unanswered before it is replaced.
	failedAfter = 20 * time.Second
	// muteAfter is how long a new server may run without ever answering before it is replaced.
	muteAfter = time.Minute
	// seatPatience is how long a new server waits for its seat before it joins without. Repair must go on.
	seatPatience = 6 * time.Second
	// maxBackoff caps the wait before a server that exited while joining is tried again.
	maxBackoff = time.Minute
)

// node is a member with what the survey concludes about it.
type node struct {
	*Member
	shard *shard
	// self is the server's line in its own view.
	self Peer
	// slots are those that it owns once rival claims are settled.
	slots Slots
	// dropped are vacant slots that it has unassigned itself, while it kept their keys.
	dropped Slots
	// reverted are those of its slots that count as its only because their last owner has left no copy.
	reverted Slots
	// followers are the answering servers that call it their primary.
	followers []*node
	// ghost marks an ID that servers list, that no ValkeyNode has and that nobody hears from.
	ghost bool
}

func (n *node) answers() bool { return n != nil && n.Server != nil }
func (n *node) joining() bool { return n.Lifecycle == v1alpha1.LifecycleJoining }
func (n *node) active() bool  { return n.Lifecycle == v1alpha1.LifecycleActive }
func (n *node) leaving() bool { return n.Lifecycle == v1alpha1.LifecycleLeaving }

func (n *node) isPrimary() bool { return n.answers() && n.self.Follows == "" }

// alone reports whether the server has met nobody.
func (n *node) alone() bool {
	return n.answers() && len(n.Server.View.Peers) == 1 && len(n.Server.View.Handshakes) == 0
}

// dead reports whether the process has ended for good. A pod can be removed by force while its server
// runs on, so short of the kubelet's word, a replica that still hears its primary disproves it.
func (n *node) dead() bool {
	switch {
	case n.answers():
		return false
	case n.Pod.Phase == PodExited || n.SteppedDown:
		return true
	case n.Pod.Phase == PodGone || n.Pod.HostState == HostFenced:
		return !slices.ContainsFunc(n.followers, (*node).hearsItsPrimary)
	default:
		return false
	}
}

// stopped includes a held server that has yet to answer, since that takes no writes and is off the bus.
func (n *node) stopped() bool { return n.dead() || n.held() && !n.answers() }

// hearsItsPrimary asks the cluster bus too, since a link that is cut off shows as up for a minute.
func (n *node) hearsItsPrimary() bool { return n.Server.LinkUp && n.Server.View.Trusts(n.self.Follows) }

// silent reports whether a server that has answered before does not now, and may yet be running.
func (n *node) silent() bool { return n.ID != "" && !n.answers() && !n.dead() }

// unseen reports whether only the operator has lost touch with the member, while its primary has not.
func (n *node) unseen() bool {
	return n.silent() && n.shard.serving() && n.shard.leader.Server.View.Trusts(n.ID)
}

// evicted reports whether the member is on its way out, whoever decided that.
func (n *node) evicted() bool {
	return n.leaving() || n.Deleted || n.Pod.Terminating || n.Pod.Phase == PodGone || n.Pod.HostState == HostFenced
}

// shunned reports whether the member should not be the primary, though it may stay.
func (n *node) shunned() bool { return n.Pod.Cordoned || n.Abdicates }

func (n *node) whyShunned() string {
	if n.Pod.Cordoned {
		return "its Kubernetes node is cordoned"
	}
	return "a handover was asked for"
}

func (n *node) whyOutdated() string { return "a change of " + cmp.Or(n.Changed, "its config") }

// blocked reports whether the pod cannot start, or has exited while joining.
func (n *node) blocked() bool {
	return n.joining() && !n.answers() && (n.Pod.Problem != "" || n.Attempt > 1)
}

// mayBeNeededSoon reports whether a replica's primary is on its way out, or paused as for a failover.
func (n *node) mayBeNeededSoon() bool {
	leader := n.shard.leader
	return n.shard.serving() && n.self.Follows == leader.ID && (leader.Server.Paused || leader.evicted())
}

// asReadyAs reports whether the server would take the clients that leader takes. A new one refuses them
// until it has heard of every slot, and for up to 2 s more if it is promoted before that.
func (n *node) asReadyAs(leader *node) bool { return n.Server.StateOK || !leader.Server.StateOK }

// migrating reports whether the server has a slot migration that is not final.
func (n *node) migrating() bool {
	return n.isPrimary() && slices.ContainsFunc(n.Server.Jobs, func(job Job) bool { return job.State == JobRunning })
}

// awaitsSeat reports whether a new server is kept from the others, who would send clients to its pod's address.
func (n *node) awaitsSeat(now time.Time) bool {
	return n.Seat.Missing && !n.Seat.InDoubt && n.alone() && now.Sub(n.Pod.Since) < seatPatience
}

// backingOff reports whether a server exited while joining and keeps its place for now. Its pod
// meanwhile holds the words that explain it.
func (n *node) backingOff(now time.Time) bool {
	if !n.joining() || n.Pod.Phase != PodExited || n.Attempt == 0 || n.evicted() {
		return false
	}
	return now.Sub(n.Pod.Since) < min(time.Second<<min(n.Attempt, 10), maxBackoff)
}

func filter(nodes []*node, keep func(*node) bool) []*node {
	kept := make([]*node, 0, min(len(nodes), 8))
	for _, n := range nodes {
		if keep(n) {
			kept = append(kept, n)
		}
	}
	return kept
}

func count(nodes []*node, match func(*node) bool) (total int) {
	for _, n := range nodes {
		if match(n) {
			total++
		}
	}
	return total
}

// before orders true ahead of false.
func before(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
