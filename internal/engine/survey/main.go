// Command survey writes the catalogue of package engine by questioning real servers:
//
//	go run ./internal/engine/survey -o internal/engine/catalogue PATH/valkey-server...
//
// It writes one file for each minor release. The servers listen on a Unix socket in a temporary folder.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

func main() {
	out := flag.String("o", "internal/engine/catalogue", "the folder to write to")
	flag.Parse()
	if err := run(context.Background(), *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "survey:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out string, binaries []string) error {
	if len(binaries) == 0 {
		return errors.New("name at least one valkey-server binary")
	}
	for _, binary := range binaries {
		catalogue, err := survey(ctx, binary)
		if err != nil {
			return fmt.Errorf("%s: %w", binary, err)
		}
		text, err := encode(catalogue)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, catalogue.Release+".json"), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func survey(ctx context.Context, binary string) (engine.Catalogue, error) {
	var catalogue engine.Catalogue
	binary, err := filepath.Abs(binary)
	if err != nil {
		return catalogue, err
	}
	s, err := start(binary)
	if err != nil {
		return catalogue, err
	}
	defer s.stop()

	if catalogue.Release, err = s.release(ctx); err != nil {
		return catalogue, err
	}
	if catalogue.Categories, err = s.do(ctx, "ACL", "CAT").AsStrSlice(); err != nil {
		return catalogue, err
	}
	catalogue.Categories = append(catalogue.Categories, "all") // which ACL CAT leaves out
	slices.Sort(catalogue.Categories)
	if catalogue.Commands, err = s.commands(ctx); err != nil {
		return catalogue, err
	}
	catalogue.Settings, err = s.settings(ctx)
	return catalogue, err
}

func (s *server) release(ctx context.Context) (string, error) {
	info, err := s.do(ctx, "INFO", "server").ToString()
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(info, "valkey_version:")
	text, _, _ := strings.Cut(rest, "\r")
	version, ok := engine.ParseVersion(text)
	if !ok {
		return "", errors.New("INFO holds no Valkey version")
	}
	return fmt.Sprintf("%d.%d", version.Major, version.Minor), nil
}

func (s *server) commands(ctx context.Context) (map[string][]string, error) {
	names, err := s.do(ctx, "COMMAND", "LIST").AsStrSlice()
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	commands := map[string][]string{}
	for _, name := range names {
		if command, subcommand, ok := strings.Cut(name, "|"); ok {
			commands[command] = append(commands[command], subcommand)
		} else {
			commands[name] = []string{}
		}
	}
	return commands, nil
}

// encode gives each setting and command a line, so that two releases can be compared with diff.
func encode(catalogue engine.Catalogue) ([]byte, error) {
	var failure error
	compact := func(value any) string {
		text, err := json.Marshal(value)
		failure = errors.Join(failure, err)
		return string(text)
	}
	var settings, commands []string
	for _, setting := range catalogue.Settings {
		settings = append(settings, "    "+compact(setting))
	}
	for _, name := range slices.Sorted(maps.Keys(catalogue.Commands)) {
		commands = append(commands, "    "+compact(name)+": "+compact(catalogue.Commands[name]))
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "{\n  \"release\": %s,\n", compact(catalogue.Release))
	fmt.Fprintf(&text, "  \"settings\": [\n%s\n  ],\n", strings.Join(settings, ",\n"))
	fmt.Fprintf(&text, "  \"categories\": %s,\n", compact(catalogue.Categories))
	fmt.Fprintf(&text, "  \"commands\": {\n%s\n  }\n}\n", strings.Join(commands, ",\n"))
	return text.Bytes(), failure
}
