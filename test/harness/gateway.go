//go:build sandbox

package harness

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const serviceNetwork = "10.96.0.0/16"

// ReachServicesAround keeps the tests' way to Services off a node, until restore or the end of the test. That way leads
// through one node's kube-proxy, and a ledger that is cut off with it cannot show what the other side loses.
// Connections to Services break when the way changes.
func (f *Fixture) ReachServicesAround(name string) (restore func()) {
	f.T.Helper()
	var node corev1.Node
	require.NoError(f.T, f.Client.Get(f.T.Context(), client.ObjectKey{Name: name}, &node))
	route, err := Run("", "ip", "route", "show", serviceNetwork)
	require.NoError(f.T, err)
	gateway := slices.IndexFunc(node.Status.Addresses, func(address corev1.NodeAddress) bool {
		return strings.Contains(route, " via "+address.Address+" ")
	})
	if gateway < 0 {
		return func() {}
	}
	operator, _ := f.Operator()
	require.NotEqual(f.T, name, operator.Spec.NodeName, "the way around leads through the operator's node")
	require.NoError(f.T, reachServicesThrough(operator.Status.HostIP))
	f.T.Logf("Services are reached through %s", operator.Spec.NodeName)
	return f.undoable(func() { assert.NoError(f.T, reachServicesThrough(node.Status.Addresses[gateway].Address)) })
}

func reachServicesThrough(gateway string) error {
	_, err := Run("", "ip", "route", "replace", serviceNetwork, "via", gateway)
	return err
}
