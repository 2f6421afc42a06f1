package seats

import (
	"cmp"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/snapshot"
)

// lingerTime outlasts kube-proxy's pause between two updates. A connection that it sends to a pod which has
// just gone is not refused, and some clients wait minutes for it.
const lingerTime = 1100 * time.Millisecond

// dialled reports whether new connections may still come to a member through its seat. The member loses that when it
// begins to leave. A knock cannot shorten the wait: each host has a kube-proxy of its own, and a stand-in has further seats.
func (a *announcing) dialled(member *snapshot.Member) bool {
	if member.Info.Announced.Port == 0 || a.Row == nil || member.Deleted {
		return false
	}
	if !member.Leaving() {
		return true
	}
	a.LeftAt[member.Name] = cmp.Or(a.seen.Memory.Seating.LeftAt[member.Name], a.seen.Now)
	return a.seen.Now.Sub(a.LeftAt[member.Name]) < lingerTime
}
