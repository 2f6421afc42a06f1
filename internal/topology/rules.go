package topology

// Rule is a precaution against one way to lose data.
type Rule string

// The safety rules.
const (
	// RuleQuietImports keeps exports, failovers and deletions away from a shard that imports slots:
	// an import that ends while writes are paused crashes its target.
	RuleQuietImports Rule = "quiet-imports"
	// RuleSyncBeforeHandover allows a plain failover only to a replica that is in sync. An idle
	// primary is at offset 0, like an empty replica, so Valkey would hand over to that.
	RuleSyncBeforeHandover Rule = "sync-before-handover"
	// RulePromoteOnlyCopies forces a failover only to a replica with data: Valkey does not ask.
	RulePromoteOnlyCopies Rule = "promote-only-copies"
	// RulePromoteBeforeStart starts no pod while replicas wait for a dead primary: an empty server
	// at its address would wipe them.
	RulePromoteBeforeStart Rule = "promote-before-start"
	// RuleProofOfDeath forces no failover against a primary that may still take writes.
	RuleProofOfDeath Rule = "proof-of-death"
	// RuleReplicasBeforeSlots moves slots only to a shard whose replicas have caught up: the source
	// deletes its copy without waiting for them.
	RuleReplicasBeforeSlots Rule = "replicas-before-slots"
	// RuleKeepCopies retires a working member only when the others make a full set of copies.
	RuleKeepCopies Rule = "keep-copies"
	// RulePromoteBeforeForget keeps a dead primary known until its slots have an heir: forgetting it
	// blocks the promotion.
	RulePromoteBeforeForget Rule = "promote-before-forget"
	// RuleProofOfLoss gives slots to an empty primary only when no copy can be left.
	RuleProofOfLoss Rule = "proof-of-loss"
)

// Rules lists every Rule.
func Rules() []Rule {
	return []Rule{
		RuleQuietImports, RuleSyncBeforeHandover, RulePromoteOnlyCopies, RulePromoteBeforeStart, RuleProofOfDeath,
		RuleReplicasBeforeSlots, RuleKeepCopies, RulePromoteBeforeForget, RuleProofOfLoss,
	}
}
