package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// InFlight is how long before a crash a write may have been acknowledged and not yet replicated.
const InFlight = 500 * time.Millisecond

const (
	clock = "15:04:05.000"
	// ledgerPause follows each write of StartLedger's writers.
	ledgerPause = 40 * time.Millisecond
	// nodeTimeout is how long Valkey waits for a ping's answer. A ping is due within half of it.
	nodeTimeout = 5 * time.Second
)

// Write is a key whose SET was acknowledged.
type Write struct {
	Key string
	// Host acknowledged it: an IP address, a DNS name that starts with a pod's, or a seat with its port.
	Host string
	// The server took the write between Sent and At.
	Sent, At time.Time
}

// String says when and where the write went.
func (w Write) String() string {
	return fmt.Sprintf("%s (slot %d, acknowledged by %s at %s)", w.Key, Slot(w.Key), w.Host, w.At.Format(clock))
}

// Victim is a server that an injected fault has struck.
type Victim struct {
	Pod, IP string
	// Seats are the addresses that it announced, with their ports.
	Seats []string
	// Slots are those that it owned or was importing just before, by its own word.
	Slots Slots
}

func (v Victim) acknowledged(write Write) bool {
	return write.Host == v.IP || slices.Contains(v.Seats, write.Host) || strings.HasPrefix(write.Host, v.Pod+".")
}

// Excuse allows the loss of a few writes to one server. It rests only on a fault that the test injected and on what
// servers told their clients, never on the operator's opinion.
type Excuse struct {
	why    string
	victim Victim
	// inherited also covers what others acknowledged for the victim's slots.
	inherited bool
	from, to  time.Time
	// worth bounds the loss, as a time of writing at full pace.
	worth time.Duration
}

// Crashed excuses what a victim had not replicated when a fault took effect, between began and struck. That
// includes the end of an import, which the exporter acknowledged. What is sent later must be kept by the successor.
func (v Victim) Crashed(began, struck time.Time) Excuse {
	return Excuse{why: "in flight at a crash", victim: v, inherited: true, from: began.Add(-InFlight), to: struck, worth: InFlight / 2}
}

// Outvoted excuses a primary whose replica was cut off together with most primaries. Those elect the replica, while
// the victim takes writes until its next ping has timed out.
func (v Victim) Outvoted(cut time.Time) Excuse {
	const noticed = nodeTimeout/2 + nodeTimeout
	return Excuse{why: "taken by an outvoted primary", victim: v, from: cut.Add(-InFlight), to: cut.Add(noticed + InFlight), worth: noticed + InFlight}
}

// CameBack excuses a primary that was replaced during an outage, and takes writes until a ping tells it so.
func (v Victim) CameBack(ended time.Time) Excuse {
	return Excuse{why: "taken by a primary that came back", victim: v, from: ended, to: ended.Add(nodeTimeout), worth: nodeTimeout / 2}
}

// Noticeable reports whether an outage is long enough for Valkey to replace a primary. A shorter one excuses nothing.
func Noticeable(outage time.Duration) bool { return outage > nodeTimeout/2 }

// String names the victim, the window and the bound.
func (e Excuse) String() string {
	return fmt.Sprintf("%s (%s, %s to %s, at most %d a writer)", e.why, e.victim.Pod, e.from.Format(clock), e.to.Format(clock), e.limit())
}

func (e Excuse) limit() int { return int(e.worth / ledgerPause) }

func (e Excuse) covers(write Write) bool {
	concerned := e.victim.acknowledged(write) || e.inherited && e.victim.Slots.Has(Slot(write.Key))
	return concerned && !write.At.Before(e.from) && !write.Sent.After(e.to)
}

// Unexcused returns those lost writes of a StartLedger that are outside the excuse or beyond its bound.
func (e Excuse) Unexcused(lost []Write) []Write {
	var rest []Write
	spent := map[int]int{} // by slot, of which each writer has one
	for _, write := range lost {
		if slot := Slot(write.Key); e.covers(write) && spent[slot] < e.limit() {
			spent[slot]++
		} else {
			rest = append(rest, write)
		}
	}
	return rest
}
