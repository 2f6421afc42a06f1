package topology

import (
	"fmt"
	"slices"
	"time"
)

const (
	// batchBytes bounds what one primary sends or receives before the target's replicas must catch up.
	batchBytes = 64 << 20
	// evictionBytes replaces it for a target that must evict first, during which it serves nobody.
	evictionBytes = 4 << 20
	// SafePercent is how much of its memory limit a server may fill. Forks and buffers need the rest.
	SafePercent = 80
	// failuresToStall is the number of failed jobs in a row that a person should hear of.
	failuresToStall = 3
	// failureMemory is how long a failed job counts against the next one.
	failureMemory = 5 * time.Minute
	maxRetryDelay = 30 * time.Second
	// jobPatience is how long a job may stand still while one of its ends is being deleted.
	jobPatience = 10 * time.Second
)

// donor is a primary with more slots than its share.
type donor struct {
	*node
	excess int
}

// moveSlots evens out the slots, and drains the shards that a scale-in removes.
func (p *planning) moveSlots() {
	p.cancelDoomedJobs()
	if !p.covered || len(p.foreign) > 0 {
		return
	}
	donors, remaining := p.donors()
	if remaining == 0 || len(p.shards) < p.desired.Shards || !p.dataFits() || !p.dataMovable(donors) {
		return
	}
	if slices.ContainsFunc(p.shards, p.evicts) {
		p.step("moving slots, and evicting keys to make room for them: %d to go", remaining)
	} else {
		p.step("moving slots: %d to go", remaining)
	}

	takers := slices.DeleteFunc(slices.Clone(p.shards), func(sh *shard) bool { return p.shortfall(sh) <= 0 })
	p.reshaping = !slices.ContainsFunc(takers, func(sh *shard) bool { return slices.ContainsFunc(sh.nodes, (*node).blocked) })
	takers = slices.DeleteFunc(takers, func(sh *shard) bool { return !p.canImport(sh) })
	wanted, room := map[*shard]int{}, map[*shard]int64{}
	for _, sh := range takers {
		wanted[sh], room[sh] = p.shortfall(sh), batchBytes
		if p.evicts(sh) {
			room[sh] = max(1, min(evictionBytes, sh.leader.Server.MaxMemory/16))
		}
	}
	// Jobs that are running will change the shares, so the next batch waits for all of this one.
	running := slices.ContainsFunc(p.shards, func(sh *shard) bool { return !sh.quiet() })
	for _, from := range donors {
		allowance, due := p.allowance(from)
		if running || !due || !p.canMigrate(from.node) {
			continue
		}
		slots, perSlot := from.slots, bytesPerSlot(from.node)
		for _, to := range takers {
			if room[to] <= 0 || to.leader == from.node || !to.leader.wouldOutrank(from.node) {
				continue
			}
			batch := slots.Lowest(min(allowance, wanted[to], int(max(1, room[to]/perSlot))))
			if batch.Empty() {
				continue
			}
			moved := batch.Count()
			slots, allowance, wanted[to], room[to] = slots.Minus(batch), allowance-moved, wanted[to]-moved, room[to]-int64(moved)*perSlot
			migrate := Migrate{Source: from.Name, Target: to.leader.Name, Slots: batch}
			// Clients fill some of the room again before the batch has arrived.
			target := to.leader.Server
			if roomy := max(target.MaxMemory/2, target.MaxMemory*15/16-3*int64(moved)*perSlot); p.evicts(to) && target.UsedMemory > roomy {
				migrate.EvictTo = roomy
			}
			p.do(migrate)
			p.touched[from.shard], p.touched[to] = true, true
		}
	}
}

// shortfall is the number of slots that the shard's leader lacks.
func (p *planning) shortfall(sh *shard) int {
	if sh.leader == nil {
		return sh.quota
	}
	return sh.quota - sh.leader.slots.Count()
}

// donors returns the primaries that give slots next, and the number of slots still to move. No primary
// is both a donor and short of slots, so none exports and imports at once.
func (p *planning) donors() (donors []donor, remaining int) {
	var draining *shard
	for _, sh := range p.shards {
		if sh.doomed && sh.slotCount > 0 && (draining == nil || sh.rank > draining.rank) {
			draining = sh
		}
	}
	for _, n := range p.owners {
		excess := n.slots.Count()
		if n == n.shard.leader {
			excess -= n.shard.quota
		}
		if excess > 0 {
			remaining += excess
			if draining == nil || n.shard == draining {
				donors = append(donors, donor{n, excess})
			}
		}
	}
	return donors, remaining
}

func (p *planning) canMigrate(n *node) bool {
	if !n.isPrimary() || !n.Server.StateOK || !n.Server.HalfMoved.Empty() || !p.agreedOn(n) || p.retiring[n] {
		return false
	}
	// A donor that is being deleted goes on only if it has no shard to hand over to.
	return !p.touched[n.shard] && !n.Server.Paused && (!n.evicted() || n != n.shard.leader)
}

// wouldOutrank reports whether an importer will have a higher epoch than its source, which could otherwise win the slots
// back. It takes a new one only if it has heard of a higher, and gossip soon parts two that are equal.
func (n *node) wouldOutrank(source *node) bool {
	own, rival := n.self.Epoch, source.self.Epoch
	return own > rival || own < rival && n.Server.View.Peers[source.ID].Epoch >= rival
}

// canImport waits for the shard's replicas, as the source deletes its copy without doing so.
func (p *planning) canImport(sh *shard) bool {
	return sh.leader != nil && sh.leader.active() && !sh.leader.Seat.Missing && !p.lacksFunctions(sh.leader) && p.canMigrate(sh.leader) && p.synced(sh) >= p.copies()
}

func bytesPerSlot(n *node) int64 { return max(1, n.Server.DataBytes/int64(n.slots.Count())) }

// allowance returns how many slots the donor may send, and whether it may now. Heavy writes can fail a
// job again and again, so each failure halves the batch and doubles the wait.
func (p *planning) allowance(from donor) (slots int, due bool) {
	slots = min(from.excess, int(max(1, batchBytes/bytesPerSlot(from.node))))
	var failures []Job
	for _, job := range from.Server.Jobs {
		if job.State == JobSucceeded || job.Age > failureMemory {
			break
		}
		if job.Export && job.State == JobFailed {
			failures = append(failures, job)
		}
	}
	if len(failures) == 0 {
		return slots, true
	}
	if len(failures) >= failuresToStall {
		p.reshaping = false
		p.stall(StallMigrationFailing, "moving slots from %s has failed %d times in a row (%s); "+
			"smaller batches are being tried; lower the write load, or raise maxmemory", from.Name, len(failures), p.cause(from.node, failures[0]))
	}
	halvings := min(len(failures), 14)
	return max(1, slots>>halvings), failures[0].Age >= min(250*time.Millisecond<<halvings, maxRetryDelay)
}

// cause prefers the target's account of a failed job, which is usually the useful one.
func (p *planning) cause(source *node, failure Job) string {
	if target := p.byID[failure.Peer]; target.answers() {
		for _, job := range target.Server.Jobs {
			if !job.Export && job.Peer == source.ID && job.State == JobFailed {
				return job.Message
			}
		}
	}
	return failure.Message
}

// incoming estimates the bytes that a shard has yet to take from those that a scale-in removes.
func (p *planning) incoming(sh *shard) int64 {
	if p.leavingSlots == 0 || sh.doomed {
		return 0
	}
	return p.leavingBytes * int64(max(0, p.shortfall(sh))) / p.leavingSlots
}

// evicts reports whether, in a scale-in, the shard's primary must and may evict keys to take its share.
func (p *planning) evicts(sh *shard) bool {
	if p.incoming(sh) == 0 || !sh.leader.answers() {
		return false
	}
	server := sh.leader.Server
	return server.MaxMemory > 0 && server.UsedMemory+p.incoming(sh) > server.MaxMemory && server.Policy.MayEvictAll(server)
}

// dataFits reports whether the shards that stay can hold the keys of those that go, or may evict for them.
func (p *planning) dataFits() bool {
	for _, n := range p.owners {
		if n.shard.doomed {
			p.leavingBytes, p.leavingSlots = p.leavingBytes+n.Server.DataBytes, p.leavingSlots+int64(n.slots.Count())
		}
	}
	for _, sh := range p.shards {
		// A running import is in the used memory already, and would be counted twice.
		if p.incoming(sh) == 0 || !sh.leader.answers() || sh.importing || p.evicts(sh) {
			continue
		}
		server := sh.leader.Server
		needed := server.UsedMemory + p.incoming(sh)
		room, bound := server.MaxMemory, "maxmemory"
		// Without maxmemory nothing stops an import before the kernel kills the target, and then its replicas.
		if room == 0 {
			room, bound = sh.leader.MemoryLimit*SafePercent/100, "memory limit"
		}
		if room > 0 && needed > room {
			p.stall(StallNoRoom, "the data would not fit in %d shards: shard %d would need %s and its %s allows %s; "+
				"raise that, delete keys or set shards back to %d", p.desired.Shards, sh.index, Mebibytes(needed), bound, Mebibytes(room), len(p.shards))
			return false
		}
	}
	return true
}

// dataMovable reports whether the donors use only database 0. After the snapshot of a slot, Valkey does not
// select the database again, so the target would apply later writes to the last one in the snapshot.
func (p *planning) dataMovable(donors []donor) bool {
	for _, from := range donors {
		if from.Server.OtherDatabases {
			p.stall(StallOtherDatabases, "%s has keys outside database 0, and Valkey can misplace writes while such slots move; "+
				"empty those databases, or revert shards", from.Name)
			return false
		}
	}
	return true
}

// Mebibytes words a size.
func Mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

// cancelDoomedJobs ends the migrations that have lost their target, or hold up a handover for too long.
// The others are left to finish: a source that is told to cancel just after its target has taken over
// accepts writes again, and deletes them when it finds out.
func (p *planning) cancelDoomedJobs() {
	for _, source := range filter(p.nodes, (*node).migrating) {
		if !source.Server.Paused && slices.ContainsFunc(source.Server.Jobs, func(job Job) bool {
			if !job.Export || job.State != JobRunning {
				return false
			}
			target := p.byID[job.Peer]
			// The pre-stop hook holds a target that has no slots yet only for a while.
			if target == nil || target.dead() || !source.Server.View.Trusts(job.Peer) || target.evicted() && target.slots.Empty() {
				return true
			}
			return job.Age > jobPatience && (target.evicted() || source.evicted() && source == source.shard.leader)
		}) {
			p.do(CancelMigrations{Source: source.Name})
		}
	}
}
