package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/valkeyoperator/valkey-operator/test/image"
)

const (
	checksumsFile = "SHA256SUMS"
	// webhook is the one binary that users run themselves, for `webhook check`.
	webhook image.Component = "webhook"
)

// release replaces the folder release with everything that a release offers for download.
func (p publisher) release(ctx context.Context, helm string) error {
	directory := filepath.Join(p.output, "release")
	if err := errors.Join(os.RemoveAll(directory), os.MkdirAll(directory, 0o755)); err != nil {
		return err
	}
	for _, file := range []string{"crds.json", "operator.yaml"} {
		content, err := os.ReadFile(filepath.Join(p.checkout, "deploy", file))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(directory, file), content, 0o644); err != nil {
			return err
		}
	}
	packaging := exec.CommandContext(ctx, helm, "package", filepath.Join(p.checkout, "deploy/chart"), "--destination", directory)
	if printed, err := packaging.CombinedOutput(); err != nil {
		return fmt.Errorf("packaging the chart: %w: %s", err, printed)
	}
	manifest, err := p.shippedManifest()
	if err != nil {
		return err
	}
	for _, component := range image.Components {
		reference, version, err := component.NameIn(manifest)
		if err != nil {
			return err
		}
		if err := p.writeImage(directory, component, reference, version); err != nil {
			return err
		}
		if component == webhook {
			for _, platform := range p.webhookPlatforms {
				if err := p.writeWebhook(directory, platform, version); err != nil {
					return err
				}
			}
		}
	}
	return p.writeChecksums(directory)
}

// writeImage writes an OCI archive, which skopeo, containerd and Docker read.
func (p publisher) writeImage(directory string, component image.Component, reference, version string) (err error) {
	index, err := p.index(component, version)
	if err != nil {
		return err
	}
	staging, err := os.MkdirTemp(directory, "layout")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	staged, err := layout.Write(staging, empty.Index)
	if err != nil {
		return err
	}
	if err := staged.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": version,
		"io.containerd.image.name":          reference,
	})); err != nil {
		return err
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := errors.Join(writer.AddFS(os.DirFS(staging)), writer.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(directory, fmt.Sprintf("%s-%s.oci.tar", component, version)), archive.Bytes(), 0o644)
}

func (p publisher) writeWebhook(directory string, platform v1.Platform, version string) error {
	archive, err := image.Archive(webhook.Contents(p.binary(platform, webhook)))
	if err != nil {
		return err
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(archive)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	file := fmt.Sprintf("%s-%s-%s-%s.tar.gz", webhook, version, platform.OS, platform.Architecture)
	return os.WriteFile(filepath.Join(directory, file), compressed.Bytes(), 0o644)
}

// writeChecksums lists every file in the format of `sha256sum --check`.
func (p publisher) writeChecksums(directory string) error {
	files, err := os.ReadDir(directory)
	if err != nil {
		return err
	}
	var checksums []byte
	for _, file := range files {
		path := filepath.Join(directory, file.Name())
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(content), file.Name())
		fmt.Fprintln(p.progress, "==> Wrote", path)
	}
	return os.WriteFile(filepath.Join(directory, checksumsFile), checksums, 0o644)
}
