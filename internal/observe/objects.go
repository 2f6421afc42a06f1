// Package observe joins Kubernetes objects and the servers' answers into the planners' input.
package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// NodesByCluster is the cache index of ValkeyNodes by spec.clusterName.
const NodesByCluster = "spec.clusterName"

// Member is everything that is known of one ValkeyNode.
type Member struct {
	topology.Member
	Node *v1alpha1.ValkeyNode
	// Object is the node's pod, or nil.
	Object *corev1.Pod
	// Client and Info are nil unless the server answered.
	Client *valkey.Client
	Info   *valkey.Info
}

// Source reads Kubernetes.
type Source struct {
	Cache client.Reader
	// API is read in place of Cache if it is set. A stale cache must not cause what cannot be undone.
	API client.Reader
}

// Members returns a cluster's members by name, as far as Kubernetes knows them.
func (s Source) Members(ctx context.Context, cluster *v1alpha1.ValkeyCluster) ([]*Member, error) {
	nodes, err := s.Nodes(ctx, client.ObjectKeyFromObject(cluster))
	if err != nil {
		return nil, err
	}
	return s.Describe(ctx, slices.DeleteFunc(nodes, func(node *v1alpha1.ValkeyNode) bool { return !metav1.IsControlledBy(node, cluster) }))
}

// Nodes returns the ValkeyNodes that name a cluster, whoever owns them.
func (s Source) Nodes(ctx context.Context, cluster client.ObjectKey) ([]*v1alpha1.ValkeyNode, error) {
	var cached v1alpha1.ValkeyNodeList
	err := s.Cache.List(ctx, &cached, client.InNamespace(cluster.Namespace), client.MatchingFields{NodesByCluster: cluster.Name})
	found := cached.Items
	if err == nil && s.API != nil {
		found, err = s.currentNodes(ctx, cluster, cached.Items)
	}
	if err != nil {
		return nil, fmt.Errorf("listing ValkeyNodes: %w", err)
	}
	var nodes []*v1alpha1.ValkeyNode
	for i := range found {
		if found[i].Spec.ClusterName == cluster.Name {
			nodes = append(nodes, &found[i])
		}
	}
	slices.SortFunc(nodes, func(a, b *v1alpha1.ValkeyNode) int { return cmp.Compare(a.Name, b.Name) })
	return nodes, nil
}

// currentNodes lists by label, so that a failover does not wait for the nodes of every cluster in the
// namespace. The cache knows of those that have lost their labels.
func (s Source) currentNodes(ctx context.Context, cluster client.ObjectKey, cached []v1alpha1.ValkeyNode) ([]v1alpha1.ValkeyNode, error) {
	var list v1alpha1.ValkeyNodeList
	if err := s.API.List(ctx, &list, client.InNamespace(cluster.Namespace), client.MatchingLabels(resources.ClusterLabels(cluster.Name))); err != nil {
		return nil, err
	}
	listed := sets.New[string]()
	for i := range list.Items {
		listed.Insert(list.Items[i].Name)
	}
	for i := range cached {
		if listed.Has(cached[i].Name) {
			continue
		}
		var node v1alpha1.ValkeyNode
		if err := s.API.Get(ctx, client.ObjectKeyFromObject(&cached[i]), &node); err == nil {
			list.Items = append(list.Items, node)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return list.Items, nil
}

// Describe joins the nodes of one cluster with their pods and hosts.
func (s Source) Describe(ctx context.Context, nodes []*v1alpha1.ValkeyNode) ([]*Member, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	var listed corev1.PodList
	if s.API != nil {
		labels := client.MatchingLabels(resources.ClusterLabels(nodes[0].Spec.ClusterName))
		if err := s.API.List(ctx, &listed, client.InNamespace(nodes[0].Namespace), labels); err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
	}
	pods := make(map[string]*corev1.Pod, len(listed.Items))
	for i := range listed.Items {
		pods[listed.Items[i].Name] = &listed.Items[i]
	}

	members := make([]*Member, len(nodes))
	for i, node := range nodes {
		pod, err := s.pod(ctx, node, pods[node.Name])
		if err != nil {
			return nil, err
		}
		members[i] = newMember(node, pod)
		if pod != nil && pod.Spec.NodeName != "" {
			host, err := s.host(ctx, pod.Spec.NodeName)
			if err != nil {
				return nil, err
			}
			describeHost(&members[i].Pod, host)
		}
	}
	return members, nil
}

// pod returns the node's own pod, or nil. One that has lost its labels is missing from the list, and is
// not gone for that.
func (s Source) pod(ctx context.Context, node *v1alpha1.ValkeyNode, listed *corev1.Pod) (*corev1.Pod, error) {
	pod := listed
	if pod == nil {
		pod = &corev1.Pod{}
		if err := cmp.Or(s.API, s.Cache).Get(ctx, client.ObjectKeyFromObject(node), pod); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
	}
	if string(pod.UID) == node.Status.PodUID || node.Status.PodUID == "" && metav1.IsControlledBy(pod, node) {
		return pod, nil
	}
	return nil, nil
}

// host returns a Kubernetes node, or nil if it is deleted. Bad news from the cache is confirmed.
func (s Source) host(ctx context.Context, name string) (*corev1.Node, error) {
	host := &corev1.Node{}
	err := s.Cache.Get(ctx, client.ObjectKey{Name: name}, host)
	if s.API != nil && (err != nil || hostState(host) != topology.HostReady) {
		host = &corev1.Node{}
		err = s.API.Get(ctx, client.ObjectKey{Name: name}, host)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return host, nil
}

func newMember(node *v1alpha1.ValkeyNode, pod *corev1.Pod) *Member {
	slots, _ := topology.ParseSlots(node.Status.Slots) // a record that was tampered with is as good as none
	limit, _ := menu.ParseQuantity(node.Spec.Memory)
	return &Member{Node: node, Object: pod, Member: topology.Member{
		Name:        node.Name,
		Shard:       int(node.Spec.ShardIndex),
		Lifecycle:   node.Spec.Lifecycle,
		Join:        v1alpha1.JoinType(node.Labels[v1alpha1.LabelJoinType]),
		Revision:    menu.NodeRevision(node.Spec),
		Attempt:     int(node.Spec.Attempt),
		MemoryLimit: limit.Value(),
		Deleted:     node.DeletionTimestamp != nil,
		ID:          topology.ID(node.Status.NodeID),
		LastSlots:   slots,
		Pod:         describePod(node, pod),
	}}
}

// ForPlanner returns the planner's view of members.
func ForPlanner(members []*Member) []topology.Member {
	planned := make([]topology.Member, len(members))
	for i, member := range members {
		planned[i] = member.Member
	}
	return planned
}
