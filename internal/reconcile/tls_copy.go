package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// annotationTLSRevision holds the live.TLSRevision of the copy.
const annotationTLSRevision = v1alpha1.ReservedPrefix + "tls-revision"

// tlsCopy is the Secret that the pods mount. It holds only material that was judged usable.
type tlsCopy struct {
	// secret is as read at readAt, and nil if there was none.
	secret *corev1.Secret
	readAt time.Time
	// intact is false if secret is missing or damaged. The rest then describes its last good state, if known.
	intact   bool
	revision string
	material certs.Material
	validity certs.Validity
}

func (c *tlsCopy) see(secret *corev1.Secret, now time.Time) {
	unchanged := secret != nil && c.secret != nil && secret.ResourceVersion == c.secret.ResourceVersion
	c.secret, c.readAt = secret, now
	if unchanged {
		return
	}
	if c.intact = false; secret == nil {
		return
	}
	material, err := certs.Judge(secret.Name, secret.Data, nil)
	revision := secret.Annotations[annotationTLSRevision]
	if err == nil && revision != "" && maps.EqualFunc(secret.Data, copyData(material, revision), slices.Equal) {
		c.intact, c.revision, c.material, c.validity = true, revision, material, material.Validity()
	}
}

func copyData(material certs.Material, revision string) map[string][]byte {
	data := material.Data()
	data[live.ProofKey(revision)] = data[certs.CAKey]
	return data
}

func (p *pass) readTLSCopy(ctx context.Context) error {
	mounted := &p.memory.live.tls.copy
	if mounted.intact && p.memory.settled && p.now.Sub(mounted.readAt) < rereadInterval {
		return nil
	}
	secret, err := p.getSecret(ctx, resources.TLSSecretName(p.key.Name))
	if err == nil && secret != nil {
		err = p.requireOwned(secret)
	}
	if err == nil {
		mounted.see(secret, p.now)
	}
	return err
}

// advanceTLSCopy writes the next stage toward wanted, if one is due. With wanted nil it only mends the copy.
func (p *pass) advanceTLSCopy(ctx context.Context, wanted *secretVerdict) error {
	mounted := &p.memory.live.tls.copy
	next := mounted.material
	switch {
	case wanted == nil && mounted.revision == "":
		return nil
	case wanted == nil || next.Equal(wanted.material):
	case mounted.revision == "":
		next = wanted.material
	default:
		lags := func(member *observe.Member) bool {
			return holdsTLS(member) && member.Node.Status.Live.TLSRevision != mounted.revision
		}
		next = live.NextMaterial(mounted.material, wanted.material, !slices.ContainsFunc(p.members, lags))
	}
	if mounted.intact && next.Equal(mounted.material) {
		return nil
	}
	return p.writeTLSCopy(ctx, next)
}

// holdsTLS reports whether a rotation must wait for a member. It waits for one that is cut off, which
// may be its shard's only copy, and for a pod that is starting, which has mounted its files. It does not
// wait for a pod that is stuck: that has no data, and is replaced if it ever starts with files too old.
func holdsTLS(member *observe.Member) bool {
	pod := member.Pod
	if member.Deleted && pod.Terminating {
		return false
	}
	return pod.Phase == topology.PodRunning || pod.Phase == topology.PodPending && pod.Host != "" && pod.Problem == ""
}

func (p *pass) writeTLSCopy(ctx context.Context, material certs.Material) error {
	mounted := &p.memory.live.tls.copy
	// Should the reply be lost, the next pass must look.
	mounted.readAt = time.Time{}

	secret := mounted.secret.DeepCopy()
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: resources.ChildMeta(p.cluster, resources.TLSSecretName(p.key.Name)), Type: corev1.SecretTypeTLS}
	}
	revision := live.TLSRevision(mounted.revision, material)
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationTLSRevision, revision)
	secret.Data = copyData(material, revision)

	var err error
	if mounted.secret == nil {
		err = p.logWrite(ctx, "create", secret, p.client.Create(ctx, secret))
	} else {
		err = p.logWrite(ctx, "update", secret, p.client.Update(ctx, secret))
	}
	if err == nil {
		mounted.see(secret, p.now)
	}
	return err
}
