package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cert-manager/cert-manager/pkg/apis/certmanager"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
)

const (
	// issuePatience is how long cert-manager may take over a missing Secret before the cluster is Invalid.
	issuePatience = 30 * time.Second
	// maxCommonName is the limit of X.509.
	maxCommonName = 64
)

// issuance is the state of the Certificate behind tls.issuerRef.
type issuance struct {
	// awaited is true while cert-manager is expected to create the Secret.
	awaited bool
	// trouble is cert-manager's word on a Certificate that is not ready.
	trouble string
	// stall says why there can be no Certificate.
	stall string
}

// certificateMemory says when the Certificate was last found in order, and for which spec.
type certificateMemory struct {
	keptFor *v1alpha1.TLS
	keptAt  time.Time
	// missingSince is zero while the user's Secret exists.
	missingSince time.Time
}

// keepCertificate makes the Certificate exist exactly while the spec has tls.issuerRef. secret is the
// one that tls.secretRef names, or nil.
func (p *pass) keepCertificate(ctx context.Context, secret *corev1.Secret) (issuance, error) {
	spec, memory := p.intent.Accepted.Spec.TLS, &p.memory.live.tls.certificate
	if secret != nil {
		memory.missingSince = time.Time{}
	} else if memory.missingSince.IsZero() {
		memory.missingSince = p.now
	}
	recent := secret != nil && p.now.Sub(memory.keptAt) < rereadInterval
	if equality.Semantic.DeepEqual(spec, memory.keptFor) && (recent || spec.IssuerRef == nil) {
		return issuance{}, nil
	}
	memory.keptFor = nil

	certificate, err := p.getCertificate(ctx)
	var state issuance
	switch {
	case spec.IssuerRef == nil && meta.IsNoMatchError(err):
		err = nil
	case err != nil:
	case spec.IssuerRef != nil:
		state, err = p.requestCertificate(ctx, certificate, secret)
	case certificate != nil && metav1.IsControlledBy(certificate, p.cluster) && !p.paused():
		// cert-manager leaves the Secret behind, so the cluster goes on with it.
		err = p.logWrite(ctx, "delete", certificate, p.deleteExactly(ctx, certificate))
	}
	if err == nil && state == (issuance{}) && !p.paused() {
		memory.keptFor, memory.keptAt = spec.DeepCopy(), p.now
	}
	return state, err
}

// getCertificate returns nil if there is none.
func (p *pass) getCertificate(ctx context.Context) (*cmapi.Certificate, error) {
	certificate := &cmapi.Certificate{}
	key := client.ObjectKey{Namespace: p.key.Namespace, Name: resources.TLSSecretName(p.key.Name)}
	if err := p.api.Get(ctx, key, certificate); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Certificate %q: %w", key.Name, err)
	}
	return certificate, nil
}

func (p *pass) requestCertificate(ctx context.Context, existing *cmapi.Certificate, secret *corev1.Secret) (issuance, error) {
	certificate := &cmapi.Certificate{ObjectMeta: resources.ChildMeta(p.cluster, resources.TLSSecretName(p.key.Name))}
	if existing != nil {
		if err := p.requireOwned(existing); err != nil {
			return issuance{}, err
		}
		certificate = existing.DeepCopy()
	}
	// cert-manager overwrites any Secret that it is pointed at, also one that the cluster's author may not touch.
	if secret != nil && secret.Name != certificate.Spec.SecretName && secret.Annotations[cmapi.CertificateNameKey] != certificate.Name {
		return issuance{stall: fmt.Sprintf("Secret %q was not issued for this cluster and will not be overwritten; "+
			"choose another tls.secretRef, or remove tls.issuerRef", secret.Name)}, nil
	}
	shapeCertificate(&certificate.Spec, p.intent.Accepted.Spec.TLS, p.tlsNames())

	waited := p.now.Sub(p.memory.live.tls.certificate.missingSince)
	state := issuance{
		awaited: secret == nil && waited < issuePatience && p.stored.State != v1alpha1.StateInvalid,
		trouble: certificateTrouble(certificate),
	}
	switch {
	case p.paused():
		return state, nil
	case existing == nil:
		return state, p.logWrite(ctx, "create", certificate, p.client.Create(ctx, certificate))
	case !equality.Semantic.DeepEqual(existing.Spec, certificate.Spec):
		return state, p.logWrite(ctx, "update", certificate, p.client.Update(ctx, certificate))
	}
	return state, nil
}

// shapeCertificate leaves lifetime and key type to cert-manager, or to whatever sets defaults for it.
func shapeCertificate(spec *cmapi.CertificateSpec, tls *v1alpha1.TLS, names []string) {
	spec.SecretName, spec.DNSNames = tls.SecretRef, names
	if len(names[0]) <= maxCommonName {
		spec.CommonName = names[0]
	}
	spec.Usages = []cmapi.KeyUsage{cmapi.UsageDigitalSignature, cmapi.UsageKeyEncipherment, cmapi.UsageServerAuth, cmapi.UsageClientAuth}
	spec.IssuerRef = cmmeta.IssuerReference{
		Name: tls.IssuerRef.Name, Kind: string(cmp.Or(tls.IssuerRef.Kind, v1alpha1.KindIssuer)), Group: certmanager.GroupName,
	}
}

func certificateTrouble(certificate *cmapi.Certificate) string {
	var ready bool
	var message string
	for _, condition := range certificate.Status.Conditions {
		switch {
		case condition.Type == cmapi.CertificateConditionReady:
			ready, message = condition.Status == cmmeta.ConditionTrue, cmp.Or(message, condition.Message)
		case condition.Type == cmapi.CertificateConditionIssuing && condition.Status == cmmeta.ConditionFalse:
			message = condition.Message
		}
	}
	if ready {
		return ""
	}
	issuer := certificate.Spec.IssuerRef
	return fmt.Sprintf("Certificate %q is not ready (%s); check that %s %q exists and is ready",
		certificate.Name, cmp.Or(message, "cert-manager has not seen it"), issuer.Kind, issuer.Name)
}
