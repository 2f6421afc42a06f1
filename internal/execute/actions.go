package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/plan"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// promotionPoll is how often a server is asked whether its failover has ended.
const promotionPoll = 5 * time.Millisecond

// These need no report of their own: the record, or the write of it that failed, speaks for them.
var errPodRefused, errUnrecorded = errors.New("the pod was refused"), errors.New("what it rests on is not on record")

func (r *run) act(ctx context.Context) {
	actions := r.plan.Actions
	nodes, errs := make([]*v1alpha1.ValkeyNode, len(actions)), make([]error, len(actions))
	r.Pace.Each(parallelActions, len(actions), func(i int) { nodes[i], errs[i] = r.perform(ctx, actions[i]) })
	// OK only means that a failover has begun.
	deadline := r.Pace.Now().Add(valkey.Timeout)
	for i, action := range actions {
		if failover, ok := action.(topology.Failover); ok && errs[i] == nil {
			errs[i] = r.awaitPromotion(ctx, failover.Member, deadline)
		}
		logger := log.FromContext(ctx).WithValues("action", topology.Kind(action))
		if nodes[i] != nil {
			logger = logger.WithValues("node", nodes[i].Name)
		}
		if errs[i] == nil {
			logger.Info(action.String())
			r.outcome.Done = append(r.outcome.Done, plan.Done{Action: action, Node: nodes[i]})
			continue
		}
		logger.Info("failed to "+action.String(), "error", errs[i].Error())
		if !errors.Is(errs[i], errPodRefused) && !errors.Is(errs[i], errUnrecorded) {
			r.outcome.Failures = append(r.outcome.Failures, fmt.Errorf("cannot %s: %w", action, errs[i]))
		}
	}
}

func (r *run) awaitPromotion(ctx context.Context, member string, deadline time.Time) error {
	for ; ; r.Pace.Sleep(promotionPoll) {
		if info, err := r.Pool.Server(member).Replication(ctx); err != nil || info.Primary {
			return err
		}
		if r.Pace.Now().After(deadline) {
			return fmt.Errorf("the replica was not promoted within %s", valkey.Timeout)
		}
	}
}

// perform runs one action, and returns the node that it is about, if there is one.
func (r *run) perform(ctx context.Context, action topology.Action) (*v1alpha1.ValkeyNode, error) {
	on := func(member string, send func(valkey.Server) error) (*v1alpha1.ValkeyNode, error) {
		return r.node(member), r.command(ctx, member, send)
	}
	switch a := action.(type) {
	case plan.Create:
		return r.createNode(ctx, a)
	case topology.Start:
		return r.node(a.Member), r.startNode(ctx, r.node(a.Member))
	case plan.Rehouse:
		return a.Node, r.Client.Create(ctx, a.Node.DeepCopy())
	case topology.Unhouse:
		return r.node(a.Member), r.dismiss(ctx, plan.Dismissal{Member: r.seen.Member(a.Member), Release: true})
	case topology.Revive:
		return r.node(a.Member), r.revive(ctx, a)
	case topology.Outrank:
		return on(a.Member, func(server valkey.Server) error { return server.BumpEpoch(ctx) })
	case topology.Free:
		return r.node(a.Member), r.free(ctx, a)
	case topology.Discard:
		return nil, r.deleteExactly(ctx, r.seen.Claim(a.Claim))
	case topology.Activate:
		return r.node(a.Member), r.setLifecycle(ctx, a.Member, v1alpha1.LifecycleActive)
	case topology.Retire:
		return r.node(a.Member), r.retire(ctx, a)
	case topology.Release:
		return r.node(a.Member), r.release(ctx, r.node(a.Member))
	case topology.Claim:
		// A loss must not be silent, and a first slot settles the shape that the status holds.
		if r.outcome.Unrecorded && (a.Lost || r.plan.Status.TargetSpec != nil) {
			return r.node(a.Member), errUnrecorded
		}
		return on(a.Member, func(server valkey.Server) error { return claim(ctx, server, a) })
	case topology.Unseal:
		settings := engine.UnsealSettings(live.Settings{Started: r.seen.Member(a.Member).Started, Record: r.node(a.Member).Status.Live}.InForce())
		if r.seen.Member(a.Member).Info.Held {
			maps.Copy(settings, engine.ReleaseSettings(r.plan.Live.Target.Settings))
		}
		return on(a.Member, func(server valkey.Server) error { return server.ApplySettings(ctx, settings) })
	case topology.Meet:
		// Meeting a stranger would merge two clusters, so the address is checked right before.
		address := netip.AddrPortFrom(r.seen.Member(a.Member).Pod.IP, engine.Port)
		return on(a.Member, func(valkey.Server) error {
			return r.commandEach(ctx, a.From, func(server valkey.Server) error { return server.Meet(ctx, address, engine.BusPort) })
		})
	case topology.Follow:
		return on(a.Member, func(server valkey.Server) error { return server.Replicate(ctx, r.seen.Member(a.Primary).ID) })
	case topology.Failover:
		if a.Mode == topology.FailoverPlain {
			// Should this fail, and the process end, its successor reports a loss too many.
			_ = r.record(ctx, r.node(a.Member), func(status *v1alpha1.ValkeyNodeStatus) { status.Stale = false })
		}
		return on(a.Member, func(server valkey.Server) error {
			if err := server.DeleteSlots(ctx, a.Frees); err != nil {
				return err
			}
			return server.Failover(ctx, a.Mode)
		})
	case topology.StepDown:
		return r.node(a.Member), r.stepDown(ctx, a)
	case topology.Reopen:
		server := r.Pool.Server(a.Member)
		if server == nil {
			return nil, errors.New("another pod has its address")
		}
		return r.node(a.Member), server.Reopen(ctx, r.seen.Member(a.Member).ID)
	case topology.Promote:
		return r.node(a.Member), r.promote(ctx, a)
	case topology.Relabel:
		return r.node(a.Member), client.IgnoreNotFound(r.relabel(ctx, a))
	case topology.Replicate:
		return r.node(a.Member), r.replicate(ctx, a)
	case topology.Forget:
		return nil, r.commandEach(ctx, a.On, func(server valkey.Server) error { return server.Forget(ctx, a.ID) })
	case topology.Migrate:
		if a.EvictTo > 0 {
			if node, err := on(a.Target, func(server valkey.Server) error { return server.Evict(ctx, a.EvictTo) }); err != nil {
				return node, err
			}
		}
		return on(a.Source, func(server valkey.Server) error { return server.Migrate(ctx, a.Slots, r.seen.Member(a.Target).ID) })
	case topology.CopyFunctions:
		return on(a.Source, func(source valkey.Server) error {
			dump, err := source.Functions(ctx)
			if err != nil {
				return err
			}
			return r.command(ctx, a.Target, func(target valkey.Server) error { return target.RestoreFunctions(ctx, dump) })
		})
	case topology.Unassign:
		return on(a.Member, func(server valkey.Server) error { return server.DeleteSlots(ctx, a.Slots) })
	case topology.CancelMigrations:
		return on(a.Source, func(server valkey.Server) error { return server.CancelMigrations(ctx) })
	case topology.SetNodeTimeout:
		return on(a.Member, func(server valkey.Server) error { return server.SetNodeTimeout(ctx, a.Timeout) })
	default:
		return nil, fmt.Errorf("unknown action %T", action)
	}
}

func claim(ctx context.Context, server valkey.Server, claim topology.Claim) error {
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

func (r *run) commandEach(ctx context.Context, names []string, send func(valkey.Server) error) error {
	errs := make([]error, len(names))
	r.Pace.Each(parallelActions, len(names), func(i int) { errs[i] = r.command(ctx, names[i], send) })
	return errors.Join(errs...)
}
