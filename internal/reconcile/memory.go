package reconcile

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
)

// memory is what passes over one cluster hand on to each other. Losing it costs time and nothing else.
type memory struct {
	uid     types.UID
	servers observe.Servers
	live    liveMemory
	starts  starts

	// passwords were read from the auth Secret at passwordsRead.
	passwords     engine.Passwords
	passwordsRead time.Time

	// settled is true if the last plan had nothing to do, so that a brief look may be enough.
	settled bool
	// progress sums up the work of the last pass, and progressed is when that last changed.
	progress   string
	progressed time.Time
	// staleWait grows while pass after pass finds its cache behind.
	staleWait time.Duration
	// blockedSince is zero unless every pass since then has met a stall.
	blockedSince time.Time
}

func (c *clusterController) remember(key types.NamespacedName, uid types.UID) *memory {
	c.mu.Lock()
	known := c.memories[key]
	c.mu.Unlock()
	if known != nil && known.uid == uid {
		return known
	}
	c.forget(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.memories[key] = &memory{uid: uid}
	return c.memories[key]
}

// forget drops a cluster's connections and series, and reports whether there were any.
func (c *clusterController) forget(key types.NamespacedName) bool {
	c.mu.Lock()
	known := c.memories[key]
	delete(c.memories, key)
	c.mu.Unlock()
	if known != nil {
		known.servers.Close()
		c.Metrics.Forget(key)
	}
	return known != nil
}
