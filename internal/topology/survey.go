package topology

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// noShard is the index of ghosts that no member follows.
const noShard = -1

// survey is what follows from an observation, before anything is decided.
type survey struct {
	desired Desired
	now     time.Time

	// nodes holds members and ghosts, by name.
	nodes []*node
	byID  map[ID]*node
	// shards holds those that exist, by index.
	shards []*shard
	// staying holds the servers that answer and are not leaving, or were promoted on their way out.
	staying []*node
	// views holds each distinct view of a server that answers, and stayingViews of one that stays.
	views, stayingViews []*View
	// foreign holds IDs that are alive and no member's.
	foreign []ID
	// proven holds the revisions that an established member has.
	proven map[string]bool

	owners []*node
	// vacant slots are held by nobody, as far as anyone knows.
	vacant Slots
	// torn is true if servers were read on both sides of a handover, so that none admits to some slots.
	torn bool
	// covered is true if every slot has an owner that answers.
	covered bool
	// founding is true until the first slots have all been given out.
	founding bool
}

func newSurvey(desired Desired, members []Member, now time.Time) *survey {
	s := &survey{desired: desired, now: now, byID: make(map[ID]*node, len(members)), proven: map[string]bool{}}
	s.addMembers(members)
	s.addStrangers()
	s.assignSlots()
	if s.groupShards(); s.creditUnheardImports() {
		s.groupShards()
	}
	s.markMigrations()
	s.markWaiting()
	s.founding = !s.formed() && !s.vacant.Empty()
	return s
}

// formed reports whether clients may have stored something.
func (s *survey) formed() bool {
	return s.desired.Formed || s.desired.Choice.History != "" || len(s.proven) > 0 || slices.ContainsFunc(s.nodes, (*node).held)
}

// copies is the number of members that a shard should have.
func (s *survey) copies() int { return 1 + s.desired.Replicas }

func (s *survey) addMembers(members []Member) {
	nodes := make([]node, len(members))
	s.nodes = make([]*node, len(members))
	for i := range members {
		nodes[i].Member, s.nodes[i] = &members[i], &nodes[i]
	}
	slices.SortFunc(s.nodes, func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
	for _, n := range s.nodes {
		if n.ID != "" {
			s.byID[n.ID] = n
		}
		if n.answers() {
			n.self = n.Server.View.Peers[n.ID]
		}
		if s.established(n) {
			s.proven[n.Revision] = true
		}
	}
	s.staying = filter(s.nodes, func(n *node) bool { return n.answers() && (!n.leaving() || !n.self.Slots.Empty()) })
	s.views, s.stayingViews = distinctViews(filter(s.nodes, (*node).answers)), distinctViews(s.staying)
}

// established reports whether a member has served. A replica can be promoted before it is marked Active.
func (s *survey) established(n *node) bool {
	return !n.held() && (n.active() || s.desired.Formed && !n.self.Slots.Empty())
}

func distinctViews(nodes []*node) (views []*View) {
	seen := map[*View]bool{}
	for _, n := range nodes {
		if !seen[n.Server.View] {
			seen[n.Server.View] = true
			views = append(views, n.Server.View)
		}
	}
	return views
}

// addStrangers sorts the IDs that no member has into foreign servers and ghosts, and links followers.
func (s *survey) addStrangers() {
	alive := map[ID]bool{}
	for _, view := range s.stayingViews {
		for id, peer := range view.Peers {
			if s.byID[id] == nil {
				alive[id] = alive[id] || !peer.Suspected
			}
		}
	}
	// A leaving replica can be the last copy, and the last to remember its primary.
	for _, n := range s.nodes {
		id := n.self.Follows
		if _, listed := alive[id]; id == "" || s.byID[id] != nil || listed {
			continue
		}
		if line := n.Server.View.Peers[id]; !n.Server.View.Trusts(id) || !line.Slots.Empty() {
			alive[id] = n.Server.View.Trusts(id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(alive)) {
		if alive[id] {
			s.foreign = append(s.foreign, id)
			continue
		}
		ghost := &node{ghost: true, Member: &Member{
			Name: string(id), ID: id, Shard: noShard, Lifecycle: v1alpha1.LifecycleLeaving, Deleted: true, Pod: Pod{Phase: PodGone},
		}}
		s.nodes, s.byID[id] = append(s.nodes, ghost), ghost
	}
	for _, n := range s.nodes {
		if primary := s.byID[n.self.Follows]; primary != nil {
			primary.followers = append(primary.followers, n)
			if primary.ghost {
				primary.Shard, primary.Pod.IP = n.Shard, n.Server.Upstream
			}
		}
	}
}

func (s *survey) groupShards() {
	byIndex := map[int]*shard{}
	s.shards = nil
	for _, n := range s.nodes {
		if byIndex[n.Shard] == nil {
			byIndex[n.Shard] = &shard{index: n.Shard}
		}
		n.shard = byIndex[n.Shard]
		n.shard.nodes = append(n.shard.nodes, n)
	}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		if index == noShard {
			continue
		}
		sh := byIndex[index]
		sh.chooseLeader()
		if sh.exists() {
			s.shards = append(s.shards, sh)
		}
	}
	shareOut(s.shards, s.desired.Shards)
}

func (s *survey) markMigrations() {
	for _, n := range filter(s.nodes, (*node).migrating) {
		for _, job := range n.Server.Jobs {
			if job.State != JobRunning {
				continue
			}
			source, target := n, s.byID[job.Peer]
			if !job.Export {
				source, target = target, source
			}
			if source != nil {
				source.shard.exporting = true
			}
			if target != nil {
				target.shard.importing = true
			}
		}
	}
}

// knownToAll reports whether every server that stays lists n.
func (s *survey) knownToAll(n *node) bool {
	return !slices.ContainsFunc(s.stayingViews, func(view *View) bool { return !view.Knows(n.ID) })
}

// knownToAny reports whether a server that answers lists n. New ones that have met only each other do not.
func (s *survey) knownToAny(n *node) bool {
	return slices.ContainsFunc(s.views, func(view *View) bool { return view.Knows(n.ID) })
}

// followsForeign reports whether n's primary is no member's. It may have just lost its ValkeyNode.
func (s *survey) followsForeign(n *node) bool { return slices.Contains(s.foreign, n.self.Follows) }

// agreedOn reports whether every server that stays gives n the slots and the primary that it has.
func (s *survey) agreedOn(n *node) bool {
	return !slices.ContainsFunc(s.stayingViews, func(view *View) bool {
		peer := view.Peers[n.ID]
		return !view.Trusts(n.ID) || peer.Follows != n.self.Follows || !peer.Slots.Equal(n.slots)
	})
}

func (s *survey) outdated(n *node) bool { return n.Revision != s.desired.Revision && !n.shard.waits }

// markWaiting leaves the shards that a roll has not begun as they are. The first goes ahead: new shards need a proven revision.
func (s *survey) markWaiting() {
	for _, sh := range s.shards {
		begun := slices.ContainsFunc(sh.nodes, func(n *node) bool { return n.Revision == s.desired.Revision && !n.leaving() })
		sh.waits = s.desired.ShardsWait && s.proven[s.desired.Revision] && !begun && slices.ContainsFunc(sh.nodes, s.established)
	}
}

// untried reports whether the desired revision has yet to run, while another one has.
func (s *survey) untried() bool { return len(s.proven) > 0 && !s.proven[s.desired.Revision] }

// canary reports whether n is the one member that tries the desired revision.
func (s *survey) canary(n *node) bool { return s.untried() && !s.outdated(n) && n.joining() }
