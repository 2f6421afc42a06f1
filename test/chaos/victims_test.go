//go:build sandbox

package chaos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// survey returns the servers that answer and are not on their way out, by shard and then by age.
func (r *round) survey() []harness.Server {
	staying := map[string]bool{}
	for _, node := range r.f.Nodes() {
		staying[node.Name] = node.DeletionTimestamp == nil && node.Spec.Lifecycle != v1alpha1.LifecycleLeaving
	}
	var servers []harness.Server
	for _, pod := range r.f.Pods() {
		if !staying[pod.Name] || pod.DeletionTimestamp != nil || r.struck[harness.ShardIndex(pod)] {
			continue
		}
		if server, err := r.f.Ask(pod); err == nil {
			servers = append(servers, server)
		}
	}
	slices.SortStableFunc(servers, func(a, b harness.Server) int {
		return strings.Compare(harness.ShardIndex(a.Pod), harness.ShardIndex(b.Pod))
	})
	return servers
}

// strike picks one of the eligible servers, and spares its shard any further fault in this round.
func (r *round) strike(choice int, eligible func(victim harness.Server, all []harness.Server) bool) (victim harness.Server, found bool) {
	servers := r.survey()
	candidates := slices.DeleteFunc(slices.Clone(servers), func(server harness.Server) bool { return !eligible(server, servers) })
	if len(candidates) == 0 {
		return harness.Server{}, false
	}
	victim = pick(candidates, choice)
	r.struck[harness.ShardIndex(victim.Pod)] = true
	return victim, true
}

// expendable reports whether one of the other servers is a full, current copy of the victim's shard.
func (r *round) expendable(victim harness.Server, others []harness.Server) bool {
	return !r.unreplicated && slices.ContainsFunc(others, func(other harness.Server) bool {
		current := other.View.Myself().Owned() > 0 || other.Info["master_link_status"] == "up"
		return other.Pod.UID != victim.Pod.UID && harness.ShardIndex(other.Pod) == harness.ShardIndex(victim.Pod) && current && other.HoldsKeys()
	})
}

func describe(server harness.Server) string {
	role := v1alpha1.RoleReplica
	if server.IsPrimary() {
		role = v1alpha1.RolePrimary
	}
	return fmt.Sprintf("%s, %s of shard %s", server.Pod.Name, role, harness.ShardIndex(server.Pod))
}
