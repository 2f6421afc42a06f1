package topology

import (
	"net/netip"
	"strings"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// ID is a Valkey node ID. Members are known by it and never by address, since addresses are reused.
type ID string

// Desired is the cluster that the planner works toward.
type Desired struct {
	Shards   int
	Replicas int
	// Revision is the digest that a member has unless it is due for replacement.
	Revision string
	// Width is how many shards are rolled at once, if more than one. While ShardsWait, no further one is begun.
	Width      int
	ShardsWait bool
	// SpreadOver lists the zones that can take a pod now, if spreading is required.
	SpreadOver []string
	// Formed is true once the cluster has served, so that slots without a copy are lost data.
	Formed bool
	// NotTorn is true once plans have been Torn for longer than any handover lasts.
	NotTorn bool

	Standalone bool
	// Choice is zero but in a standalone that has had a primary.
	Choice Choice
}

// Member is a ValkeyNode with its pod and what its server said.
type Member struct {
	Name      string
	Shard     int
	Lifecycle v1alpha1.Lifecycle
	Join      v1alpha1.JoinType
	Revision  string
	// Changed names what a member of another revision lacks, if that is known.
	Changed string
	// Abdicates is true if someone has asked for the primary role to be moved away from it.
	Abdicates bool
	// Succeeding is true while a plain failover to it may still end. No server shows one that has yet to reach the primary.
	Succeeding bool
	// Attempt counts the members before this one that died in a row while joining.
	Attempt int
	// MemoryLimit is the container's, in bytes, and 0 if it has none.
	MemoryLimit int64
	// Deleted is true once the ValkeyNode has a deletion timestamp.
	Deleted bool
	// ID is empty until the server has answered once. It is recorded before any command is sent.
	ID ID
	// LastSlots are the slots on record, for when no server is left to ask.
	LastSlots Slots
	Pod       Pod
	// Server is nil if it did not answer.
	Server *Server
	// SilentFor is how long this process has seen a started server not answer, dead or alive.
	SilentFor time.Duration
	Silence   Silence
	// Standstill is zero unless it is a replica that lacks the writes of a primary which answers.
	Standstill Standstill
	// Stale is on record from when it was seen to miss its primary's writes until it is seen to receive them.
	Stale bool
	// Misshapen is true if it would be made differently now, in a way that the revision leaves out.
	Misshapen bool
	Seat      Seat
	Volume    Volume
	// SteppedDown is on record once a standalone's primary has closed every connection.
	SteppedDown bool
	// Label is the role on a standalone's pod, by which the Services select it.
	Label v1alpha1.NodeRole
}

// Seat is how a member stands with the address that outlives its pod. It is zero where clients dial pods.
type Seat struct {
	// Missing is true until it announces one that is known to reach it.
	Missing bool
	// InDoubt is true if it announces one that is not, or is about to. A new member gives that up if it lasts.
	InDoubt bool
	// Dialled is true while new connections may come to it that way.
	Dialled bool
}

// PodPhase is the life of a member's one pod, judged by its Valkey container.
type PodPhase int

// The values of PodPhase, in order.
const (
	PodUnmade PodPhase = iota
	PodPending
	PodRunning
	PodExited
	PodGone
)

// HostState is what Kubernetes believes of a pod's node.
type HostState int

// The values of HostState.
const (
	HostReady HostState = iota
	HostNotReady
	// HostFenced is a node that someone vouches is off: it is deleted or tainted out-of-service.
	HostFenced
)

// Pod is a member's pod and the Kubernetes node under it.
type Pod struct {
	Phase PodPhase
	// Since is when the container started or exited.
	Since       time.Time
	Terminating bool
	// Hurried is true if the pod is terminating with next to no grace period.
	Hurried bool
	// IP is the last known address, also of a pod that is gone.
	IP        netip.Addr
	Host      string
	Zone      string
	HostState HostState
	// Cordoned is true if the host is cordoned, or tainted by an autoscaler that means to remove it.
	Cordoned bool
	// Problem is why the pod cannot start or why it exited, in Kubernetes' or the server's words.
	Problem string
	// Restarts counts those of the server's container.
	Restarts int32
}

// Server is one server's account of itself and its peers.
type Server struct {
	// View includes the server itself. Servers that agree may share one.
	View    *View
	Primary bool
	// StateOK is cluster_state.
	StateOK     bool
	NodeTimeout time.Duration
	// Paused is true while writes are held, as for a pending failover.
	Paused  bool
	Loading bool
	// Sealed is true until it is allowed to serve a full sync, and Held until one that started on old files may take writes.
	Sealed, Held bool
	// LoadedPercent is how far it is while Loading, and Expired counts the keys that have expired since it started.
	LoadedPercent, Expired int64
	// Rewriting is true while its append-only file is being made anew, and WriteFails while that cannot be written.
	Rewriting, WriteFails bool
	// Expiring counts those of the Keys that have a time to live.
	Keys, Expiring int64
	Policy         EvictionPolicy
	// Libraries counts those that FUNCTION LOAD has added.
	Libraries int64
	// HalfMoved are the slots that someone has marked with CLUSTER SETSLOT, and Unowned those in which a
	// primary has keys although it knows no owner.
	HalfMoved, Unowned Slots
	// OtherDatabases is true if some of the keys are outside database 0.
	OtherDatabases bool
	// DataBytes estimates the memory that keys take, within UsedMemory. MaxMemory is 0 without a limit.
	DataBytes, UsedMemory, MaxMemory int64
	Offset                           int64
	// History is what Offset counts in. After a promotion it branches off from FormerHistory, at FormerOffset.
	History, FormerHistory History
	FormerOffset           int64

	// Upstream is the address that a replica copies from, and LinkUp its master_link_status.
	Upstream netip.Addr
	LinkUp   bool
	// Unheard is how long ago the link last brought anything, and negative if it never has. An idle primary sends only every 10 s.
	Unheard time.Duration
	// CaughtUp is true if a replica has reached an offset that was sampled earlier on its primary.
	CaughtUp bool
	// Online lists the replicas that a primary has in state online, and Mute those of them that it has not heard from for a while.
	Online, Mute []netip.Addr
	// Jobs are a primary's slot migrations, newest first.
	Jobs []Job
}

// EvictionPolicy is a value of maxmemory-policy.
type EvictionPolicy string

// MayEvictAll reports whether the policy lets the server evict any of its keys.
func (p EvictionPolicy) MayEvictAll(server *Server) bool {
	return strings.HasPrefix(string(p), "allkeys-") || strings.HasPrefix(string(p), "volatile-") && server.Expiring == server.Keys
}

// starvedAfter is the least reading of Unheard that means a whole second.
const starvedAfter = 2 * time.Second

// Starved reports whether a replica is behind and receives nothing. Valkey calls such a link up for a
// minute, and after a partition it stays empty until TCP next retransmits.
func (s *Server) Starved() bool { return s.LinkUp && !s.CaughtUp && s.Unheard >= starvedAfter }

// JobState is the outcome of a slot migration so far.
type JobState int

// The values of JobState. All but JobRunning are final.
const (
	JobRunning JobState = iota
	JobSucceeded
	JobFailed
	JobCancelled
)

// Job is a slot migration as one end sees it.
type Job struct {
	Export bool
	// Peer is the other end.
	Peer  ID
	State JobState
	// Age is the time since the state last changed.
	Age     time.Duration
	Message string
}
