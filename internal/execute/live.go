package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/plan"
	"github.com/valkeyoperator/valkey-operator/internal/seats"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// annotationFilesRevision is stamped on a pod to make its kubelet refresh the mounted files now,
// and not at its next sync a minute later.
const annotationFilesRevision = v1alpha1.ReservedPrefix + "files-revision"

// updating is one server being changed in place.
type updating struct {
	*run
	live.Server
	conn valkey.Server
}

// update leaves the server's record as it is stored, so that only stored progress is reported.
func (r *run) update(ctx context.Context, update live.Update) (err error) {
	u := &updating{r, *update.Server, r.Pool.Server(update.Server.Name)}
	if update.Unlock {
		if err = u.conn.Unlock(ctx, r.seen.Member(u.Name).ID); err == nil {
			u.did(ctx, "restore-users", "loaded the ACL file as the default user, since the operator's was changed")
		}
		u.Memo.AuditedAt = r.seen.Now
	}
	if update.Settings != nil {
		err = u.changeSettings(ctx, *update.Settings)
	}
	if err == nil && (update.ACL || update.TLS) {
		err = u.reload(ctx, update)
	}
	if wanted := r.plan.Live.Target.ClientAuth; err == nil && update.ClientAuth {
		if err = u.conn.ApplySettings(ctx, map[string]string{engine.ClientAuthSetting: wanted}); err == nil {
			u.ClientAuth = wanted
			u.did(ctx, "apply-client-auth", "changed whether clients present a certificate", "value", wanted)
		}
	}
	node := r.node(u.Name)
	if u.Record = node.Status.Live; err != nil {
		u.Memo.AuditedAt = time.Time{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcome.Updated = append(r.outcome.Updated, u.Server)
	if err == nil || apierrors.IsNotFound(err) || node.Spec.Lifecycle == v1alpha1.LifecycleLeaving {
		return nil // one that is leaving may stop at any moment
	}
	return fmt.Errorf("updating node %s in place: %w", u.Name, err)
}

func (u *updating) changeSettings(ctx context.Context, change live.SettingsChange) error {
	if len(change.Set) > 0 {
		u.Record = change.Marked
		if err := u.store(ctx); err != nil {
			return err
		}
		names := slices.Sorted(maps.Keys(change.Set))
		err := u.conn.ApplySettings(ctx, change.Set)
		if refusal, refused := errors.AsType[valkey.RefusalError](err); refused {
			u.Memo.RefusedSettings = live.SettingsRefusal{Set: change.Set, Reason: refusal.Reason, At: u.seen.Now}
			log.FromContext(ctx).Info("the server refused settings", "node", u.Name, "settings", names, "reason", refusal.Reason)
			return nil
		} else if err != nil {
			return err
		}
		u.did(ctx, "apply-settings", "applied settings", "settings", names)
	}
	u.Record, u.Memo.RefusedSettings = change.Done, live.SettingsRefusal{}
	return u.store(ctx)
}

func (u *updating) reload(ctx context.Context, update live.Update) (err error) {
	var missedACL, missedTLS string
	var driftErr error
	if update.ACL {
		if missedACL, err = u.reloadACL(ctx); err != nil {
			return err
		}
	}
	if update.TLS {
		if missedTLS, err = u.reloadTLS(ctx); err != nil {
			return err
		}
	}
	if update.ACL && missedTLS == "" {
		if driftErr = u.restoreSettings(ctx); driftErr == nil {
			driftErr = u.confirmPasswords(ctx)
		}
	}
	if missed, target := cmp.Or(missedACL, missedTLS), u.plan.Live.Target; missed == "" {
		u.Memo.Delivery = live.Delivery{}
	} else if u.Memo.Delivery.Missed(target, missed, u.seen.Now) {
		// The time makes a repeated stamp a change too.
		stamped := u.barePod(u.Name)
		stamped.Annotations = map[string]string{annotationFilesRevision: fmt.Sprintf("%s-%d", target.FilesRevision(), u.seen.Now.UnixMilli())}
		err = u.Client.Patch(ctx, stamped, client.MergeFrom(u.barePod(u.Name)))
	}
	return errors.Join(err, driftErr, u.store(ctx))
}

// reloadACL loads the server's ACL file. If that turns out to be another than the target's, it returns
// what it found.
func (u *updating) reloadACL(ctx context.Context) (missed string, err error) {
	target := u.plan.Live.Target
	u.Memo.AuditedAt = time.Time{}
	before, err := u.conn.Users(ctx)
	if err != nil {
		return "", err
	}
	// After the load, only this record would show that anonymous connections are left to close.
	if before.Default.Open() && !target.Anonymous {
		u.Record.Anonymous = true
		if err := u.store(ctx); err != nil {
			return "", err
		}
	}

	after, err := u.conn.ReloadUsers(ctx)
	if refusal, refused := errors.AsType[valkey.RefusalError](err); refused {
		if !live.BlamesACL(refusal.Reason, u.plan.Live.ACL.Text) {
			return refusal.Reason, nil
		}
		u.Memo.RefusedACL = live.ACLRefusal{Revision: target.ACLRevision, Reason: refusal.Reason, At: u.seen.Now}
		return "", nil
	} else if err != nil {
		return "", err
	}
	u.Memo.RefusedACL = live.ACLRefusal{}

	if live.MustDisconnectDefault(u.Record.Anonymous, before.Default, after.Default) {
		if err := u.conn.DisconnectDefault(ctx); err != nil {
			return "", err
		}
		u.did(ctx, "disconnect-default", "closed the default user's connections")
	}
	if after.Revision != before.Revision {
		u.did(ctx, "load-acl", "loaded the ACL file", "revision", after.Revision)
	}
	u.Record.ACLRevision, u.Record.Anonymous, u.Memo.AuditedAt = after.Revision, after.Default.Open(), u.seen.Now
	if after.Revision != target.ACLRevision {
		return "its pod still has an older " + engine.ACLKey, nil
	}
	return "", nil
}

// restoreSettings puts back the forced settings that someone has changed. One of them is a password.
func (u *updating) restoreSettings(ctx context.Context) error {
	drifted := engine.GuardedSettings(u.node(u.Name).Spec.ValkeySettings, u.seen.Passwords.Replication)
	inForce, err := u.conn.Settings(ctx, slices.Sorted(maps.Keys(drifted)))
	maps.DeleteFunc(drifted, func(name, value string) bool {
		return inForce[name] == value || engine.SameValue(name, inForce[name], value)
	})
	if err != nil || len(drifted) == 0 {
		return err
	}
	if err = u.conn.ApplySettings(ctx, drifted); err == nil {
		u.did(ctx, "restore-settings", "put forced settings back", "settings", slices.Sorted(maps.Keys(drifted)))
	}
	return err
}

// confirmPasswords reads back that the server accepts and uses the system passwords of this stage, and records that.
func (u *updating) confirmPasswords(ctx context.Context) error {
	passwords, target := u.seen.Passwords, u.plan.Live.Target
	if u.Record.Passwords == target.Passwords || u.Record.ACLRevision != target.ACLRevision || !engine.Accepts(u.plan.Live.ACL.Text, passwords.Passwords) {
		return nil
	}
	inForce, err := u.conn.Settings(ctx, []string{engine.PrimaryAuth})
	if err != nil || inForce[engine.PrimaryAuth] != passwords.Replication {
		return err
	}
	// A login outlasts its password.
	if passwords.Stage == live.StageDrop && u.Record.Passwords != "" {
		if err := u.conn.DisconnectSystemUsers(ctx); err != nil {
			return err
		}
	}
	u.Record.Passwords = target.Passwords
	u.did(ctx, "rotate-passwords", "reached a stage of the system passwords' rotation", "stage", passwords.Stage)
	return nil
}

// reloadTLS loads the server's TLS files, or returns why it could not.
func (u *updating) reloadTLS(ctx context.Context) (missed string, err error) {
	revision := u.plan.Live.Target.TLSRevision
	err = u.conn.ReloadTLS(ctx, path.Join(engine.TLSDir, live.ProofKey(revision)), path.Join(engine.TLSDir, certs.CAKey))
	if refusal, refused := errors.AsType[valkey.RefusalError](err); refused {
		return "its pod lacks the new TLS files, or the server refuses them: " + refusal.Reason, nil
	} else if err != nil {
		return "", err
	}
	u.Record.TLSRevision = revision
	u.did(ctx, "load-tls", "loaded the TLS files", "revision", revision)
	return "", nil
}

func (u *updating) store(ctx context.Context) error {
	return u.record(ctx, u.node(u.Name), func(status *v1alpha1.ValkeyNodeStatus) { status.Live = u.Record })
}

func (u *updating) did(ctx context.Context, action, message string, details ...any) {
	u.changed(ctx, u.Name, action, message, details...)
}

func (r *run) changed(ctx context.Context, node, action, message string, details ...any) {
	log.FromContext(ctx).WithValues("action", action, "node", node).Info(message, details...)
	r.Metrics.Action(r.Key, action)
	r.wrote()
}

func (r *run) announce(ctx context.Context, change seats.Change) error {
	err := r.command(ctx, change.Member, func(server valkey.Server) error {
		if change.Disconnect {
			if err := server.DisconnectClients(ctx); err != nil {
				return err
			}
		}
		return server.ApplySettings(ctx, change.Settings())
	})
	if err != nil {
		return fmt.Errorf("cannot change the address that %s announces: %w", change.Member, err)
	}
	r.changed(ctx, change.Member, "announce", "changed the announced address", "ip", change.IP, "hostname", change.Hostname, "port", change.Port)
	return nil
}

func (r *run) recall(ctx context.Context, recall seats.Recall) error {
	if err := r.command(ctx, recall.StandIn, func(server valkey.Server) error { return server.DisconnectClients(ctx) }); err != nil {
		return fmt.Errorf("cannot close the connections that %s took as a stand-in: %w", recall.StandIn, err)
	}
	return r.write(ctx, plan.Write{Verb: plan.VerbUpdate, Object: recall.Freed})
}
