package topology

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

func TestAHandoverWaitsAMomentForANewServerToMeetBoth(t *testing.T) {
	failovers := func(sinceItsStart time.Duration, newcomersView map[ID]Peer, evicted bool) []Failover {
		view := map[ID]Peer{"primary": {Epoch: 1, Slots: AllSlots()}, "heir": {Follows: "primary"}, "newcomer": {}}
		primary, heir, newcomer := serving("primary", 0, view), serving("heir", 0, view), serving("newcomer", 1, newcomersView)
		primary.Pod.IP, heir.Pod.IP = netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2")
		primary.Deleted, primary.Pod.Terminating, primary.Pod.Cordoned, primary.Server.Online = evicted, evicted, true, []netip.Addr{heir.Pod.IP}
		heir.Server.LinkUp, heir.Server.CaughtUp, heir.Server.Upstream = true, true, primary.Pod.IP
		newcomer.Lifecycle, newcomer.Pod.Since, newcomer.Server.Keys = v1alpha1.LifecycleJoining, time.Now().Add(-sinceItsStart), 0
		return planned[Failover](Desired{Shards: 2, Replicas: 1}, primary, heir, newcomer)
	}
	halfway := map[ID]Peer{"newcomer": {}, "primary": {Epoch: 1, Slots: AllSlots()}}
	acquainted := map[ID]Peer{"newcomer": {}, "primary": {Epoch: 1, Slots: AllSlots()}, "heir": {Follows: "primary"}}
	assert.Empty(t, failovers(time.Second, halfway, false))
	assert.Len(t, failovers(time.Second, acquainted, false), 1)
	assert.Len(t, failovers(time.Minute, halfway, false), 1)
	assert.Len(t, failovers(time.Second, halfway, true), 1)
}
