package valkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	// slowTimeout is for commands whose work grows with the data.
	slowTimeout      = 5 * time.Second
	maxFunctionBytes = 16 << 20
)

// Expect fails unless the server has the given ID. An address may have passed to another server since
// it was read.
func (c *Client) Expect(ctx context.Context, id topology.ID) error {
	question := command{"CLUSTER", "MYID"}
	if c.access.Standalone {
		question = command{"INFO", "server"}
	}
	reply, err := c.do(ctx, question...)
	if err != nil {
		return err
	}
	actual, _ := reply.ToString()
	if c.access.Standalone {
		actual = string(parseInfo(actual).ID)
	}
	if actual != string(id) {
		return fmt.Errorf("the server at %s is %s and no longer %s", c.address.Addr(), clip(actual, idLength), id)
	}
	return nil
}

func (c *Client) cluster(ctx context.Context, words ...string) error {
	_, err := c.do(ctx, append([]string{"CLUSTER"}, words...)...)
	return err
}

// SetEpoch gives a server that has met nobody its configuration epoch.
func (c *Client) SetEpoch(ctx context.Context, epoch uint64) error {
	return c.cluster(ctx, "SET-CONFIG-EPOCH", strconv.FormatUint(epoch, 10))
}

// BumpEpoch makes the server's claims outrank all others.
func (c *Client) BumpEpoch(ctx context.Context) error { return c.cluster(ctx, "BUMPEPOCH") }

// AddSlots has the server claim slots that it knows no owner of.
func (c *Client) AddSlots(ctx context.Context, slots topology.Slots) error {
	return c.cluster(ctx, append([]string{"ADDSLOTSRANGE"}, bounds(slots)...)...)
}

// DeleteSlots has the server believe that nobody owns slots.
func (c *Client) DeleteSlots(ctx context.Context, slots topology.Slots) error {
	if slots.Empty() {
		return nil
	}
	return c.cluster(ctx, append([]string{"DELSLOTSRANGE"}, bounds(slots)...)...)
}

// Meet joins the server's cluster with that of the server at address.
func (c *Client) Meet(ctx context.Context, address netip.AddrPort, busPort int) error {
	return c.cluster(ctx, "MEET", address.Addr().String(), strconv.Itoa(int(address.Port())), strconv.Itoa(busPort))
}

// Replicate makes the server a replica, which replaces its keys.
func (c *Client) Replicate(ctx context.Context, primary topology.ID) error {
	return c.cluster(ctx, "REPLICATE", string(primary))
}

// Forget removes a server from this one's view. It may have learned of that by gossip already.
func (c *Client) Forget(ctx context.Context, id topology.ID) error {
	return ignoreRefusal(c.cluster(ctx, "FORGET", string(id)), "Unknown node")
}

// Failover begins to promote the replica.
func (c *Client) Failover(ctx context.Context, mode topology.FailoverMode) error {
	if mode != topology.FailoverPlain {
		return c.cluster(ctx, "FAILOVER", strings.ToUpper(string(mode)))
	}
	// A server that has just joined can have a replica in another shard than its primary, until it next hears from it. If
	// it hears of the failover from the old primary first, each seems to follow the other, and Valkey loops for ever.
	// Taking an epoch is the one way to make a replica speak to all.
	replies, err := c.exchange(ctx, command{"CLUSTER", "BUMPEPOCH"}, command{"CLUSTER", "FAILOVER"})
	if err == nil {
		err = replies[1].Error()
	}
	if err != nil {
		return fmt.Errorf("CLUSTER FAILOVER: %w", err)
	}
	return nil
}

// Migrate starts a job that moves slots, with their keys, to target.
func (c *Client) Migrate(ctx context.Context, slots topology.Slots, target topology.ID) error {
	words := append([]string{"MIGRATESLOTS", "SLOTSRANGE"}, bounds(slots)...)
	return c.cluster(ctx, append(words, "NODE", string(target))...)
}

// Evict has a full server evict keys until it uses no more than bytes. The commands go in one write, so that
// no client meets the lower limit, and an operator that dies cannot leave it in force.
func (c *Client) Evict(ctx context.Context, bytes int64) error {
	const limit, tenacity = "maxmemory", "maxmemory-eviction-tenacity"
	was, err := c.Settings(ctx, []string{limit, tenacity})
	if err != nil {
		return err
	}
	replies, err := c.exchangeWithin(ctx, slowTimeout, maxReplyBytes,
		command{"CONFIG", "SET", limit, strconv.FormatInt(max(1, bytes), 10), tenacity, "100"}, command{"PING"},
		command{"CONFIG", "SET", limit, was[limit], tenacity, was[tenacity]})
	if err != nil {
		return err
	}
	return cmp.Or(replies[0].Error(), replies[2].Error())
}

// Functions returns the server's libraries, as RestoreFunctions takes them.
func (c *Client) Functions(ctx context.Context) (string, error) {
	replies, err := c.exchangeWithin(ctx, slowTimeout, maxFunctionBytes, command{"FUNCTION", "DUMP"})
	if err != nil {
		return "", err
	}
	return replies[0].ToString()
}

// RestoreFunctions adds libraries, in place of any with their names.
func (c *Client) RestoreFunctions(ctx context.Context, dump string) error {
	replies, err := c.exchangeWithin(ctx, slowTimeout, maxReplyBytes, command{"FUNCTION", "RESTORE", dump, "REPLACE"})
	if err != nil {
		return err
	}
	return replies[0].Error()
}

// CancelMigrations ends the server's exports, if they have not ended by themselves.
func (c *Client) CancelMigrations(ctx context.Context) error {
	return ignoreRefusal(c.cluster(ctx, "CANCELSLOTMIGRATIONS"), "No migrations ongoing")
}

// SetNodeTimeout sets cluster-node-timeout.
func (c *Client) SetNodeTimeout(ctx context.Context, timeout time.Duration) error {
	return c.ApplySettings(ctx, map[string]string{nodeTimeoutSetting: strconv.FormatInt(timeout.Milliseconds(), 10)})
}

// MarkRetired tells the pod's pre-stop hook that no slots will come to the server. A standalone's can only
// be told by closing the port.
func (c *Client) MarkRetired(ctx context.Context) error {
	if c.access.Standalone {
		defer c.Close()
		_, err := c.ShutOut(ctx)
		return err
	}
	return c.ApplySettings(ctx, map[string]string{"cluster-announce-human-nodename": engine.RetiredName})
}

// Shutdown ends the server. Success is a closed connection, so only a refusal is an error.
func (c *Client) Shutdown(ctx context.Context) error {
	if replies, err := c.exchange(ctx, command{"SHUTDOWN", "NOSAVE", "NOW"}); err == nil {
		return replies[0].Error()
	}
	return nil
}

func bounds(slots topology.Slots) []string {
	words := make([]string, 0, 2*len(slots))
	for _, r := range slots {
		words = append(words, strconv.Itoa(r.First), strconv.Itoa(r.Last))
	}
	return words
}

func ignoreRefusal(err error, text string) error {
	if refusal, refused := errors.AsType[*valkeygo.ValkeyError](err); refused && strings.Contains(refusal.Error(), text) {
		return nil
	}
	return err
}
