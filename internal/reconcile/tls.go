package reconcile

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/valkey"
)

const (
	// rereadInterval is how often a settled cluster's TLS objects are read, of those that only the
	// operator writes. They have no watch.
	rereadInterval = 30 * time.Second
	// expiryReminder repeats the warning before the API server drops the last event.
	expiryReminder = 45 * time.Minute
)

// tlsState is what a pass knows of the cluster's TLS. It is zero for a cluster without.
type tlsState struct {
	// Invalid says why the user's Secret is unusable.
	Invalid string
	// Outcome is about the Secret and the operator's copy, not about single servers.
	live.Outcome
	// Client is nil until there is a copy. The pointer changes only with the trusted CAs.
	Client *tls.Config
	// revision is that of the copy.
	revision string
}

// tlsMemory spares a settled pass the parsing of certificates, and most reads.
type tlsMemory struct {
	verdict     secretVerdict
	copy        tlsCopy
	certificate certificateMemory

	client      *tls.Config
	clientTrust certs.Bundle

	warnedOf, warnedAt time.Time
}

// secretVerdict is certs.Judge of one version of the user's Secret.
type secretVerdict struct {
	resourceVersion string
	material        certs.Material
	validity        certs.Validity
	err             error
}

// prepareTLS judges the user's Secret and moves the copy that the pods mount one safe stage toward it.
// Whatever fails, the servers stay reachable with the last known copy.
func (p *pass) prepareTLS(ctx context.Context) (tlsState, error) {
	if p.intent.Accepted.Spec.TLS == nil {
		return tlsState{}, nil
	}
	var state tlsState
	wanted, secretErr := p.wantedTLS(ctx, &state)
	mounted := &p.memory.live.tls.copy
	copyErr := p.readTLSCopy(ctx)

	if wanted != nil && !wanted.validity.Contains(p.now) {
		stall := describeDates(p.intent.Accepted.Spec.TLS.SecretRef, wanted.validity, p.now)
		if mounted.revision != "" && mounted.validity.Contains(p.now) {
			wanted, stall = nil, stall+"; the nodes keep the previous one"
		}
		state.Stall = cmp.Or(state.Stall, stall)
	}
	if copyErr == nil && !p.paused() {
		copyErr = p.advanceTLSCopy(ctx, wanted)
	}
	if wanted != nil && !mounted.material.Equal(wanted.material) {
		state.Working = describeStage(mounted.material, wanted.material)
	}
	if mounted.revision != "" {
		state.Client, state.revision = p.tlsClient(), mounted.revision
		p.watchExpiry(mounted.validity)
	}
	return state, errors.Join(secretErr, copyErr)
}

func (p *pass) tlsNames() []string {
	return certs.Names(p.key.Name, p.key.Namespace, p.ClusterDomain)
}

// wantedTLS returns the material in the user's Secret, or nil with the reason in state.
func (p *pass) wantedTLS(ctx context.Context, state *tlsState) (*secretVerdict, error) {
	name := p.intent.Accepted.Spec.TLS.SecretRef
	if name == resources.TLSSecretName(p.key.Name) || name == resources.AuthSecretName(p.key.Name) {
		state.Invalid = fmt.Sprintf("TLS Secret %q has a name that the operator uses; choose another tls.secretRef", name)
		return nil, nil
	}
	secret, err := p.getSecret(ctx, name)
	if err != nil {
		// A failed read says nothing of the Secret, and must not release the changes that it holds back.
		if p.stored.State == v1alpha1.StateInvalid {
			state.Invalid = p.stored.Message
		}
		return nil, err
	}
	issuance, err := p.keepCertificate(ctx, secret)
	state.Stall = issuance.stall

	verdict := &p.memory.live.tls.verdict
	switch {
	case secret == nil && issuance.awaited:
		state.Working = fmt.Sprintf("waiting for cert-manager to fill Secret %q", name)
		return nil, err
	case secret == nil:
		*verdict = secretVerdict{err: certs.NotFound(name, p.key.Namespace)}
	case secret.ResourceVersion != verdict.resourceVersion:
		*verdict = secretVerdict{resourceVersion: secret.ResourceVersion}
		verdict.material, verdict.err = certs.Judge(name, secret.Data, p.tlsNames())
		verdict.validity = verdict.material.Validity()
	}
	if verdict.err == nil {
		return verdict, err
	}
	state.Invalid, state.Stall = verdict.err.Error(), ""
	if cause := cmp.Or(issuance.stall, issuance.trouble); cause != "" {
		state.Invalid += "; " + cause
	}
	return nil, err
}

// getSecret returns nil if there is none.
func (p *pass) getSecret(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := p.api.Get(ctx, client.ObjectKey{Namespace: p.key.Namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %q: %w", name, err)
	}
	return secret, nil
}

func describeDates(secret string, validity certs.Validity, now time.Time) string {
	if now.Before(validity.NotBefore) {
		return fmt.Sprintf("TLS cert in Secret %q is not valid before %s", secret, validity.NotBefore.UTC().Format(time.RFC3339))
	}
	return fmt.Sprintf("TLS cert in Secret %q, or its CA, expired at %s: renew it", secret, validity.NotAfter.UTC().Format(time.RFC3339))
}

func describeStage(mounted, wanted certs.Material) string {
	switch {
	case len(mounted.Trust) == 0:
		return "copying the TLS Secret"
	case mounted.Identity.Equal(wanted.Identity):
		return "rotating the CA: switching to the new certificate, before the old CA is dropped"
	case mounted.Trust.Trusts(wanted.Identity):
		return "rotating the CA: trusting the old and the new one"
	}
	return "changing the certificate"
}

// tlsClient trusts what the copy trusts. Every stage covers the leaves that servers may still present.
func (p *pass) tlsClient() *tls.Config {
	memory := &p.memory.live.tls
	if trust := memory.copy.material.Trust; !trust.Covers(memory.clientTrust) || !memory.clientTrust.Covers(trust) {
		memory.client, memory.clientTrust = certs.ClientConfig(trust, p.tlsNames()[0]), trust
	}
	return memory.client
}

func (p *pass) watchExpiry(validity certs.Validity) {
	p.Metrics.CertificateExpiry(p.key, validity.NotAfter)
	memory := &p.memory.live.tls
	if !validity.ExpiresSoon(p.now) || memory.warnedOf.Equal(validity.NotAfter) && p.now.Sub(memory.warnedAt) < expiryReminder {
		return
	}
	memory.warnedOf, memory.warnedAt = validity.NotAfter, p.now
	verb := "expires"
	if p.now.After(validity.NotAfter) {
		verb = "expired"
	}
	p.event(nil, corev1.EventTypeWarning, "CertificateExpiring", fmt.Sprintf("the nodes' certificate, or its CA, %s at %s; renew Secret %q",
		verb, validity.NotAfter.UTC().Format(time.RFC3339), p.intent.Accepted.Spec.TLS.SecretRef))
}

// reloadTLS loads the server's TLS files and updates server.Record, or returns why it could not.
func (p *pass) reloadTLS(ctx context.Context, target live.Target, server *live.Server) (missed string, err error) {
	proof, caFile := path.Join(engine.TLSDir, live.ProofKey(target.TLSRevision)), path.Join(engine.TLSDir, certs.CAKey)
	err = p.member(server.Name).Client.ReloadTLS(ctx, proof, caFile)
	if refusal, refused := errors.AsType[valkey.RefusalError](err); refused {
		return "its pod lacks the new TLS files, or the server refuses them: " + refusal.Reason, nil
	} else if err != nil {
		return "", err
	}
	server.Record.TLSRevision = target.TLSRevision
	p.logLive(ctx, "load-tls", "loaded the TLS files", server, "revision", target.TLSRevision)
	return "", nil
}
