package topology

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// While a shard has no live copy, its volumes are its copies. A server is started on each, held, and the best is let go.

const (
	// primaryPatience is how long the last primary's volume is waited for, and otherPatience any other.
	primaryPatience = 2 * time.Minute
	otherPatience   = 10 * time.Second
	// gossipTime lets servers that have met again tell each other their epochs.
	gossipTime = 300 * time.Millisecond
	// redialTime is how long a meeting can break links that were whole.
	redialTime = time.Second
	// fullDiskPause keeps the words of a server that ran out of space in the status.
	fullDiskPause = 5 * time.Second
)

// Volume is a member's claim.
type Volume struct {
	// Exists is false without one, and once it is being deleted.
	Exists bool
	// Spare is true if it has outlived its ValkeyNode. The member is then no more than that.
	Spare bool
	// Held counts the servers that were started on it since it last served, and is 0 once one has been let go.
	Held int
	// Suspect is true once a server has failed to load its files, which the next one cuts to what it can read.
	Suspect bool
	// LeftBehind is true if its shard has served for minutes without it.
	LeftBehind bool
	// Replaced is true if another member has served since its server ended. Exported are the slots that were to leave its shard since.
	Replaced bool
	Exported Slots
	// HeardEpoch is on its record. See Revive.
	HeardEpoch *uint64
	// Served is true if clients could reach the cluster before it was whole. Nothing else may be left to show that.
	Served bool
	// Renewable is true if a new node for it would have another revision.
	Renewable bool
	// Revived is true if its pod is not its first.
	Revived bool
	// EndedAt is when the last server that served from it exited, if that is known.
	EndedAt time.Time
	// TriedAt is when the last of those had its pod made, and MetAt when that was last introduced again.
	TriedAt, MetAt time.Time
}

// revival is what is decided about volumes.
type revival struct {
	*planning
	// dormant holds, by shard, the members on whose volumes it depends.
	dormant map[*shard][]*node
	// undecided are held in a shard that may have a live copy, which does not answer.
	undecided []*node
}

// Decide returns the next actions for members to become desired.
func Decide(desired Desired, members []Member, now time.Time) Plan {
	if !slices.ContainsFunc(members, func(m Member) bool { return m.Volume.Exists || m.Volume.Held > 0 }) {
		return decideLive(desired, members, now)
	}
	desired.Formed = desired.Formed || slices.ContainsFunc(members, func(m Member) bool { return m.Volume.Served })
	r := &revival{dormant: map[*shard][]*node{}}
	if desired.Standalone {
		desired.Choice = desired.Choice.checkedAgainst(members)
		r.planning = newPlanning(newStandaloneSurvey(desired, members, now))
	} else {
		r.planning = newPlanning(newSurvey(desired, members, now))
	}
	if r.findDormant(); r.rehouse() {
		r.plan.Availability, r.plan.Choice = Unavailable, desired.Choice
		return r.plan
	}
	r.reunite()
	r.revive()
	return r.around(decideLive(desired, r.disguised(members), now))
}

func (n *node) held() bool { return n.Volume.Held > 0 }

// pinned goes by the scheduler's words, which are the same for any driver. An unbound claim never causes them.
func (n *node) pinned(now time.Time) bool {
	byVolume := strings.Contains(n.Pod.Problem, "volume node affinity conflict") || strings.Contains(n.Pod.Problem, "PersistentVolume's node affinity")
	return byVolume && now.Sub(n.Volume.TriedAt) > otherPatience
}

// sleeps reports whether a member has no server that could serve, and a volume that may hold keys.
func (n *node) sleeps() bool { return n.Volume.Exists && (n.held() || n.ID != "" && n.dead()) }

// alive reports whether a member is a copy that needs no volume, or may be one.
func (r *revival) alive(n *node) bool {
	if n.held() || n.ghost || !n.answers() {
		// A retired one may have been the heir, though its predecessor has the same slots on record.
		mayLead := !n.slots.Empty() || !n.LastSlots.Empty() && !r.desired.Standalone
		return n.silent() && !n.held() && (!n.leaving() || mayLead) && n.Pod.Phase != PodPending
	}
	if leader := n.shard.leader; !n.isPrimary() && leader != nil && leader.sleeps() {
		// One that has yet to catch up lacks what its primary's volume has, and so may one that was out of touch until that had loaded.
		fuller := leader.answers() && leader.loaded() > n.loaded() && (!leader.Volume.Replaced || !n.Server.Held)
		if n.joining() && !n.Volume.Revived && leader.Pod.HostState == HostReady || fuller || r.misled(n) {
			return false
		}
		// One that has missed writes may have more keys only because it has missed their deletion.
		better := func(other *node) bool { return r.whole(other) && (other == leader || other.held() && !other.Stale) }
		if n.Stale && slices.ContainsFunc(n.shard.nodes, better) || (!leader.answers() || leader.Server.Loading) && r.awaitsVolume(n, leader) {
			return false
		}
	}
	// A new primary without slots, and its replicas, are copies of nothing.
	primary := r.byID[n.self.Follows]
	blank := !r.desired.Standalone && !r.founding && (n.isPrimary() || primary.answers() && !primary.held() && primary.slots.Empty())
	inSyncWithNothing := !n.Stale && !blank && (n.active() || r.desired.Standalone && r.continues(n))
	loadsNothing := blank && !n.isPrimary() && n.Server.Keys == 0 && !primary.mayHoldData()
	return n.mayHoldData() && !loadsNothing || !n.self.Slots.Empty() || inSyncWithNothing
}

// findDormant includes shards without slots: one may have imported some in its last moment.
func (r *revival) findDormant() {
	var owned int
	for _, n := range filter(r.owners, func(n *node) bool { return !n.held() && !n.dead() }) {
		owned += n.slots.Count()
	}
	restored := !slices.ContainsFunc(r.nodes, func(n *node) bool { return !n.Volume.Spare })
	// Even in a cluster that is still forming, slots are not given out twice: the first volume might win them back.
	hadSlots := func(n *node) bool { return n.sleeps() && !n.LastSlots.Union(n.slots).Empty() }
	// Slots that were read on both sides of a handover only seem to lack an owner.
	whole := owned == SlotCount || r.torn && !r.desired.NotTorn && !slices.ContainsFunc(r.nodes, (*node).held)
	if whole || !r.formed() && !restored && !slices.ContainsFunc(r.nodes, hadSlots) {
		return
	}
	for _, n := range r.nodes {
		if !n.sleeps() {
			continue
		}
		if copies := filter(n.shard.nodes, r.alive); len(copies) == 0 || r.keepsAnImport(n, copies) || r.keepsAnImport(r.byID[n.self.Follows], copies) {
			r.dormant[n.shard] = append(r.dormant[n.shard], n)
		} else if n.held() && !slices.ContainsFunc(copies, (*node).answers) {
			r.undecided = append(r.undecided, n)
		}
	}
}

// keepsAnImport reports whether a sleeping member has slots that its heir never heard of, and so has no copy of.
func (r *revival) keepsAnImport(n *node, copies []*node) bool {
	if n == nil || !n.sleeps() {
		return false
	}
	var inherited Slots
	for _, heir := range copies {
		inherited = inherited.Union(heir.slots).Union(heir.self.Slots)
	}
	mayHaveIt := slices.ContainsFunc(copies, func(other *node) bool { return !other.answers() || other.self.Follows == n.ID })
	return !r.desired.Standalone && !inherited.Empty() && !n.slots.Minus(inherited).Empty() && !mayHaveIt
}

func (r *revival) isDormant(n *node) bool { return slices.Contains(r.dormant[n.shard], n) }

func (r *revival) isHidden(n *node) bool { return r.isDormant(n) || slices.Contains(r.undecided, n) }

// rehouse reports whether spare claims need members first.
func (r *revival) rehouse() bool {
	for _, n := range filter(r.nodes, r.isDormant) {
		if n.Volume.Spare && !r.inReserve(n) {
			r.step("shard %d: taking back the claim %s", n.Shard, n.Name)
			r.do(Rehouse{Claim: n.Name, Shard: n.Shard})
		}
	}
	return len(r.plan.Actions) > 0
}

// reunite tells the others a revived server's new address. After every server has moved, none could find another.
func (r *revival) reunite() {
	var present []*node
	for _, n := range filter(r.nodes, func(n *node) bool { return n.answers() && !n.Server.Loading && !r.desired.Standalone }) {
		if outdated := r.outdatedCredits(n); !outdated.Empty() {
			r.do(Unassign{Member: n.Name, Slots: outdated})
		} else if !r.sheltered(n) && !r.yieldsToItsSource(n) {
			present = append(present, n)
		}
	}
	for _, n := range present {
		first := n.held() && n.Volume.MetAt.IsZero() && r.isDormant(n)
		if !first && (!n.Volume.Revived || n.held() && !r.isDormant(n)) {
			continue
		}
		meet := Meet{Member: n.Name}
		for _, peer := range present {
			theirs, ours := peer.Server.View.Peers[n.ID], n.Server.View.Peers[peer.ID]
			parted := peer.Server.View.Knows(n.ID) && (first || theirs.Suspected || ours.Suspected || theirs.Disconnected && ours.Disconnected)
			// Nothing else introduces a retired member, and as an heir it must know who has which slots by now.
			unmet := !n.held() && n.leaving() && n.Server.Held && !peer.slots.Empty() && !n.Server.View.Knows(peer.ID)
			if peer != n && (parted || unmet) {
				meet.From = append(meet.From, peer.Name)
			}
		}
		// Each meeting displaces the links that the last one made.
		since := r.now.Sub(n.Volume.MetAt)
		tooSoon := len(meet.From) > 0 && !first && since < NodeTimeout || !n.held() && since < redialTime
		if tooSoon || len(meet.From) > 0 && !n.held() {
			r.step("shard %d: waiting for the others to find %s", n.Shard, n.Name)
		}
		if tooSoon {
			continue
		}
		if first || len(meet.From) > 0 {
			r.plan.Reunited = append(r.plan.Reunited, n.Name)
		}
		if len(meet.From) > 0 {
			r.do(meet)
		}
	}
}

// revive lets no shard go before all have been heard: an importer's volume may overrule its source's.
func (r *revival) revive() {
	sleepers := filter(r.nodes, r.isDormant)
	called := filter(sleepers, func(n *node) bool { return !r.inReserve(n) })
	for _, n := range called {
		r.start(n)
	}
	if coming := filter(called, r.coming); len(coming) > 0 {
		for _, n := range coming {
			r.explainComing(n)
		}
		return
	}
	for _, n := range sleepers {
		if n == r.dormant[n.shard][0] {
			r.judge(n.shard)
		}
	}
}

func (r *revival) start(n *node) {
	// What has changed since its node was made may be the cure.
	if failing := n.Pod.Problem != "" && (n.Pod.Phase != PodExited || n.Volume.Held > 1); failing && n.Volume.Renewable {
		r.do(Unhouse{Member: n.Name})
		return
	}
	if n.Pod.Phase != PodExited && n.Pod.Phase != PodGone && n.Pod.HostState != HostFenced && !n.SteppedDown {
		return
	}
	var pause time.Duration
	if n.Volume.Held > 1 {
		pause = min(time.Second<<min(n.Volume.Held, 10), maxBackoff)
	}
	if strings.Contains(n.Pod.Problem, "No space left on device") || strings.Contains(n.Pod.Problem, "AOF write error") {
		pause = max(pause, fullDiskPause)
		r.stallOnFullDisk(n)
	}
	if n.Pod.Phase != PodExited || r.now.Sub(n.Pod.Since) >= pause {
		r.restart(n)
	}
}

// coming reports whether a volume is worth waiting for.
func (r *revival) coming(n *node) bool {
	waited := r.now.Sub(n.Volume.TriedAt)
	switch {
	case n.held() && n.answers() && (n.Server.Loading || r.desired.Standalone):
		return n.Server.Loading
	case n.held() && n.answers():
		return n.Volume.MetAt.IsZero() || r.now.Sub(n.Volume.MetAt) < gossipTime || r.disputed(n) && r.now.Sub(n.Volume.MetAt) < otherPatience
	case n.Pod.Phase == PodGone && n.Pod.Problem != "":
		return r.mayHaveLed(n)
	case !n.held() || n.Pod.Phase >= PodExited:
		// A server that got as far as a meeting had loaded its files, so its end says nothing against them.
		return n.Volume.Held < 2 || n.Volume.Held == 2 && (n.Pod.Phase == PodGone || !n.Volume.MetAt.IsZero())
	case n.Volume.Held <= 2 && (r.mayHaveLed(n) || slices.ContainsFunc(r.dormant[n.shard], r.cutOff)):
		return waited < primaryPatience
	default:
		return waited < otherPatience
	}
}

// mayHaveLed reports whether the record or any server gives a member slots, or no other volume of its shard has any.
func (r *revival) mayHaveLed(n *node) bool {
	return r.credited(n) || !slices.ContainsFunc(r.dormant[n.shard], func(other *node) bool { return other.answers() && !r.uncontested(other).Empty() })
}

func (r *revival) credited(n *node) bool {
	return !n.slots.Empty() || !n.LastSlots.Empty() || !r.desired.Standalone && slices.ContainsFunc(r.views, func(view *View) bool { return !view.Peers[n.ID].Slots.Empty() })
}

func (r *revival) cutOff(n *node) bool { return n.answers() && n.Volume.Suspect }

// disputed reports whether another server that it knows claims some of its slots, or its primary has some that it has
// not heard of. Gossip is about to settle that.
func (r *revival) disputed(n *node) bool {
	if primary := r.byID[n.self.Follows]; primary.answers() {
		return !primary.self.Slots.Minus(n.Server.View.Peers[primary.ID].Slots).Empty()
	}
	return slices.ContainsFunc(r.nodes, func(other *node) bool {
		return other != n && other.isPrimary() && n.Server.View.Knows(other.ID) && other.Server.View.Knows(n.ID) && !other.self.Slots.Intersect(n.self.Slots).Empty()
	})
}

func (r *revival) explainComing(n *node) {
	switch {
	case n.answers() && n.Server.Loading:
		r.step("shard %d: %s is loading its volume, at %d%%", n.Shard, n.Name, n.Server.LoadedPercent)
	case n.held() && n.Pod.Problem != "" && n.Pod.Phase != PodExited:
		r.stallOnVolume(n)
	default:
		r.step("shard %d: starting a server on the volume of %s", n.Shard, n.Name)
	}
}

func (r *revival) stallOnVolume(n *node) {
	r.stall(StallVolume, "the claim %q may hold the last copy of shard %d, and no server runs on it: %s; restore its volume or its Kubernetes node, "+
		"or delete the claim to give up on it", n.Name, n.Shard, cmp.Or(n.Pod.Problem, n.Silence.Words, "its pod does not start"))
}

func (p *planning) stallOnFullDisk(n *node) {
	p.stall(StallDiskFull, "%s cannot write to its volume, which is probably full; raise storage.size in its ValkeyConfig", n.Name)
}
