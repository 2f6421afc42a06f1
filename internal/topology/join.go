package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

const (
	// NodeTimeout is the cluster-node-timeout that every server runs with.
	NodeTimeout = engine.NodeTimeout
	// hastyTimeout stands in for NodeTimeout on an empty primary: one that was alone waits for that
	// long before it serves.
	hastyTimeout = 500 * time.Millisecond
	// gossipPatience is how long a new server waits to be known by all before it goes on with its shard.
	gossipPatience = 10 * time.Second
	// maxMeetings bounds one plan's introductions. Gossip does the rest in a large cluster.
	maxMeetings = 2000
)

// join takes running servers to full membership: known to all, following their primary, Active.
func (p *planning) join() {
	members := filter(p.staying, func(n *node) bool { return !p.retiring[n] })
	for _, n := range members {
		p.adjustTimeout(n)
		p.unseal(n)
	}
	// A server can be given its epoch only while it is alone.
	if p.founding {
		return
	}
	p.introduce(filter(members, func(n *node) bool {
		return !n.alone() || !n.awaitsSeat(p.now) && !p.shardLost(n.shard) && (p.vacant.Empty() || n.shard.serving())
	}))
	for _, n := range members {
		if leader := n.shard.leader; leader.answers() && !p.retiring[leader] {
			p.attach(n, leader)
		}
	}
}

// unseal waits while a replica of another server may dial this one's address.
func (p *planning) unseal(n *node) {
	// A replica that is let go dials its primary's last address, whoever has that now.
	leader := n.shard.leader
	dialsItsPrimary := leader.answers() && n.self.Follows == leader.ID && n.Server.Upstream == leader.Pod.IP
	if !n.Server.Sealed && !n.Server.Held || n.Server.Held && !n.isPrimary() && !dialsItsPrimary {
		return
	}
	mistaken := func(other *node) bool {
		if other.answers() {
			return other.Server.Upstream == n.Pod.IP && other.self.Follows != n.ID
		}
		if other.mayDialAnyAddress() {
			return true
		}
		// One with a volume is forgotten only after its successor's sync.
		remembered := func() bool {
			return p.knownToAny(other) && (!other.leaving() || !other.Volume.Exists || p.willDepose(other, other.shard.leader))
		}
		return other.ID != "" && other.Pod.IP == n.Pod.IP && (remembered() || slices.ContainsFunc(p.nodes, (*node).silent))
	}
	if slices.ContainsFunc(p.nodes, mistaken) {
		p.step("shard %d: %s has the address of a server that has yet to be forgotten", n.Shard, n.Name)
	} else {
		p.do(Unseal{Member: n.Name})
	}
}

// mayDialAnyAddress reports whether a replica is out of touch while its primary, which was started on its volume and so has
// had several addresses, is away.
func (n *node) mayDialAnyAddress() bool {
	leader := n.shard.leader
	outOfTouch := n.silent() && n.Stale && n.active() && !n.held() && n.Pod.IP.IsValid()
	return outOfTouch && leader != nil && leader != n && (leader.Volume.Revived || leader.held()) && !leader.answers()
}

func (p *planning) adjustTimeout(n *node) {
	hasty := n.joining() && n == n.shard.leader && !n.Server.StateOK && n.Server.Keys == 0 && p.covered
	switch {
	case hasty && n.Server.NodeTimeout != hastyTimeout:
		p.do(SetNodeTimeout{Member: n.Name, Timeout: hastyTimeout})
	case !hasty && n.Server.NodeTimeout != NodeTimeout:
		p.do(SetNodeTimeout{Member: n.Name, Timeout: NodeTimeout})
	}
}

// introduce has every pair meet, which takes a fraction of the time that gossip does.
func (p *planning) introduce(members []*node) {
	if len(p.foreign) > 0 {
		members = filter(members, func(n *node) bool { return !n.alone() || n.shard.serving() })
	}
	budget := maxMeetings
	for i, n := range members {
		if p.knownToAll(n) {
			continue
		}
		meet := Meet{Member: n.Name}
		for j, peer := range members {
			theirs, ours := peer.Server.View, n.Server.View
			meeting := slices.Contains(theirs.Handshakes, n.Pod.IP) || slices.Contains(ours.Handshakes, peer.Pod.IP)
			if i == j || theirs.Knows(n.ID) || meeting {
				continue
			}
			// One meeting introduces both, but only the one who asks for it learns the other's slots at once.
			weAsk := cmp.Or(n.slots.Count()-peer.slots.Count(), j-i) < 0
			if weAsk && !ours.Knows(peer.ID) {
				continue
			}
			meet.From = append(meet.From, peer.Name)
		}
		if len(meet.From) > 0 {
			p.do(meet)
		}
		if budget -= len(meet.From); budget <= 0 {
			return
		}
	}
}

func (p *planning) attach(n, leader *node) {
	known := p.knownToAll(n) || p.now.Sub(n.Pod.Since) > gossipPatience
	switch {
	case n == leader:
		if n.joining() && known && n.Server.StateOK && n.Server.NodeTimeout != hastyTimeout && !p.lacksFunctions(n) && !n.Seat.InDoubt {
			p.do(Activate{Member: n.Name})
		}
	case n.self.Follows != leader.ID:
		// Told too early, the primary would not learn for seconds that it has this replica.
		acquainted := leader.Server.View.Knows(n.ID) && n.Server.View.Trusts(leader.ID) && n.Server.View.Peers[leader.ID].Follows == ""
		// Following replaces the server's keys with the leader's.
		if known && acquainted && p.expendable(n) && (!n.isPrimary() || n.Server.Keys == 0) {
			p.do(Follow{Member: n.Name, Primary: leader.Name})
		}
	case n.joining() && known && n.inSync() && n.asReadyAs(leader) && !n.Seat.InDoubt:
		p.do(Activate{Member: n.Name})
	}
}
