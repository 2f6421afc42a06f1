//go:build sandbox

package e2e

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/certs/certstest"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// sendsClientsTo holds when every server names each primary by a host that want accepts, and that address leads to it.
func sendsClientsTo(f *harness.Fixture, want func(host string) bool) harness.Check {
	return onEveryPod(f, func(pod corev1.Pod) error {
		client := f.Dial(harness.Address(pod), f.Access())
		defer client.Close()
		ranges, err := client.ClusterSlots(context.Background()).Result() //nolint:staticcheck // most clients still ask this way
		for _, slots := range ranges {
			primary := slots.Nodes[0]
			if host, _, _ := net.SplitHostPort(primary.Addr); !want(host) {
				return fmt.Errorf("%s sends clients to %s", pod.Name, primary.Addr)
			}
			if id, err := serverAt(f, primary.Addr); id != primary.ID {
				return fmt.Errorf("%s leads to %q and not to %s (%w)", primary.Addr, id, primary.ID, err)
			}
		}
		return err
	})
}

func serverAt(f *harness.Fixture, address string) (id string, err error) {
	client := f.Dial(address, f.Access())
	defer client.Close()
	return client.ClusterMyID(context.Background()).Result()
}

func sendsClientsToHost(f *harness.Fixture, want string) harness.Check {
	return sendsClientsTo(f, func(host string) bool { return host == want })
}

func sendsClientsToPods(f *harness.Fixture) harness.Check {
	return sendsClientsTo(f, func(host string) bool {
		return slices.ContainsFunc(f.Pods(), func(pod corev1.Pod) bool { return host == pod.Status.PodIP || host == pod.Name+"."+f.ServiceHost() })
	})
}

func sendsClientsToSeats(f *harness.Fixture) harness.Check {
	return sendsClientsTo(f, func(host string) bool {
		var service corev1.Service
		return f.Get(f.Name+"-seats", &service) == nil && host == service.Spec.ClusterIP
	})
}

func noExternal(spec *v1alpha1.ValkeyClusterSpec) { spec.External = nil }

func TestSwitchingAddresses(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	allowExternal(f)
	f.Start(2, 1, f.WithAdmin())
	f.ServeLoadBalancer(f.Name + "-ext")
	pods := f.Pods()
	gone := func(suffix string) harness.Check { return absent(f, f.Name+suffix, &corev1.Service{}) }
	edit := func(change harness.Change) func(*harness.Fixture) { return func(f *harness.Fixture) { f.Edit(change) } }
	addresses := func(to v1alpha1.Addresses) func(*harness.Fixture) {
		return func(f *harness.Fixture) { f.SetAddresses(to) }
	}
	for _, step := range []struct {
		name    string
		change  func(*harness.Fixture)
		inForce harness.Check
	}{
		{"to a name", edit(external(v1alpha1.External{Type: v1alpha1.ExternalNodePort, Host: harness.NodeName})), sendsClientsToHost(f, harness.NodeName)},
		{"back to pods", edit(noExternal), harness.All(sendsClientsToPods(f), gone("-ext"))},
		{"to stable", addresses(v1alpha1.AddressesStable), sendsClientsToSeats(f)},
		{"to a load balancer", edit(external(v1alpha1.External{Type: v1alpha1.ExternalLoadBalancer})), sendsClientsToHost(f, harness.BalancerIP)},
		{"to its name", edit(external(v1alpha1.External{Type: v1alpha1.ExternalLoadBalancer, Host: harness.BalancerName})), sendsClientsToHost(f, harness.BalancerName)},
		{"to a node", edit(external(v1alpha1.External{Type: v1alpha1.ExternalNodePort, Host: harness.NodeIP, Port: 30020})), sendsClientsToHost(f, harness.NodeIP)},
		{"back to stable", edit(noExternal), harness.All(sendsClientsToSeats(f), gone("-ext"))},
		{"a deleted Service comes back", func(f *harness.Fixture) { f.DeleteObject(&corev1.Service{ObjectMeta: f.Meta(f.Name + "-seats")}) }, sendsClientsToSeats(f)},
		{"off", addresses(v1alpha1.AddressesPod), harness.All(sendsClientsToPods(f), gone("-seats"))},
	} {
		f.Step(step.name, func(_ *testing.T, f *harness.Fixture) {
			f.WithoutLoss(func() {
				step.change(f)
				f.WaitConverged(step.inForce, f.SamePods(pods))
			})
		})
	}
}

// repairGoesOn kills a replica of a stalled cluster, and waits for its successor.
func repairGoesOn(f *harness.Fixture) {
	f.T.Helper()
	replica := f.Layout()[0].Replicas[0]
	f.Kill(replica)
	f.WaitSettled(f.Gone(replica))
}

func TestSeatsThatCannotBeHad(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	allowExternal(f)
	authority := certstest.NewAuthority(t, "team")
	issue := func(f *harness.Fixture, names ...string) {
		putSecret(f, "tls", authority.Issue(f.T, append(names, f.ServiceHost(), "*."+f.ServiceHost())).Data())
	}
	issue(f)
	trustAuthorities(f, authority)
	f.Start(1, 1, f.WithAdmin(), useSecret("tls"))
	ledger := f.StartLedger()

	f.Step("a quota on Services", func(_ *testing.T, f *harness.Fixture) {
		quota := &corev1.ResourceQuota{ObjectMeta: f.Meta("services")}
		quota.Spec.Hard = corev1.ResourceList{corev1.ResourceServices: resource.MustParse("1")}
		f.CreateObject(quota)
		f.Eventually("the quota to count", func() error {
			if err := f.Get(quota.Name, quota); err != nil || len(quota.Status.Used) > 0 {
				return err
			}
			return fmt.Errorf("its status is %v", quota.Status)
		})
		f.SetAddresses(v1alpha1.AddressesStable)
		f.WaitStalled("exceeded quota", "raise the namespace's ResourceQuota")
		repairGoesOn(f)
		f.DeleteObject(quota)
	})
	f.Step("a missing SAN", func(t *testing.T, f *harness.Fixture) {
		f.WaitStalled(fmt.Sprintf("missing SAN %q", f.SeatsHost()), "issue it again")
		repairGoesOn(f)
		assert.NoError(t, sendsClientsToPods(f)())
		issue(f, f.SeatsHost(), harness.NodeName)
		f.WaitConverged(sendsClientsToHost(f, f.SeatsHost()))
	})
	f.Step("a taken port", func(t *testing.T, f *harness.Fixture) {
		squatter := &corev1.Service{ObjectMeta: f.Meta("squatter")}
		squatter.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80, NodePort: 30042}}}
		f.CreateObject(squatter)
		f.Edit(external(v1alpha1.External{Type: v1alpha1.ExternalNodePort, Host: harness.NodeName, Port: 30040}))
		f.WaitStalled("30042", "choose another external.port")
		repairGoesOn(f)
		assert.NoError(t, sendsClientsToHost(f, f.SeatsHost())())
		f.DeleteObject(squatter)
		f.WaitConverged(sendsClientsToHost(f, harness.NodeName))
		assert.Equal(t, &v1alpha1.ExternalStatus{Host: harness.NodeName, Port: 30040}, f.Cluster().Status.External)
	})
	f.Step("a certificate that drops the host", func(t *testing.T, f *harness.Fixture) {
		issue(f, f.SeatsHost())
		f.WaitStalled(fmt.Sprintf("missing SAN %q", harness.NodeName), "the nodes keep the previous one")
		assert.NoError(t, sendsClientsToHost(f, harness.NodeName)())
	})
	ledger.Verify()
}

func TestALoneMemberAnswersWhereItsPredecessorDid(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.SetAddresses(v1alpha1.AddressesStable)
	f.Start(1, 0)
	member := f.Layout()[0].Member
	seat := net.JoinHostPort(member.IP, member.Port)
	f.WithoutLoss(func() { f.Roll(func() { f.SetVersion(harness.NewVersion) }) })
	successor := f.Layout()[0].Member.ID
	f.Eventually("the old address to lead to the new server", func() error {
		if id, err := serverAt(f, seat); id != successor {
			return fmt.Errorf("it leads to %q (%w)", id, err)
		}
		return nil
	})

	first, err := strconv.Atoi(member.Port)
	require.NoError(t, err)
	_, err = net.DialTimeout("tcp", net.JoinHostPort(member.IP, strconv.Itoa(first+2)), 3*time.Second)
	assert.ErrorIs(t, err, syscall.ECONNREFUSED, "an empty seat")
}

// A seat that closed would open again for its stand-in, just when its clients dial, and kube-proxy swallows such a dial.
func TestAScaleInClosesNoSeat(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.SetAddresses(v1alpha1.AddressesStable)
	f.Start(2, 0)
	var seats []string
	for _, shard := range f.Layout() {
		seats = append(seats, net.JoinHostPort(shard.Member.IP, shard.Member.Port))
	}
	stop := f.Watch("every seat takes connections", func() error {
		for _, seat := range seats {
			connection, err := net.DialTimeout("tcp", seat, 3*time.Second)
			if err == nil {
				err = connection.Close()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	f.WithoutLoss(func() {
		f.Edit(harness.Shards(1))
		f.WaitConverged()
	})
	stop()
}

func TestShippedRoles(t *testing.T) {
	t.Parallel()
	const password = "correct horse"
	f := harness.New(t)
	roles := []string{"application", "reader", "diagnosis"}
	changes := []harness.Change{f.WithAdmin()}
	for _, role := range roles {
		changes = append(changes, bindShippedRole(f, role, password))
	}
	f.Start(1, 0, changes...)
	for _, test := range []struct {
		command []any
		allowed []string
	}{
		{[]any{"INFO"}, roles},
		{[]any{"CLUSTER", "SHARDS"}, roles},
		{[]any{"GET", "key:1"}, roles[:2]},
		{[]any{"SCAN", 0}, roles[:2]},
		{[]any{"EVAL_RO", "return redis.call('GET', KEYS[1])", 1, "key:1"}, roles[:2]},
		{[]any{"PUBSUB", "CHANNELS"}, roles[:2]},
		{[]any{"SET", "other", 1}, roles[:1]},
		{[]any{"PUBLISH", "news", 1}, roles[:1]},
		{[]any{"SCRIPT", "LOAD", "return 1"}, roles[:1]},
		{[]any{"EVAL", "return 1", 0}, roles[:1]},
		{[]any{"SLOWLOG", "GET"}, roles[2:]},
		{[]any{"LATENCY", "LATEST"}, roles[2:]},
		{[]any{"CLUSTER", "SLOT-STATS", "SLOTSRANGE", 0, 1}, roles[2:]},
		{[]any{"FLUSHALL"}, nil},
		{[]any{"FUNCTION", "FLUSH"}, nil},
		{[]any{"SCRIPT", "DEBUG", "SYNC"}, nil},
		{[]any{"KEYS", "*"}, nil},
		{[]any{"CONFIG", "GET", "primaryauth"}, nil},
		{[]any{"CLIENT", "PAUSE", 1}, nil},
		{[]any{"CLUSTER", "DELSLOTS", 0}, nil},
	} {
		for _, role := range roles {
			client := f.Dial(harness.Address(f.Pods()[0]), harness.Access{Username: role, Password: password})
			if err := client.Do(t.Context(), test.command...).Err(); slices.Contains(test.allowed, role) {
				assert.NoError(t, err, "%s: %v", role, test.command)
			} else {
				assert.ErrorContains(t, err, "NOPERM", "%s: %v", role, test.command)
			}
			assert.NoError(t, client.Close())
		}
	}

	// Every library must get as far as a write, and be refused only that.
	for _, role := range roles[1:] {
		f.RequireOnlyRefused(harness.Way{Host: f.ServiceHost(), Port: 6379, Username: role, Password: password}, "set")
	}
}
