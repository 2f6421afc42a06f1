package reconcile

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

const (
	parallelActions = 16
	// sameIncident is the time within which lost slots are added to the last record of a loss.
	sameIncident = 10 * time.Second
)

// act carries out the plan. What the actions rest on is stored first, so that a successor to this
// process goes on with the same intent.
func (p *pass) act(ctx context.Context) error {
	actions := p.plan.Actions
	if p.holdPods {
		actions = slices.DeleteFunc(slices.Clone(actions), startsPod)
	}
	if len(actions) == 0 {
		return nil
	}
	lost := p.recordLoss(actions)
	if err := p.saveStatus(ctx); err != nil {
		return err
	}
	if !lost.Empty() {
		p.Metrics.DataLoss(p.key)
		p.event(nil, corev1.EventTypeWarning, "DataLost", fmt.Sprintf("every copy of slots %s is gone: their data was lost, and they come back empty", lost))
	}

	var acted atomic.Bool
	err := inParallel(actions, func(action topology.Action) error {
		node, err := p.perform(ctx, action)
		p.announce(ctx, action, node, err)
		if err == nil {
			acted.Store(true)
		}
		if err == nil || errors.Is(err, errPodRefused) {
			return nil
		}
		return fmt.Errorf("cannot %s: %w", action, err)
	})
	p.acted = acted.Load()
	p.obstruct(err)
	return nil
}

func startsPod(action topology.Action) bool {
	switch action.(type) {
	case topology.Create, topology.Start:
		return true
	default:
		return false
	}
}

// recordLoss puts the slots that actions give up on into the status, and returns those that are news.
func (p *pass) recordLoss(actions []topology.Action) topology.Slots {
	var lost, recent topology.Slots
	for _, action := range actions {
		if claim, ok := action.(topology.Claim); ok && claim.Lost {
			lost = lost.Union(claim.Slots)
		}
	}
	if lost.Empty() {
		return nil
	}
	if last := p.cluster.Status.LastDataLoss; last != nil && p.now.Sub(last.Time.Time) < sameIncident {
		recent, _ = topology.ParseSlots(last.Slots) // an unreadable record is replaced
	}
	p.cluster.Status.LastDataLoss = &v1alpha1.DataLoss{Time: metav1.NewTime(p.now).Rfc3339Copy(), Slots: lost.Union(recent).String()}
	return lost.Minus(recent)
}

// perform runs one action, and returns the node that it is about, if there is one.
func (p *pass) perform(ctx context.Context, action topology.Action) (*v1alpha1.ValkeyNode, error) {
	switch a := action.(type) {
	case topology.Create:
		return p.createNode(ctx, p.blueprint(a))
	case topology.Start:
		return p.member(a.Member).Node, p.startNode(ctx, p.member(a.Member).Node)
	case topology.Activate:
		return p.member(a.Member).Node, p.activate(ctx, p.member(a.Member).Node)
	case topology.Retire:
		return p.member(a.Member).Node, p.retire(ctx, p.member(a.Member), a)
	case topology.Release:
		return p.member(a.Member).Node, p.release(ctx, p.member(a.Member).Node)
	default:
		return nil, p.instruct(ctx, action)
	}
}

// instruct runs an action that is a command to servers.
func (p *pass) instruct(ctx context.Context, action topology.Action) error {
	switch a := action.(type) {
	case topology.Claim:
		return p.command(ctx, a.Member, func(server *valkey.Client) error { return claim(ctx, server, a) })
	case topology.Meet:
		// Meeting a stranger would merge two clusters, so the address is checked right before.
		address := netip.AddrPortFrom(p.member(a.Member).Pod.IP, engine.Port)
		return p.command(ctx, a.Member, func(*valkey.Client) error {
			return p.commandEach(ctx, a.From, func(server *valkey.Client) error { return server.Meet(ctx, address, engine.BusPort) })
		})
	case topology.Follow:
		return p.command(ctx, a.Member, func(server *valkey.Client) error { return server.Replicate(ctx, p.member(a.Primary).ID) })
	case topology.Failover:
		return p.command(ctx, a.Member, func(server *valkey.Client) error {
			if err := server.DeleteSlots(ctx, a.Frees); err != nil {
				return err
			}
			return server.Failover(ctx, a.Mode)
		})
	case topology.Forget:
		return p.commandEach(ctx, a.On, func(server *valkey.Client) error { return server.Forget(ctx, a.ID) })
	case topology.Migrate:
		return p.command(ctx, a.Source, func(server *valkey.Client) error {
			return server.Migrate(ctx, a.Slots, p.member(a.Target).ID)
		})
	case topology.Unassign:
		return p.command(ctx, a.Member, func(server *valkey.Client) error { return server.DeleteSlots(ctx, a.Slots) })
	case topology.CancelMigrations:
		return p.command(ctx, a.Source, func(server *valkey.Client) error { return server.CancelMigrations(ctx) })
	case topology.SetNodeTimeout:
		return p.command(ctx, a.Member, func(server *valkey.Client) error { return server.SetNodeTimeout(ctx, a.Timeout) })
	default:
		return fmt.Errorf("unknown action %T", action)
	}
}

func claim(ctx context.Context, server *valkey.Client, claim topology.Claim) error {
	if claim.Epoch > 0 {
		if err := server.SetEpoch(ctx, claim.Epoch); err != nil {
			return err
		}
		return server.AddSlots(ctx, claim.Slots)
	}
	for _, id := range claim.Displaces {
		if err := server.Forget(ctx, id); err != nil {
			return err
		}
	}
	if err := server.DeleteSlots(ctx, claim.Frees); err != nil {
		return err
	}
	if err := server.AddSlots(ctx, claim.Slots); err != nil {
		return err
	}
	return server.BumpEpoch(ctx)
}

// command runs send on a member's server, once that has shown that it is still the one that was observed.
func (p *pass) command(ctx context.Context, name string, send func(*valkey.Client) error) error {
	member := p.member(name)
	if err := member.Client.Expect(ctx, member.ID); err != nil {
		return err
	}
	return send(member.Client)
}

func (p *pass) commandEach(ctx context.Context, names []string, send func(*valkey.Client) error) error {
	return inParallel(names, func(name string) error { return p.command(ctx, name, send) })
}

// inParallel visits every item, whatever fails, and returns the errors in the items' order.
func inParallel[T any](items []T, visit func(T) error) error {
	errs := make([]error, len(items))
	workqueue.ParallelizeUntil(context.Background(), parallelActions, len(items), func(i int) { errs[i] = visit(items[i]) })
	return errors.Join(errs...)
}
