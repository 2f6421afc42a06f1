package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/valkeyoperator/valkey-operator/test/image"
)

// push publishes both images below registry, with the credentials of `docker login` or `podman login`, and writes a manifest that names them.
func (p publisher) push(ctx context.Context, registry string) error {
	manifest, err := p.shippedManifest()
	if err != nil {
		return err
	}
	for _, component := range image.Components {
		shipped, version, err := component.NameIn(manifest)
		if err != nil {
			return err
		}
		// Strict, so that a name without a host is refused and does not mean Docker Hub.
		target, err := name.NewTag(fmt.Sprintf("%s/%s:%s", strings.TrimSuffix(registry, "/"), component, version), name.StrictValidation)
		if err != nil || strings.Contains(registry, "://") {
			return fmt.Errorf("REGISTRY %q must be a host and an optional lower-case path, such as registry.example.com/valkey-operator", registry)
		}
		index, err := p.index(component, version)
		if err != nil {
			return err
		}
		digest, err := index.Digest()
		if err != nil {
			return err
		}
		if err := remote.WriteIndex(target, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %s: %w", target, err)
		}
		// With the digest, pushing a new build under the same tag still rolls the Deployment.
		pushed := target.String() + "@" + digest.String()
		manifest = strings.ReplaceAll(manifest, shipped, pushed)
		fmt.Fprintln(p.progress, "==> Pushed", pushed)
	}
	if err := os.MkdirAll(p.output, 0o755); err != nil {
		return err
	}
	path := filepath.Join(p.output, "operator.yaml")
	if err := os.WriteFile(path, []byte(manifest), 0o644); err != nil {
		return err
	}
	fmt.Fprintln(p.progress, "==> Install with: kubectl apply -f deploy/crds.json -f", path)
	return nil
}
