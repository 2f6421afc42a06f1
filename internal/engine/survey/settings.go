package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

// fileOnly are the names that no command reveals. Each enters the catalogue if the server takes the sample.
var fileOnly = []struct {
	name   string
	kind   engine.Kind
	sample string
}{
	{"include", engine.Directive, os.DevNull},
	{"loadmodule", engine.Directive, "module.so"},
	{"rename-command", engine.Directive, "get fetch"},
	{"user", engine.Directive, "someone"},
	{"dynamic-hz", engine.Ignored, "?"},
	{"events-per-io-thread", engine.Ignored, "?"},
	{"io-threads-do-reads", engine.Ignored, "?"},
	{"list-max-ziplist-entries", engine.Ignored, "?"},
	{"list-max-ziplist-value", engine.Ignored, "?"},
	{"lua-replicate-commands", engine.Ignored, "?"},
}

func (s *server) settings(ctx context.Context) ([]engine.Setting, error) {
	listed, err := s.get(ctx, "*")
	if err != nil {
		return nil, err
	}
	// A server lowers maxclients to fit the limit on open files, and then the default cannot be seen.
	if err := checkOpenFiles(); err != nil {
		return nil, err
	}
	values, err := s.namedInBinary(ctx)
	if err != nil {
		return nil, err
	}
	maps.Copy(values, listed)

	var settings []engine.Setting
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, visible := listed[name]
		setting := engine.Setting{Name: name, Default: values[name], Hidden: !visible}
		if value, ok := displaced[name]; ok {
			setting.Default = value
		}
		if err := s.describe(ctx, &setting); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		settings = append(settings, setting)
	}
	if settings, err = s.foldAliases(ctx, settings); err != nil {
		return nil, err
	}
	for _, directive := range fileOnly {
		complaint, err := s.tryFile(directive.name + " " + directive.sample)
		if err != nil {
			return nil, err
		}
		if _, isSetting := values[directive.name]; complaint == "" && !isSetting {
			settings = append(settings, engine.Setting{Name: directive.name, Kind: directive.kind})
		}
	}
	slices.SortFunc(settings, func(a, b engine.Setting) int { return strings.Compare(a.Name, b.Name) })
	return settings, nil
}

// namedInBinary finds the hidden settings, which CONFIG GET prints only when asked by name, by asking for every
// word in the program. A linker may store one string as the tail of another, so it asks for the tails too.
func (s *server) namedInBinary(ctx context.Context) (map[string]string, error) {
	program, err := os.ReadFile(s.binary)
	if err != nil {
		return nil, err
	}
	candidates := map[string]bool{}
	begin := 0
	for i, b := range program {
		if 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '-' {
			continue
		}
		for ; b == 0 && begin < i-1; begin++ {
			candidates[string(program[begin:i])] = true
		}
		begin = i + 1
	}
	return s.get(ctx, slices.Collect(maps.Keys(candidates))...)
}

// kinds maps the server's complaint about nonsense to the kind of value that it wanted.
var kinds = map[string]engine.Kind{
	"must be 'yes' or 'no'":             engine.Boolean,
	"parsed into an integer":            engine.Integer,
	"parsed as an unsigned":             engine.Integer,
	"parsed as an octal number":         engine.Octal,
	"must be a memory value":            engine.Size,
	"must be a memory or percent value": engine.SizeOrPercent,
	choicesFollow:                       engine.Choice,
}

const choicesFollow = "must be one of the following: "

// describe fills in a setting from the server's complaints about bad values.
func (s *server) describe(ctx context.Context, setting *engine.Setting) error {
	complaint, err := s.tryLive(ctx, setting.Name, "?")
	if err != nil {
		return err
	}
	setting.Live = !strings.Contains(complaint, "can't set immutable") && !strings.Contains(complaint, "can't set protected")
	try := func(value string) (string, error) {
		if setting.Live {
			return s.tryLive(ctx, setting.Name, value)
		}
		return s.tryFile(setting.Name + " " + strconv.Quote(value))
	}
	if complaint, err = try("?"); err != nil {
		return err
	}
	setting.Kind = engine.Text
	for phrase, kind := range kinds {
		if strings.Contains(complaint, phrase) {
			setting.Kind = kind
		}
	}
	switch setting.Kind {
	case engine.Choice:
		_, list, _ := strings.Cut(complaint, choicesFollow)
		setting.Choices = strings.Split(list, ", ")
		if complaint, err = try(setting.Default + " " + setting.Default); complaint == "" {
			setting.Kind = engine.Flags
		}
		return err
	case engine.Integer, engine.Octal, engine.Size, engine.SizeOrPercent:
		return measure(setting, try)
	default:
		return nil
	}
}

var bounds = regexp.MustCompile(`must be between (-?\d+) and (\d+) inclusive`)

// measure finds a number's range in the complaint about a value outside it. A setting that takes every
// extreme is unsigned and unbounded.
func measure(setting *engine.Setting, try func(string) (string, error)) error {
	setting.Min, setting.Max = 0, math.MaxInt64
	base := 10
	if setting.Kind == engine.Octal {
		base = 8
	}
	for _, extreme := range []string{
		strconv.FormatInt(math.MaxInt64, base), strconv.FormatInt(math.MinInt64, base), "0", strconv.FormatUint(1<<63, base),
	} {
		complaint, err := try(extreme)
		if err != nil {
			return err
		}
		if match := bounds.FindStringSubmatch(complaint); match != nil {
			// The only possible error is an unsigned bound, for which ParseInt returns the largest int64.
			setting.Min, _ = strconv.ParseInt(match[1], base, 64)
			setting.Max, _ = strconv.ParseInt(match[2], base, 64)
			break
		}
	}
	if setting.Min >= 0 {
		return nil
	}
	// A size may have a negative bound that cannot be written: it is how the server keeps a percentage.
	complaint, err := try(strconv.FormatInt(setting.Min, base))
	if complaint != "" {
		setting.Min = 0
	}
	return err
}

func checkOpenFiles() error {
	const needed = 10240
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	if limit.Max < needed {
		return fmt.Errorf("the hard limit on open files is %d: raise it to %d (ulimit -Hn)", limit.Max, needed)
	}
	return nil
}
