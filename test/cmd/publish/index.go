package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/valkeyoperator/valkey-operator/test/image"
)

// index returns the component's image for every platform. The same binaries give the same digest.
func (p publisher) index(component image.Component, version string) (v1.ImageIndex, error) {
	if len(p.imagePlatforms) == 0 {
		return nil, errors.New("IMAGE_PLATFORMS must name a platform, such as linux/amd64")
	}
	config := component.Config()
	config.Labels["org.opencontainers.image.version"] = version
	var index v1.ImageIndex = empty.Index
	for _, platform := range p.imagePlatforms {
		if platform.OS != "linux" {
			return nil, fmt.Errorf("IMAGE_PLATFORMS must name only Linux platforms, not %s", platform)
		}
		archive, err := image.Archive(component.Contents(p.binary(platform, component)))
		if err != nil {
			return nil, err
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
		layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
		built, err := image.New(platform.Architecture, config, layer)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: built, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	return index, nil
}
