// Package image assembles container images from files, without a container engine.
package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Entry is a file, link or directory of an image. Parent directories are implied.
type Entry struct {
	// Path is absolute.
	Path string
	// Source is the file on this machine to copy, as an executable.
	Source string
	// Link makes the entry a symbolic link. With neither Source nor Link it is a directory that anyone may write to.
	Link string
}

// Archive returns the entries as a tar archive that depends only on their paths and contents.
func Archive(entries []Entry) ([]byte, error) {
	entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	written := map[string]bool{"/": true}

	var add func(header tar.Header, content []byte) error
	add = func(header tar.Header, content []byte) error {
		if written[header.Name] {
			return nil
		}
		written[header.Name] = true
		if err := add(tar.Header{Typeflag: tar.TypeDir, Name: path.Dir(header.Name), Mode: 0o755}, nil); err != nil {
			return err
		}
		header.Name, header.Size = strings.TrimPrefix(header.Name, "/"), int64(len(content))
		if err := writer.WriteHeader(&header); err != nil {
			return err
		}
		_, err := writer.Write(content)
		return err
	}

	for _, entry := range entries {
		header := tar.Header{Typeflag: tar.TypeDir, Name: entry.Path, Mode: 0o1777}
		var content []byte
		var err error
		switch {
		case entry.Source != "":
			header.Typeflag, header.Mode = tar.TypeReg, 0o755
			if content, err = os.ReadFile(entry.Source); err != nil {
				return nil, err
			}
		case entry.Link != "":
			header.Typeflag, header.Mode, header.Linkname = tar.TypeSymlink, 0o777, entry.Link
		}
		if err := add(header, content); err != nil {
			return nil, fmt.Errorf("archiving %s: %w", entry.Path, err)
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

// New returns a Linux image of one layer.
func New(architecture string, config v1.Config, layer v1.Layer) (v1.Image, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
