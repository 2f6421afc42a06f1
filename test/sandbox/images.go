//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/valkeyoperator/valkey-operator/test/image"
)

// containerNamespace is where containerd keeps what belongs to Kubernetes.
const containerNamespace = "k8s.io"

// localImage is an image for this machine's architecture.
type localImage struct {
	tag   name.Tag
	image v1.Image
	// id is the digest by which a container's status names the image.
	id string
}

func buildImage(reference string, config v1.Config, entries []image.Entry) (localImage, error) {
	tag, err := name.NewTag(reference)
	if err != nil {
		return localImage{}, err
	}
	archive, err := image.Archive(entries)
	if err != nil {
		return localImage{}, err
	}
	// Compressing would cost seconds, for a layer that never leaves memory.
	built, err := image.New(runtime.GOARCH, config, static.NewLayer(archive, types.OCIUncompressedLayer))
	if err != nil {
		return localImage{}, err
	}
	id, err := built.ConfigName()
	return localImage{tag, built, id.String()}, err
}

// load puts the image on nodes.
func (i localImage) load(targets ...node) error {
	var archive bytes.Buffer
	if err := tarball.Write(i.tag, i.image, &archive); err != nil {
		return err
	}
	return manageImages(targets, archive.Bytes(), "import", "-")
}

// manageImages runs `ctr images` on nodes at once. It uses no goroutines, whose threads would be outside the sandbox.
func manageImages(targets []node, input []byte, args ...string) error {
	var waits []func() (string, error)
	for _, n := range targets {
		waits = append(waits, launch(input, "ctr", append([]string{"--address", n.Socket(), "--namespace", containerNamespace, "images"}, args...)...))
	}
	var failures error
	for _, wait := range waits {
		_, err := wait()
		failures = errors.Join(failures, err)
	}
	return failures
}

// loadedRecord names the file that holds the ID of the image that the nodes have under a reference.
func loadedRecord(reference string) string {
	return filepath.Join(runDir, "images", url.PathEscape(reference))
}

// replace puts the image on every node unless it is there, and frees the memory of the one that had its name.
func (i localImage) replace() error {
	record := loadedRecord(i.tag.String())
	previous, _ := os.ReadFile(record) // absent the first time
	if string(previous) == i.id {
		return nil
	}
	fmt.Println("==> Loading", i.tag)
	if err := i.load(nodes...); err != nil {
		return err
	}
	if len(previous) > 0 {
		if err := manageImages(nodes, nil, "remove", string(previous)); err != nil {
			return err
		}
	}
	return writeFile(record, []byte(i.id))
}

// program returns the entries that make one of this machine's programs run at path in an image.
func program(command, path string) ([]image.Entry, error) {
	source, err := exec.LookPath(command)
	if err != nil {
		return nil, err
	}
	entries := []image.Entry{{Path: path, Source: source}}
	// ldd fails on a static program, which needs no libraries.
	libraries, _ := output("ldd", source)
	for line := range strings.Lines(libraries) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " (0x")
		if library, found, ok := strings.Cut(line, " => "); ok {
			entries = append(entries, image.Entry{Path: filepath.Join("/lib", library), Source: found})
		} else if filepath.IsAbs(line) { // the loader, which programs name by its full path
			entries = append(entries, image.Entry{Path: line, Source: line})
		}
	}
	return entries, nil
}
