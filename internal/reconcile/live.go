package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// annotationFilesRevision is stamped on a pod to make its kubelet refresh the mounted files now,
// and not at its next sync a minute later.
const annotationFilesRevision = v1alpha1.ReservedPrefix + "files-revision"

// liveMemory saves work and paces retries. What is in force is in each node's status.live.
type liveMemory struct {
	acl   aclMemory
	tls   tlsMemory
	memos map[string]live.Memo
}

// applyLive brings settings, users and TLS material in force on the servers that answered.
func (p *pass) applyLive(ctx context.Context) (live.Outcome, error) {
	file := p.memory.live.acl.file
	target := live.Target{
		Settings:    engine.LiveSettings(engine.ServerSettings(p.intent.Accepted.Config.Settings, engine.Server{})),
		ACLRevision: file.Revision, Anonymous: file.Anonymous, TLSRevision: p.tls.revision,
	}
	servers := p.liveServers()

	var err error
	if !p.paused() {
		err = errors.Join(p.applySettings(ctx, target, servers), p.reloadFiles(ctx, target, servers))
	}
	p.memory.live.memos = make(map[string]live.Memo, len(servers))
	for _, server := range servers {
		p.memory.live.memos[server.Name] = server.Memo
	}
	outcome := live.Report(target, servers, p.now)
	outcome.Stall = cmp.Or(p.withdrawRefusedACL(servers), outcome.Stall)
	return outcome, err
}

// liveServers leaves out terminating pods, whose files the kubelet no longer refreshes.
func (p *pass) liveServers() []*live.Server {
	revision := p.revision()
	var servers []*live.Server
	for _, member := range p.members {
		if member.Pod.Phase != topology.PodRunning || member.Pod.Terminating {
			continue
		}
		node := member.Node
		version, _ := engine.ParseVersion(node.Status.Version) // the zero version stands for any
		servers = append(servers, &live.Server{
			Name:      member.Name,
			Reachable: member.Client != nil,
			Primary:   member.Info != nil && member.Info.Primary,
			Outdated:  member.Revision != revision || node.Spec.Lifecycle == v1alpha1.LifecycleLeaving,
			Settings:  live.Settings{Started: engine.LiveSettings(node.Spec.ValkeySettings), Record: node.Status.Live, Version: version},
			Memo:      p.memory.live.memos[member.Name],
		})
	}
	return servers
}

func (p *pass) applySettings(ctx context.Context, target live.Target, servers []*live.Server) error {
	// One wave for the replicas and one for the primaries.
	for range 2 {
		changes := live.PlanSettings(target.Settings, servers, p.now)
		if len(changes) == 0 {
			break
		}
		if err := inParallel(changes, func(change live.SettingsChange) error {
			return p.onServer(change.Server, func() error { return p.changeSettings(ctx, change) })
		}); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) changeSettings(ctx context.Context, change live.SettingsChange) error {
	server := change.Server
	if len(change.Set) > 0 {
		server.Record = change.Marked
		if err := p.recordLive(ctx, server); err != nil {
			return err
		}
		names := slices.Sorted(maps.Keys(change.Set))
		err := p.member(server.Name).Client.ApplySettings(ctx, change.Set)
		if refusal, refused := errors.AsType[valkey.RefusalError](err); refused {
			server.Memo.RefusedSettings = live.SettingsRefusal{Set: change.Set, Reason: refusal.Reason, At: p.now}
			log.FromContext(ctx).Info("the server refused settings", "node", server.Name, "settings", names, "reason", refusal.Reason)
			return nil
		} else if err != nil {
			return err
		}
		p.logLive(ctx, "apply-settings", "applied settings", server, "settings", names)
	}
	server.Record, server.Memo.RefusedSettings = change.Done, live.SettingsRefusal{}
	return p.recordLive(ctx, server)
}

func (p *pass) reloadFiles(ctx context.Context, target live.Target, servers []*live.Server) error {
	return inParallel(live.PlanReloads(target, servers, p.now), func(reload live.Reload) error {
		return p.onServer(reload.Server, func() error { return p.reload(ctx, target, reload) })
	})
}

func (p *pass) reload(ctx context.Context, target live.Target, reload live.Reload) error {
	server := reload.Server
	var missedACL, missedTLS string
	var err error
	if reload.ACL {
		if missedACL, err = p.reloadACL(ctx, target, server); err != nil {
			return err
		}
	}
	if reload.TLS {
		if missedTLS, err = p.reloadTLS(ctx, target, server); err != nil {
			return err
		}
	}
	if missed := cmp.Or(missedACL, missedTLS); missed == "" {
		server.Memo.Delivery = live.Delivery{}
	} else if server.Memo.Delivery.Missed(target, missed, p.now) {
		err = p.stampPod(ctx, p.member(server.Name).Object, target)
	}
	return errors.Join(err, p.recordLive(ctx, server))
}

// onServer runs work and leaves server.Record as it is stored, so that only stored progress is reported.
func (p *pass) onServer(server *live.Server, work func() error) error {
	node := p.member(server.Name).Node
	err := work()
	server.Record = node.Status.Live
	if err == nil {
		return nil
	}
	server.Memo.AuditedAt = time.Time{}
	if apierrors.IsNotFound(err) || node.Spec.Lifecycle == v1alpha1.LifecycleLeaving {
		return nil // it may stop at any moment
	}
	return fmt.Errorf("updating node %s in place: %w", server.Name, err)
}

func (p *pass) stampPod(ctx context.Context, pod *corev1.Pod, target live.Target) error {
	before := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	after := before.DeepCopy()
	// The time makes a repeated stamp a change too.
	after.Annotations = map[string]string{annotationFilesRevision: fmt.Sprintf("%s-%d", target.FilesRevision(), p.now.UnixMilli())}
	return p.client.Patch(ctx, after, client.MergeFrom(before))
}

func (p *pass) logLive(ctx context.Context, action, message string, server *live.Server, details ...any) {
	log.FromContext(ctx).WithValues("action", action, "node", server.Name).Info(message, details...)
	p.Metrics.Action(p.key, action)
}
