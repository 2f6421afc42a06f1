package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// authRecheck is how often the auth Secret is read again. It is immutable and has a finalizer, so only
// a determined hand makes it go.
const authRecheck = 30 * time.Second

// keepPasswords loads the system users' passwords into memory, and keeps the Secret that holds them.
func (p *pass) keepPasswords(ctx context.Context) error {
	if p.now.Sub(p.memory.passwordsRead) < authRecheck {
		return nil
	}
	name := resources.AuthSecretName(p.key.Name)
	secret, err := p.getSecret(ctx, name)
	switch {
	case err != nil:
		return err
	case secret == nil && p.paused():
		return nil
	case secret == nil:
		if secret, err = p.createAuthSecret(ctx); err != nil {
			return err
		}
	}
	if err := p.requireOwned(secret); err != nil {
		// One that was left by an earlier cluster of this name, or restored from a backup, must be deletable.
		if secret.DeletionTimestamp != nil {
			return cmp.Or(p.releaseAuthSecret(ctx, p.key), err)
		}
		return err
	}
	passwords := engine.Passwords{
		Operator:    string(secret.Data[resources.OperatorPasswordKey]),
		Replication: string(secret.Data[resources.ReplicationPasswordKey]),
	}
	if passwords.Operator == "" || passwords.Replication == "" {
		return fmt.Errorf("the Secret %q lacks %s or %s; restore it", name, resources.OperatorPasswordKey, resources.ReplicationPasswordKey)
	}
	p.memory.passwords, p.memory.passwordsRead = passwords, p.now
	return nil
}

// createAuthSecret never mints passwords under running servers, which would not know them.
func (p *pass) createAuthSecret(ctx context.Context) (*corev1.Secret, error) {
	passwords := p.memory.passwords
	if passwords.Operator == "" {
		members, err := p.uncached().Members(ctx, p.cluster)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(members, func(member *observe.Member) bool { return member.Pod.Phase == topology.PodRunning }) {
			return nil, fmt.Errorf("the Secret %q is gone while servers use its passwords; restore it, or delete the cluster's pods and lose their data",
				resources.AuthSecretName(p.key.Name))
		}
		passwords = resources.NewPasswords()
	}
	secret := resources.AuthSecret(p.cluster, passwords)
	return secret, p.logWrite(ctx, "create", secret, p.client.Create(ctx, secret))
}

// releaseAuthSecret takes the finalizer off the auth Secret of a cluster that is gone or going.
func (c *clusterController) releaseAuthSecret(ctx context.Context, cluster client.ObjectKey) error {
	secret := &corev1.Secret{}
	if err := c.api.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: resources.AuthSecretName(cluster.Name)}, secret); err != nil {
		return client.IgnoreNotFound(err)
	}
	if owner := metav1.GetControllerOf(secret); owner != nil && owner.Kind != v1alpha1.KindCluster {
		return nil
	}
	return c.removeFinalizer(ctx, secret, v1alpha1.FinalizerCluster)
}
