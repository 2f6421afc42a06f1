// Command publish turns the binaries under bin/OS/ARCH into images and downloads. `make push` and `make release` run it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/valkeyoperator/valkey-operator/test/image"
)

// publisher says where to find what is published.
type publisher struct {
	checkout, binaries, output       string
	imagePlatforms, webhookPlatforms platforms
	progress                         io.Writer
}

func (p publisher) binary(platform v1.Platform, component image.Component) string {
	return filepath.Join(p.binaries, platform.OS, platform.Architecture, string(component))
}

func (p publisher) shippedManifest() (string, error) {
	content, err := os.ReadFile(filepath.Join(p.checkout, "deploy/operator.yaml"))
	return string(content), err
}

// platforms is a flag such as "linux/amd64 linux/arm64".
type platforms []v1.Platform

func (p *platforms) parse(text string) error {
	for field := range strings.FieldsSeq(text) {
		system, architecture, _ := strings.Cut(field, "/")
		if system == "" || architecture == "" || strings.Contains(architecture, "/") {
			return fmt.Errorf("%q must be OS/ARCH, such as linux/arm64", field)
		}
		*p = append(*p, v1.Platform{OS: system, Architecture: architecture})
	}
	return nil
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "publish:", err)
		os.Exit(1)
	}
}

func run() error {
	p := publisher{checkout: ".", binaries: "bin", output: "dist", progress: os.Stdout}
	flag.Func("image-platforms", "OS/ARCH of each image, separated by spaces", p.imagePlatforms.parse)
	flag.Func("webhook-platforms", "OS/ARCH of each download of webhook, separated by spaces", p.webhookPlatforms.parse)
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	switch {
	case flag.NArg() == 2 && flag.Arg(0) == "push":
		return p.push(ctx, flag.Arg(1))
	case flag.NArg() == 1 && flag.Arg(0) == "release":
		return p.release(ctx, "helm")
	default:
		return errors.New("usage: publish [FLAGS] push REGISTRY | release")
	}
}
