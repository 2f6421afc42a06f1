package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	stdinPath = "-"
	stdinName = "<stdin>"

	maxFileBytes = 64 << 20
)

var (
	manifestExtensions = []string{".yaml", ".yml", ".json"}

	errFileTooLarge = fmt.Errorf("may not be larger than %d MiB; split it, or leave it out", maxFileBytes>>20)
)

// file is one input.
type file struct {
	name string
	// named is true if the user gave this very file, and false if it was found in a folder.
	named  bool
	origin origin
}

// addPath reads a file, a folder or standard input.
func (r *revision) addPath(argument int, path string, stdin io.Reader) {
	if path == stdinPath {
		r.addStream(file{name: stdinName, named: true, origin: origin{argument, stdinPath}}, stdin)
		return
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		r.cannotRead(path, err)
	case info.IsDir():
		r.addFolder(path, origin{argument: argument}, false)
	default:
		r.addFile(file{name: path, named: true, origin: origin{argument, filepath.Base(path)}})
	}
}

// addFolder follows links to files but not to folders, as kubectl does.
func (r *revision) addFolder(folder string, parent origin, inTemplates bool) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		r.cannotRead(folder, err)
	}
	isChart := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "Chart.yaml" })
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		from := origin{parent.argument, filepath.Join(parent.path, entry.Name())}
		switch {
		case entry.Name() == ".git":
		case entry.IsDir():
			r.addFolder(path, from, inTemplates || isChart && entry.Name() == "templates")
		case !slices.Contains(manifestExtensions, filepath.Ext(path)):
		case inTemplates:
			r.skipped++
		default:
			// Opening a pipe would wait for a writer. An error from Stat comes up again on opening.
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				r.addFile(file{name: path, origin: from})
			}
		}
	}
}

func (r *revision) addFile(source file) {
	if absolute, err := filepath.Abs(source.name); err == nil {
		if r.seen[absolute] {
			return
		}
		r.seen[absolute] = true
	}
	stream, err := os.Open(source.name)
	if err != nil {
		r.cannotRead(source.name, err)
		return
	}
	defer func() { _ = stream.Close() }() // nothing was written
	if info, err := stream.Stat(); err == nil && info.Size() > maxFileBytes {
		r.cannotRead(source.name, errFileTooLarge)
		return
	}
	r.addStream(source, stream)
}

func (r *revision) addStream(source file, stream io.Reader) {
	text, err := readText(stream)
	if err != nil {
		r.cannotRead(source.name, err)
		return
	}
	r.addText(source, text)
}

// readText returns UTF-8 with no byte order mark.
func readText(stream io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(stream, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileBytes {
		return nil, errFileTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return text, err
}

func (r *revision) cannotRead(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.problems = append(r.problems, Finding{File: name, Severity: Unreadable, Rule: ruleFile, Message: err.Error()})
}
