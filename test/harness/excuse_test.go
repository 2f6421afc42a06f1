package harness

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The slots of these keys are 3300, 3443 and 15495.
const ownKey, secondOwnKey, foreignKey = "b", "{user1000}.following", "a"

var testVictim = Victim{Pod: "cache-a", IP: "10.244.1.2", Slots: Slots{{0, 5460}}}

func TestWhatAFaultExcuses(t *testing.T) {
	const ms, other = time.Millisecond, "10.244.1.20"
	now, own := time.Now(), testVictim.IP
	crash, comeback, outvoted := testVictim.Crashed(now, now), testVictim.CameBack(now), testVictim.Outvoted(now)
	for name, c := range map[string]struct {
		excuse      Excuse
		key, host   string
		sent, acked time.Duration
		excused     bool
	}{
		"in flight":                         {crash, ownKey, own, -ms, 0, true},
		"its answer was read late":          {crash, ownKey, own, -ms, 100 * ms, true},
		"imported just before":              {crash, ownKey, other, -ms, 0, true},
		"too old to be in flight":           {crash, ownKey, own, -time.Second, -InFlight - ms, false},
		"taken by the successor":            {crash, ownKey, other, ms, 2 * ms, false},
		"of another shard":                  {crash, foreignKey, other, -ms, 0, false},
		"at a replica's crash":              {Victim{Pod: "cache-b", IP: other}.Crashed(now, now), ownKey, own, -ms, 0, false},
		"taken on coming back":              {comeback, ownKey, own, ms, 2 * ms, true},
		"taken under its DNS name":          {comeback, ownKey, "cache-a.cache.shop.svc", ms, 2 * ms, true},
		"taken under a longer name":         {comeback, ownKey, "cache-ab.cache.shop.svc", ms, 2 * ms, false},
		"the successor's, at a comeback":    {comeback, ownKey, other, ms, 2 * ms, false},
		"before a comeback":                 {comeback, ownKey, own, -2 * ms, -ms, false},
		"long after a comeback":             {comeback, ownKey, own, 6 * time.Second, 6 * time.Second, false},
		"taken while outvoted":              {outvoted, ownKey, own, 7 * time.Second, 7 * time.Second, true},
		"taken long after being outvoted":   {outvoted, ownKey, own, 9 * time.Second, 9 * time.Second, false},
		"another's, while one was outvoted": {outvoted, foreignKey, other, ms, 2 * ms, false},
	} {
		t.Run(name, func(t *testing.T) {
			lost := []Write{{Key: c.key, Host: c.host, Sent: now.Add(c.sent), At: now.Add(c.acked)}}
			assert.Equal(t, c.excused, len(c.excuse.Unexcused(lost)) == 0)
		})
	}
}

func TestAVictimIsKnownByItsSeatsName(t *testing.T) {
	view, err := parseView("a1 10.96.0.7:6380@16379,cache-seats.shop.svc myself,master - 0 0 1 connected 0-5460\n", "")
	require.NoError(t, err)
	victim := Victim{Pod: "cache-a", Seats: view.Myself().addresses()}
	for host, own := range map[string]bool{"10.96.0.7:6380": true, "cache-seats.shop.svc:6380": true, "cache-seats.shop.svc:6381": false} {
		assert.Equal(t, own, victim.acknowledged(Write{Host: host}), host)
	}
}

func TestAnExcuseIsBoundedForEachWriter(t *testing.T) {
	now := time.Now()
	first, second := Write{ownKey, testVictim.IP, now, now}, Write{secondOwnKey, testVictim.IP, now, now}
	lost := append(slices.Repeat([]Write{first}, 8), slices.Repeat([]Write{second}, 6)...)
	assert.Equal(t, []Write{first, first}, testVictim.Crashed(now, now).Unexcused(lost))
}

func TestSlots(t *testing.T) {
	slots, err := parseSlots([]string{"0-5460", "9000", "[9001->-abc]"})
	require.NoError(t, err)
	assert.Equal(t, "0-5460,9000", slots.String())
	assert.Equal(t, []int{3300, 3443, 15495}, []int{Slot(ownKey), Slot(secondOwnKey), Slot(foreignKey)})
}
