package topology

import (
	"net/netip"
	"slices"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// A standalone is one shard without a cluster bus. Its primary is whom the record names, and counts as the
// owner of every slot. Replication links stand in for the bus, so that copies, rolls and drains go by the same rules.

// lostAfter is how long a link may bring nothing before its primary counts as unheard. A standalone's primary
// pings each second, and a slow command must not pass for its end.
const lostAfter = 10 * time.Second

// History names a stream of writes: Valkey's replication ID. Offsets can be compared only within one.
type History string

// Choice is the record of a standalone's primary. It is stored before that member is given the role.
type Choice struct {
	Member string
	// Predecessor is the last member that may have served, until Member is seen to.
	Predecessor string
	// History is that of the last member that served.
	History History
	// Former is the one that History branched off from, at Branch.
	Former History
	Branch int64
}

// checkedAgainst lets the chosen member's label tell whether it ever served, while its pod is still there. If not, its
// volume has no say over its predecessor's.
func (c Choice) checkedAgainst(members []Member) Choice {
	switch i := slices.IndexFunc(members, func(m Member) bool { return m.Name == c.Member && m.Volume.Held == 0 }); {
	case i < 0:
	case members[i].Label == v1alpha1.RolePrimary:
		c.Predecessor = ""
	case members[i].Label == v1alpha1.RoleReplica && members[i].Pod.Phase == PodExited:
		c.Member, c.Predecessor = c.Predecessor, ""
	}
	return c
}

func decideStandalone(desired Desired, members []Member, now time.Time) Plan {
	p := newPlanning(newStandaloneSurvey(desired, members, now))
	sh := p.shards[0]
	p.plan.Choice = desired.Choice
	switch {
	case sh.leader.serves():
		p.plan.Choice = Choice{Member: sh.leader.Name, History: sh.leader.Server.History, Former: sh.leader.Server.FormerHistory, Branch: sh.leader.Server.FormerOffset}
		p.retireTheUseless()
		p.forgetTheDeparted()
		p.startTheUnmade()
		p.restoreReplicas(sh)
		p.attachReplicas(sh)
		p.evacuate()
		p.roll()
		p.retireTheSurplus()
		p.dropWorkOnRetired()
		p.explainWaiting()
	case !p.appoint(sh):
		p.doWithoutPrimary(sh)
		p.explainWaiting()
	}
	p.report()
	return p.plan
}

func newStandaloneSurvey(desired Desired, members []Member, now time.Time) *survey {
	s := &survey{desired: desired, now: now, byID: make(map[ID]*node, len(members)), proven: map[string]bool{}}
	chosen := desired.Choice.Member
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Label == v1alpha1.RolePrimary }); chosen == "" && i >= 0 {
		chosen = members[i].Name // the status was lost
	}
	s.addMembers(withLinkViews(members, chosen))
	sh := &shard{nodes: s.nodes, quota: SlotCount}
	s.shards, s.vacant = []*shard{sh}, AllSlots()
	for _, n := range s.nodes {
		if n.shard = sh; n.Name == chosen {
			sh.leader, sh.slotCount, n.slots = n, SlotCount, AllSlots()
			s.owners, s.vacant, s.covered = []*node{n}, nil, n.serves()
		}
		if primary := s.byID[n.self.Follows]; primary != nil {
			primary.followers = append(primary.followers, n)
		}
	}
	s.founding = !s.formed() && sh.leader == nil
	return s
}

// withLinkViews gives each server the view that its links amount to. A replica knows its primary, and the chosen
// primary knows the members that stay.
func withLinkViews(members []Member, chosen string) []Member {
	viewed := slices.Clone(members)
	for i, m := range members {
		if m.Server == nil {
			continue
		}
		server, peers := *m.Server, map[ID]Peer{m.ID: {}}
		switch {
		case !server.Primary:
			primary := idAt(server.Upstream, members)
			peers[primary] = Peer{Suspected: !server.LinkUp || server.Unheard >= lostAfter}
			peers[m.ID] = Peer{Follows: primary}
		case m.Name == chosen:
			for _, other := range members {
				if other.ID != "" && other.Lifecycle != v1alpha1.LifecycleLeaving {
					heard := slices.Contains(server.Online, other.Pod.IP) && !slices.Contains(server.Mute, other.Pod.IP)
					peers[other.ID] = Peer{Follows: m.ID, Suspected: !heard}
				}
			}
			peers[m.ID] = Peer{Slots: AllSlots()}
		}
		server.View, server.StateOK = &View{Peers: peers}, true
		viewed[i].Server = &server
	}
	return viewed
}

// idAt returns the member that has an address now, else one that had it, else a stand-in that is no member's.
func idAt(ip netip.Addr, members []Member) ID {
	id := ID(ip.String())
	for _, m := range members {
		if m.Pod.IP != ip || m.ID == "" {
			continue
		}
		if id = m.ID; m.Server != nil {
			break
		}
	}
	return id
}

// serves reports whether the Service leads to the member, and it would take writes.
func (n *node) serves() bool { return n.isPrimary() && n.Label == v1alpha1.RolePrimary }

// shutOut reports whether a standalone's retired server seems to have closed its port.
func (n *node) shutOut() bool { return n.leaving() && (n.SteppedDown || n.Silence.Refused) }

// crashed reports whether a standalone's server has just begun to refuse connections, in a pod that seems to run.
func (n *node) crashed() bool {
	return n.silent() && n.Silence.Refused && n.Pod.Phase == PodRunning && n.SilentFor < leastSilence
}

// adrift reports whether a retired primary may be running on a Kubernetes node that is out of touch. No bus tells it
// of its successor, so it stays a member: should it answer again, its clients must be shut out before its kubelet gets to it.
func (n *node) adrift() bool {
	return n.silent() && n.Deleted && n.Pod.Terminating && n.Pod.HostState == HostNotReady && n.Label != v1alpha1.RoleReplica
}

// formerPrimary reports whether clients may have written to a member that is not the primary.
func (n *node) formerPrimary() bool {
	return n != n.shard.leader && n.isPrimary() && (n.active() || n.Server.Keys > 0 || n.Label == v1alpha1.RolePrimary)
}

// attachReplicas takes running servers to full membership, and keeps the labels that the Services select by.
func (p *planning) attachReplicas(sh *shard) {
	leader := sh.leader
	for _, n := range sh.nodes {
		if role := n.wantedLabel(); role != n.Label && n.Pod.Phase == PodRunning {
			p.do(Relabel{Member: n.Name, Role: role})
		}
		switch {
		case !n.answers() || p.retiring[n]:
		case n.linked():
			// Whoever dials its address by mistake now gets the right data.
			if n.Server.Sealed || n.Server.Held {
				p.do(Unseal{Member: n.Name})
			}
			if n.joining() && n.inSync() {
				p.do(Activate{Member: n.Name})
			}
		case n.Server.Upstream != leader.Pod.IP && !leader.Server.Sealed && !n.Server.Loading && !n.formerPrimary():
			p.do(Replicate{Member: n.Name, Primary: leader.Name})
		}
	}
}

func (n *node) wantedLabel() v1alpha1.NodeRole {
	switch {
	case n == n.shard.leader:
		return v1alpha1.RolePrimary
	case n.answers() && !n.isPrimary() && !n.leaving():
		return v1alpha1.RoleReplica
	case n.Label == v1alpha1.RolePrimary:
		return ""
	default:
		return n.Label
	}
}

// stepDown ends the primary's service once a replica has all its writes. The next plan finds it dead, and promotes
// the best copy. So no two servers ever take writes, and no client is left on a replica.
func (p *planning) stepDown(sh *shard, why string, fit func(*node) bool) {
	leader := sh.leader
	others := count(p.counted(sh), func(n *node) bool { return n != leader && n.inSync() })
	// It does not stay on as a replica, so unless it is going anyway, its place must be filled first.
	if going := leader.leaving() || leader.Pod.Terminating || leader.Pod.HostState == HostFenced; p.touched[sh] || !going && others < p.copies() {
		return
	}
	heirs := filter(leader.followers, func(n *node) bool { return fit(n) && !n.evicted() && !p.retiring[n] && n.inSync() })
	if len(heirs) > 0 {
		p.touched[sh] = true
		p.do(StepDown{Member: leader.Name, Heir: slices.MinFunc(heirs, p.byProspects).Name, Why: why})
	}
}

// doWithoutPrimary clears away and makes only what holds no data.
func (p *planning) doWithoutPrimary(sh *shard) {
	for _, n := range sh.nodes {
		blank := n.dead() || n.ID == "" || p.founding || n.joining() && n.answers() && !n.mayHoldData() && !p.continues(n)
		if n == sh.leader || !blank {
			continue
		}
		// One that has no primary to follow may yet become that.
		if why := p.useless(n); why != "" && (n.evicted() || !p.stranded(n)) {
			p.retire(n, why)
		}
	}
	p.forgetTheDeparted()
	p.startTheUnmade()
	if p.founding {
		p.create(sh, "", p.copies()-len(p.counted(sh)))
	} else if !slices.ContainsFunc(sh.nodes, (*node).mayHoldData) {
		p.create(sh, v1alpha1.JoinReplica, p.copies()-len(p.counted(sh)))
	}
	p.step("waiting for a server that can be the primary")
}

func (p *planning) standaloneAvailability() Availability {
	switch leader := p.shards[0].leader; {
	case p.covered || leader != nil && leader.SteppedDown && p.touched[leader.shard]:
		return Available
	case leader != nil && leader.silent() && !p.suspected(leader):
		return AvailabilityUnknown
	default:
		return Unavailable
	}
}
