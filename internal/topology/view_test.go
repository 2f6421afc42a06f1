package topology

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func agreeingPair() (*View, []Summary) {
	primaryIP := netip.MustParseAddr("10.0.0.1")
	view := &View{Peers: map[ID]Peer{
		"primary": {IP: primaryIP, Epoch: 3, Slots: AllSlots()},
		"replica": {IP: netip.MustParseAddr("10.0.0.2"), Epoch: 3, Follows: "primary"},
	}}
	return view, []Summary{
		{ID: "primary", Healthy: true, Known: 2, Epoch: 3},
		{ID: "replica", Healthy: true, Known: 2, Epoch: 3, Upstream: primaryIP},
	}
}

func TestAViewExplainsOnlyServersThatAgreeWithIt(t *testing.T) {
	view, summaries := agreeingPair()
	assert.True(t, view.Explains(summaries))
	assert.False(t, view.Explains(summaries[:1]), "it lists a server that was not asked")

	for name, spoil := range map[string]func(*View, *Summary){
		"it is meeting someone": func(v *View, _ *Summary) { v.Handshakes = []netip.Addr{netip.IPv6Loopback()} },
		"it suspects someone": func(v *View, _ *Summary) {
			v.Peers["primary"] = Peer{IP: v.Peers["primary"].IP, Epoch: 3, Suspected: true}
		},
		"a server is unknown to it":  func(_ *View, s *Summary) { s.ID = "newcomer" },
		"a server is not healthy":    func(_ *View, s *Summary) { s.Healthy = false },
		"a server knows more":        func(_ *View, s *Summary) { s.Known++ },
		"a server has a newer epoch": func(_ *View, s *Summary) { s.Epoch++ },
		"a server was promoted":      func(_ *View, s *Summary) { s.Upstream = netip.Addr{} },
	} {
		view, summaries := agreeingPair()
		spoil(view, &summaries[1])
		assert.False(t, view.Explains(summaries), name)
	}
}

func TestViewsAreEqualOnlyIfEveryFieldIs(t *testing.T) {
	original, _ := agreeingPair()
	same, _ := agreeingPair()
	assert.True(t, original.Equal(same))

	for name, change := range map[string]func(*Peer){
		"IP":           func(p *Peer) { p.IP = p.IP.Next() },
		"Follows":      func(p *Peer) { p.Follows = "replica" },
		"Epoch":        func(p *Peer) { p.Epoch++ },
		"Slots":        func(p *Peer) { p.Slots = p.Slots.Lowest(1) },
		"Suspected":    func(p *Peer) { p.Suspected = true },
		"Unanswered":   func(p *Peer) { p.Unanswered = time.Second },
		"Disconnected": func(p *Peer) { p.Disconnected = true },
	} {
		other, _ := agreeingPair()
		peer := other.Peers["primary"]
		change(&peer)
		other.Peers["primary"] = peer
		assert.False(t, original.Equal(other), name)
	}
}

func TestAPeerIsReachedOnlyOverALinkThatStays(t *testing.T) {
	view, _ := agreeingPair()
	assert.True(t, view.Reaches("replica"))
	assert.False(t, view.Reaches("stranger"))

	view.Handshakes = []netip.Addr{view.Peers["replica"].IP}
	assert.False(t, view.Reaches("replica"), "it is being met again")
	assert.True(t, view.Reaches("primary"))

	view.Peers["primary"] = Peer{Disconnected: true}
	assert.False(t, view.Reaches("primary"))
}
