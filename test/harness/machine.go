//go:build sandbox

package harness

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var machines atomic.Int32

// Machine makes a network namespace on the nodes' network until the test ends, and returns the words that run a command
// in it. One that is outside has no route to pods or cluster IPs. Applications need an address each, as in a real
// cluster, since Linux rations by address the ICMP with which kube-proxy refuses a connection.
func (f *Fixture) Machine(outside bool) []string {
	f.T.Helper()
	number := machines.Add(1) % 100
	name := fmt.Sprint("machine", number)
	f.T.Cleanup(func() {
		_, err := Run(fmt.Sprintf("link delete %s\nnetns delete %[1]s\n", name), "ip", "-batch", "-")
		assert.NoError(f.T, err)
	})
	_, err := Run(fmt.Sprintf("netns add %s\nlink add %[1]s type veth peer name eth0 netns %[1]s\nlink set %[1]s master sandbox up\n", name), "ip", "-batch", "-")
	require.NoError(f.T, err)
	// Its hardware address is fixed too, since the nodes may remember that of an earlier one.
	setup := []string{
		"link set lo up", fmt.Sprintf("link set eth0 address 02:00:00:00:00:%02x up", number), fmt.Sprintf("address add 10.200.0.%d/24 dev eth0", 101+number),
	}
	if !outside {
		setup = append(setup, fmt.Sprintf("route add %s via 10.200.0.%d", serviceNetwork, 11+number%3))
		for node := 1; node <= 3; node++ {
			setup = append(setup, fmt.Sprintf("route add 10.244.%d.0/24 via 10.200.0.%d", node, 10+node))
		}
	}
	_, err = Run(strings.Join(setup, "\n")+"\n", "ip", "-netns", name, "-batch", "-")
	require.NoError(f.T, err)
	return []string{"nsenter", "--net=/run/netns/" + name}
}
