//go:build sandbox

package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Server is what one pod's server says of itself and its cluster.
type Server struct {
	Pod corev1.Pod
	// Info holds the fields of INFO and CLUSTER INFO.
	Info map[string]string
	View View
}

// IsPrimary reports whether the server follows no other. A server that has not joined is one too.
func (s Server) IsPrimary() bool { return s.Info["role"] == "master" }

// HoldsKeys reports whether the server has a loaded data set that is not empty.
func (s Server) HoldsKeys() bool { return s.Info["loading"] == "0" && s.Info["db0"] != "" }

// OnlineReplicas counts the replicas that have finished their sync with this server.
func (s Server) OnlineReplicas() int {
	count := 0
	for name, value := range s.Info {
		if strings.HasPrefix(name, "slave") && strings.Contains(value, "state=online") {
			count++
		}
	}
	return count
}

// Ask questions a pod's server. Any goroutine may call it.
func (f *Fixture) Ask(pod corev1.Pod) (Server, error) {
	if !IsRunning(pod) {
		return Server{}, fmt.Errorf("pod %s is %s", pod.Name, pod.Status.Phase)
	}
	replies, err := f.pipeline(Address(pod), questionTimeout,
		[]any{"INFO", "server", "persistence", "replication", "keyspace"}, []any{"CLUSTER", "INFO"}, []any{"CLUSTER", "NODES"})
	if err != nil {
		return Server{}, fmt.Errorf("%s: %w", pod.Name, err)
	}
	texts := make([]string, len(replies))
	for i, reply := range replies {
		if texts[i], err = reply.Text(); err != nil {
			return Server{}, fmt.Errorf("%s: %w", pod.Name, err)
		}
	}
	server := Server{Pod: pod, Info: map[string]string{}}
	for line := range strings.Lines(texts[0] + "\n" + texts[1]) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), ":"); found {
			server.Info[name] = value
		}
	}
	server.View, err = parseView(texts[2], pod.Status.PodIP)
	return server, err
}

// Shape is what a settled cluster looks like.
type Shape struct {
	Shards, Replicas int
	// Version, if set, is what each server reports.
	Version string
	// LostNode, if set, is a Kubernetes node whose pods may linger but are no members.
	LostNode string
}

// Wanted returns the shape that the cluster's spec and the fixture's image ask for.
func (f *Fixture) Wanted() Shape {
	f.T.Helper()
	spec := f.Cluster().Spec
	return Shape{Shards: int(spec.Shards), Replicas: int(spec.ReplicasPerShard), Version: f.state.version}
}

// Settled holds when exactly the wanted members exist and agree, slots are even and each replica is in sync.
func (f *Fixture) Settled(want Shape) Check {
	return func() error {
		pods := slices.DeleteFunc(f.Pods(), func(pod corev1.Pod) bool { return want.LostNode != "" && pod.Spec.NodeName == want.LostNode })
		if len(pods) != want.members() {
			return fmt.Errorf("%d pods, not %d", len(pods), want.members())
		}
		for _, pod := range pods {
			if pod.DeletionTimestamp != nil || !IsRunning(pod) {
				return fmt.Errorf("pod %s is terminating or not running", pod.Name)
			}
		}
		primaries, ownership := 0, ""
		for _, pod := range pods {
			server, err := f.Ask(pod)
			if err != nil {
				return err
			}
			if err := errors.Join(want.matchesServer(server), want.matchesView(server.View)); err != nil {
				return fmt.Errorf("%s: %w", pod.Name, err)
			}
			if ownership != "" && ownership != server.View.Ownership() {
				return fmt.Errorf("%s sees %s, and others %s", pod.Name, server.View.Ownership(), ownership)
			}
			ownership = server.View.Ownership()
			if server.IsPrimary() {
				primaries++
			}
		}
		if primaries != want.Shards {
			return fmt.Errorf("%d primaries, not %d", primaries, want.Shards)
		}
		return nil
	}
}

func (s Shape) members() int { return s.Shards * (1 + s.Replicas) }

func (s Shape) matchesServer(server Server) error {
	switch {
	case server.Info["cluster_state"] != "ok":
		return errors.New("cluster_state is not ok")
	case s.Version != "" && server.Info["valkey_version"] != s.Version:
		return fmt.Errorf("runs %s, not %s", server.Info["valkey_version"], s.Version)
	case server.IsPrimary() && server.OnlineReplicas() != s.Replicas:
		return fmt.Errorf("has %d replicas online, not %d", server.OnlineReplicas(), s.Replicas)
	case !server.IsPrimary() && server.Info["master_link_status"] != "up":
		return errors.New("has no link to its primary")
	}
	return nil
}

func (s Shape) matchesView(view View) error {
	if len(view) != s.members() {
		return fmt.Errorf("knows %d members, not %d", len(view), s.members())
	}
	var shares []int
	total := 0
	for _, member := range view {
		if member.Is("fail") || member.Is("fail?") || member.Is("handshake") {
			return fmt.Errorf("sees %s as %v", member.IP, member.Flags)
		}
		if member.Is("master") {
			shares = append(shares, member.Owned())
			total += member.Owned()
		}
	}
	if len(shares) != s.Shards || total != SlotCount || slices.Max(shares)-slices.Min(shares) > 2*s.Shards {
		return fmt.Errorf("sees slots shared as %v, not evenly among %d", shares, s.Shards)
	}
	return nil
}

// Shard is a primary with slots, and the servers that follow it.
type Shard struct {
	Primary  corev1.Pod
	Replicas []corev1.Pod
	// Member is the primary's own line of CLUSTER NODES.
	Member Member
}

// Pods returns the primary and then the replicas.
func (s Shard) Pods() []corev1.Pod { return append([]corev1.Pod{s.Primary}, s.Replicas...) }

// Layout returns the shards in the order of their first slots. Every pod must answer.
func (f *Fixture) Layout() []Shard {
	f.T.Helper()
	var shards []Shard
	followers := map[string][]corev1.Pod{}
	for _, pod := range f.Pods() {
		server, err := f.Ask(pod)
		require.NoError(f.T, err)
		myself := server.View.Myself()
		if len(myself.Slots) > 0 {
			shards = append(shards, Shard{Primary: pod, Member: myself})
		}
		followers[myself.PrimaryID] = append(followers[myself.PrimaryID], pod)
	}
	for i := range shards {
		shards[i].Replicas = followers[shards[i].Member.ID]
	}
	require.NotEmpty(f.T, shards, "no server owns a slot")
	slices.SortFunc(shards, func(a, b Shard) int { return a.Member.Slots[0].First - b.Member.Slots[0].First })
	return shards
}

// Serves holds when the pod's server is a primary with slots in a cluster that is up.
func (f *Fixture) Serves(pod corev1.Pod) Check {
	return func() error {
		server, err := f.Ask(pod)
		if err == nil && (server.View.Myself().Owned() == 0 || server.Info["cluster_state"] != "ok") {
			err = fmt.Errorf("%s is a %s with %d slots, cluster_state %s",
				pod.Name, server.Info["role"], server.View.Myself().Owned(), server.Info["cluster_state"])
		}
		return err
	}
}

// SlowSnapshots makes the servers spend perKey on each key of a full sync or a slot migration, so that
// a test can strike in the middle of one.
func (f *Fixture) SlowSnapshots(perKey time.Duration, pods ...corev1.Pod) {
	f.T.Helper()
	for _, pod := range pods {
		require.NoError(f.T, f.Do(pod, "CONFIG", "SET", "rdb-key-save-delay", perKey.Microseconds()).Err())
	}
}

// Migration is a server's record of a slot migration.
type Migration struct {
	// Operation is EXPORT on the source and IMPORT on the target.
	Operation, State string
}

// Running reports whether the migration has not ended yet.
func (m Migration) Running() bool {
	return !slices.Contains([]string{"success", "failed", "cancelled"}, m.State) //nolint:misspell // Valkey's word
}

// Migrations returns the slot migrations that a pod's server remembers.
func (f *Fixture) Migrations(pod corev1.Pod) ([]Migration, error) {
	jobs, err := f.Do(pod, "CLUSTER", "GETSLOTMIGRATIONS").Slice()
	migrations := make([]Migration, len(jobs))
	for i, job := range jobs {
		fields, _ := job.([]any)
		for pair := range slices.Chunk(fields, 2) {
			switch pair[0] {
			case "operation":
				migrations[i].Operation = fmt.Sprint(pair[1])
			case "state":
				migrations[i].State = fmt.Sprint(pair[1])
			}
		}
	}
	return migrations, err
}
