package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

// aclMemory is what passes know of the ACL file.
type aclMemory struct {
	// file is what this pass wants in force.
	file engine.ACLFile
	// previous is the last file that was replaced after a server had loaded it.
	previous engine.ACLFile
	// withdrawn is set while previous stands in for a file that the servers refuse.
	withdrawn *withdrawnACL
}

// withdrawnACL holds for one ACL file on one kind of node. A change of either earns another try.
type withdrawnACL struct {
	aclRevision, nodeRevision string
	stall                     string
}

// prepareACL keeps the ACL file that the pods mount.
func (p *pass) prepareACL(ctx context.Context) error {
	acl := &p.memory.live.acl
	acl.file = engine.RenderACL(p.intent.Users, p.intent.ShutDefault, p.memory.passwords)
	if w := acl.withdrawn; w != nil && w.aclRevision == acl.file.Revision && w.nodeRevision == p.revision() {
		acl.file = acl.previous
	} else {
		acl.withdrawn = nil
	}
	return keep(ctx, p, resources.ACLConfigMapName(p.key.Name), func(configMap *corev1.ConfigMap) {
		if text := configMap.Data[engine.ACLKey]; text != acl.file.Text {
			p.rememberLoadedACL(text)
		}
		configMap.Data = map[string]string{engine.ACLKey: acl.file.Text}
	})
}

// rememberLoadedACL keeps text to fall back on, if the operator wrote it and a server has loaded it.
func (p *pass) rememberLoadedACL(text string) {
	for _, shutDefault := range []bool{false, true} {
		file := engine.RenderACL(engine.UserLines(text), shutDefault, p.memory.passwords)
		hasLoaded := func(member *observe.Member) bool { return member.Node.Status.Live.ACLRevision == file.Revision }
		if file.Text == text && slices.ContainsFunc(p.members, hasLoaded) {
			p.memory.live.acl.previous = file
		}
	}
}

// withdrawRefusedACL has the next pass put the previous file back, and returns the stall that says
// so. Running servers shrug off a file that they cannot load, but it would stop every new one, and
// with that all repair. Only a command that admission was told to let through can get this far.
func (p *pass) withdrawRefusedACL(servers []*live.Server) string {
	acl := &p.memory.live.acl
	if acl.withdrawn != nil {
		return acl.withdrawn.stall
	}
	for _, server := range servers {
		refusal := server.Memo.RefusedACL
		if refusal.Revision == acl.file.Revision && !server.Outdated && acl.previous.Text != "" {
			acl.withdrawn = &withdrawnACL{
				aclRevision: refusal.Revision, nodeRevision: p.revision(), stall: live.ACLStall(server.Name, refusal.Reason),
			}
			return acl.withdrawn.stall
		}
	}
	return ""
}

// reloadACL loads the server's ACL file and updates server.Record. If the file turns out to be
// another than the target's, it returns what it found.
func (p *pass) reloadACL(ctx context.Context, target live.Target, server *live.Server) (missed string, err error) {
	member := p.member(server.Name)
	server.Memo.AuditedAt = time.Time{}
	before, err := member.Client.Users(ctx)
	if err != nil {
		return "", err
	}
	// After the load, only this record would show that anonymous connections are left to close.
	if before.Default.Open() && !target.Anonymous {
		server.Record.Anonymous = true
		if err := p.recordLive(ctx, server); err != nil {
			return "", err
		}
	}

	after, err := member.Client.ReloadUsers(ctx)
	if refusal, refused := errors.AsType[valkey.RefusalError](err); refused {
		if !live.BlamesACL(refusal.Reason, p.memory.live.acl.file.Text) {
			return refusal.Reason, nil
		}
		server.Memo.RefusedACL = live.ACLRefusal{Revision: target.ACLRevision, Reason: refusal.Reason, At: p.now}
		return "", nil
	} else if err != nil {
		return "", err
	}
	server.Memo.RefusedACL = live.ACLRefusal{}

	if live.MustDisconnectDefault(server.Record.Anonymous, before.Default, after.Default) {
		if err := member.Client.DisconnectDefault(ctx); err != nil {
			return "", err
		}
		p.logLive(ctx, "disconnect-default", "closed the default user's connections", server)
	}
	if after.Revision != before.Revision {
		p.logLive(ctx, "load-acl", "loaded the ACL file", server, "revision", after.Revision)
	}
	server.Record.ACLRevision, server.Record.Anonymous = after.Revision, after.Default.Open()
	server.Memo.AuditedAt = p.now
	if after.Revision != target.ACLRevision {
		return "its pod still has an older " + engine.ACLKey, nil
	}
	return "", nil
}

// recordLive stores server.Record in its node's status.
func (p *pass) recordLive(ctx context.Context, server *live.Server) error {
	return p.recordNode(ctx, p.member(server.Name).Node, func(status *v1alpha1.ValkeyNodeStatus) { status.Live = server.Record })
}
