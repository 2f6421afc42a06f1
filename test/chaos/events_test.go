//go:build sandbox

package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// event is something that can happen in a round. Its play returns what it did, for the trace.
type event struct {
	name   string
	weight int
	play   func(r *round, choice int) string
}

const mostShards = 4

var events = []event{
	{"shards", 4, func(r *round, choice int) string {
		if r.f.IsStandalone() {
			return r.deletePod(choice)
		}
		return r.change(func(w *wish) { w.shards = pickOther([]int32{1, 2, 3, 3, mostShards}, w.shards, choice) })
	}},
	{"replicas", 2, func(r *round, choice int) string {
		return r.change(func(w *wish) {
			counts := []int32{1, 1, 1, 2}
			if len(r.struck) == 0 {
				counts = append(counts, 0)
			}
			w.replicas = pickOther(counts, w.replicas, choice)
		})
	}},
	{"version", 1, func(r *round, choice int) string {
		return r.change(func(w *wish) {
			w.version = pickOther([]string{harness.OldVersion, harness.NewVersion}, w.version, choice)
		})
	}},
	{"addresses", 1, func(r *round, _ int) string { return r.change(func(w *wish) { w.stable = !w.stable }) }},
	{"restart", 1, func(r *round, choice int) string {
		changed := r.change(func(w *wish) { w.wide = choice%2 == 0 })
		r.doomed = append(r.doomed, r.f.Pods()...)
		r.f.Eventually("the request to be admitted", func() error { return r.f.TryAnnotate(v1alpha1.AnnotationRestart, time.Now().String()) })
		return changed
	}},
	{"zones", 1, func(r *round, _ int) string { return r.change(func(w *wish) { w.twoZones = !w.twoZones }) }},
	{"live change", 2, func(r *round, choice int) string {
		return r.change(func(w *wish) { w.timeout, w.guest = pickOther([]int{0, 3600, 7200}, w.timeout, choice), !w.guest })
	}},
	{"pods never start", 1, func(r *round, _ int) string { return r.change(func(w *wish) { w.unschedulable = true }) }},
	{"revert", 2, func(r *round, _ int) string { return r.change(func(w *wish) { *w = r.first }) }},
	{"back up", 3, (*round).backUp},
	{"kill", 3, (*round).kill},
	{"freeze", 2, (*round).freeze},
	{"partition", 1, (*round).partition},
	{"cut power", 3, (*round).cutPower},
	{"evict", 2, (*round).evict},
	{"delete pod", 2, (*round).deletePod},
	{"kill the operator", 2, (*round).killOperator},
}

func pick[T any](options []T, choice int) T { return options[choice%len(options)] }

func pickOther[T comparable](options []T, current T, choice int) T {
	return pick(slices.DeleteFunc(options, func(option T) bool { return option == current }), choice)
}

const noVictim = "declined: it might cost a shard its last copy"

func (r *round) kill(choice int) string {
	victim, found := r.strike(choice, r.expendable)
	if !found {
		return noVictim
	}
	_, excuses := r.crash([]corev1.Pod{victim.Pod}, func() { r.f.Kill(victim.Pod) })
	r.excuses = append(r.excuses, excuses...)
	r.doomed = append(r.doomed, victim.Pod)
	return describe(victim)
}

func (r *round) freeze(choice int) string {
	victim, found := r.strike(choice, r.expendable)
	if !found {
		return noVictim
	}
	length := outageLength(choice)
	r.hide([]corev1.Pod{victim.Pod}, nil, length, func() func() { return r.f.Freeze(victim.Pod) })
	return fmt.Sprintf("%s for at least %s", describe(victim), length)
}

// outageLength falls short of Valkey's node timeout, exceeds it, or exceeds Kubernetes' and the operator's patience too.
func outageLength(choice int) time.Duration {
	return pick([]time.Duration{2 * time.Second, 10 * time.Second, 30 * time.Second}, choice>>10)
}

func (r *round) partition(choice int) string {
	if len(r.struck) > 0 || r.partitioned || r.unreplicated {
		return noVictim
	}
	node := pick(r.f.NodesWithoutOperator(), choice)
	servers := r.survey()
	elsewhere := slices.DeleteFunc(slices.Clone(servers), func(server harness.Server) bool { return server.Pod.Spec.NodeName == node })
	for _, server := range servers {
		if server.Pod.Spec.NodeName == node && !r.expendable(server, elsewhere) {
			return noVictim
		}
	}
	length := outageLength(choice)
	restoreRoute := r.f.ReachServicesAround(node)
	r.hide(r.podsOn(node), r.outvotedBy(node), length, func() func() {
		heal := r.f.Partition(node)
		return func() { heal(); restoreRoute() }
	})
	r.partitioned = true
	for _, pod := range r.podsOn(node) {
		r.struck[harness.ShardIndex(pod)] = true
	}
	return fmt.Sprintf("%s for at least %s", node, length)
}

// cutPower ends every server at once, for which there is no excuse: their volumes are synced before each reply.
func (r *round) cutPower(choice int) string {
	claims, err := r.f.Claims()
	require.NoError(r.f.T, err)
	if len(claims) == 0 || len(r.struck) > 0 || r.partitioned {
		return "only of " + r.kill(choice)
	}
	r.doomed = append(r.doomed, r.f.CutPower()...)
	for shard := range mostShards {
		r.struck[strconv.Itoa(shard)] = true
	}
	return "done"
}

func (r *round) podsOn(node string) []corev1.Pod {
	return slices.DeleteFunc(r.f.Pods(), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node })
}

// planned admits any victim, even a shard's only server, since the operator promises to save its data.
// It cannot do so while new pods may land behind a partition.
func (r *round) planned(harness.Server, []harness.Server) bool { return !r.partitioned }

func (r *round) evict(choice int) string {
	victim, found := r.strike(choice, r.planned)
	if !found {
		return noVictim
	}
	err := r.f.Evict(victim.Pod, false)
	if apierrors.IsTooManyRequests(err) {
		return describe(victim) + ": refused by its disruption budget"
	}
	require.NoError(r.f.T, client.IgnoreNotFound(err))
	r.doomed = append(r.doomed, victim.Pod)
	return describe(victim)
}

func (r *round) deletePod(choice int) string {
	victim, found := r.strike(choice, r.planned)
	if !found {
		return noVictim
	}
	require.NoError(r.f.T, client.IgnoreNotFound(r.f.Client.Delete(r.f.T.Context(), &victim.Pod)))
	r.doomed = append(r.doomed, victim.Pod)
	return describe(victim)
}

func (r *round) killOperator(int) string {
	if r.partitioned {
		return "declined: the next one might land behind the partition"
	}
	r.f.KillOperator()
	return "done"
}
