//go:build sandbox

package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// The amount of data that Start stores.
const (
	DefaultKeys = 3000
	ValueSize   = 1000
)

const batchSize = 500

// Store writes the keys key:0 to key:count-1, each of ValueSize bytes, to a settled cluster, and
// returns once every replica has them.
func (f *Fixture) Store(count int) {
	f.T.Helper()
	keys := make([]string, count)
	for i := range keys {
		keys[i] = "key:" + strconv.Itoa(i)
	}
	padding := strings.Repeat(".", ValueSize)
	require.NoError(f.T, f.inBatches(keys, func(owner Member, replicas int, batch []string) error {
		commands := make([][]any, len(batch), len(batch)+1)
		for i, key := range batch {
			commands[i] = []any{"SET", key, key + padding[len(key):]}
		}
		commands = append(commands, []any{"WAIT", replicas, (batchTimeout / 2).Milliseconds()})
		replies, err := f.pipeline(owner.address(), batchTimeout, commands...)
		if err != nil {
			return err
		}
		copies, err := replies[len(batch)].Int()
		if err == nil && copies < replicas {
			err = fmt.Errorf("%d of %d replicas of %s confirmed the keys", copies, replicas, owner.IP)
		}
		return err
	}), "storing keys")
	f.state.stored = keys
}

// Stored returns the keys of the last Store.
func (f *Fixture) Stored() []string { return f.state.stored }

// RequireStored fails the test if a stored key is gone or changed.
func (f *Fixture) RequireStored() {
	f.T.Helper()
	require.NotEmpty(f.T, f.state.stored, "the scenario stored no keys")
	if missing := f.Missing(f.state.stored); len(missing) > 0 {
		f.fail("%d of %d stored keys are lost, such as %s in slot %d", len(missing), len(f.state.stored), missing[0], Slot(missing[0]))
	}
}

// Missing returns those keys whose value does not start with the key itself, as Store and the ledger
// write it. It waits for slots that are down or on the move, but takes a server's answer as final.
func (f *Fixture) Missing(keys []string) []string {
	f.T.Helper()
	var missing []string
	f.Eventually("every slot to be readable", func() error {
		missing = nil
		return f.inBatches(keys, func(owner Member, _ int, batch []string) error {
			commands := make([][]any, len(batch))
			for i, key := range batch {
				commands[i] = []any{"GETRANGE", key, 0, len(key) - 1}
			}
			replies, err := f.pipeline(owner.address(), batchTimeout, commands...)
			if err != nil {
				return err
			}
			for i, reply := range replies {
				if reply.Val() != batch[i] {
					missing = append(missing, batch[i])
				}
			}
			return nil
		})
	})
	return missing
}

func (f *Fixture) inBatches(keys []string, send func(owner Member, replicas int, batch []string) error) error {
	view, err := f.ownerView(0, questionTimeout)
	if err != nil {
		return err
	}
	byOwner := map[string][]string{}
	for _, key := range keys {
		owner, err := view.Owner(Slot(key))
		if err != nil {
			return err
		}
		byOwner[owner.ID] = append(byOwner[owner.ID], key)
	}
	for _, owner := range view {
		for batch := range slices.Chunk(byOwner[owner.ID], batchSize) {
			if err := send(owner, len(view.replicasOf(owner)), batch); err != nil {
				return err
			}
		}
	}
	return nil
}
