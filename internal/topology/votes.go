package topology

// wouldElect reports whether a majority of the primaries know the candidate as the replica that it is.
// Otherwise they ignore its requests.
func (s *survey) wouldElect(candidate *node) bool {
	return s.hasMajority(candidate, func(*node) bool { return true })
}

// wouldElectNow also needs the links to carry the request and the votes. Neither is sent twice, so an
// election that loses them hangs for seconds.
func (s *survey) wouldElectNow(candidate *node) bool {
	return s.hasMajority(candidate, candidate.onBusWith)
}

func (s *survey) hasMajority(candidate *node, counts func(voter *node) bool) bool {
	var view *View
	var agrees bool
	votes := count(s.owners, func(voter *node) bool {
		// Most voters share a view.
		if voter.answers() && voter.Server.View != view {
			view = voter.Server.View
			agrees = view.Trusts(candidate.ID) && view.Peers[candidate.ID].Follows == candidate.self.Follows
		}
		return voter.answers() && agrees && counts(voter)
	})
	return 2*votes > len(s.owners)
}

// onBusWith reports whether two servers that answer can send each other a message.
func (n *node) onBusWith(other *node) bool {
	return n.Server.View.Reaches(other.ID, other.Pod.IP) && other.Server.View.Reaches(n.ID, n.Pod.IP)
}

// majorityMayBeSilent counts the primary of a shard without slots as a voter too, if it could have had some from a silent owner.
func (s *survey) majorityMayBeSilent() bool {
	silent, voters := count(s.owners, (*node).silent), len(s.owners)
	for _, sh := range s.shards {
		if silent > 0 && sh.slotCount == 0 && sh.leader != nil && sh.leader.active() && sh.leader.silent() {
			silent, voters = silent+1, voters+1
		}
	}
	return 2*silent > voters
}
