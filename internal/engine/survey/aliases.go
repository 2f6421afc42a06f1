package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

// untouchable settings would open a port, leave the temporary folder or take the server out of our hands.
// None has an alias.
var untouchable = []string{
	"aclfile", "bind", "cluster-enabled", "daemonize", "dir", "mptcp", "port", "rdma-bind", "rdma-port",
	"repl-mptcp", "supervised", "syslog-enabled", "tls-port", "unixsocket", "unixsocketgroup",
}

// foldAliases merges names that are one setting. Two names are one if a change to one shows in the other,
// and the proper name is the one that CONFIG REWRITE writes.
func (s *server) foldAliases(ctx context.Context, settings []engine.Setting) ([]engine.Setting, error) {
	aliases := map[string][]string{}
	isAlias := map[string]bool{}
	for _, setting := range settings {
		twins := twinsOf(setting, settings)
		if len(twins) == 0 || isAlias[setting.Name] || aliases[setting.Name] != nil || slices.Contains(untouchable, setting.Name) {
			continue
		}
		proper, others, err := s.namesOf(ctx, setting, twins)
		if err != nil {
			return nil, fmt.Errorf("aliases of %s: %w", setting.Name, err)
		}
		aliases[proper] = others
		for _, name := range others {
			isAlias[name] = true
		}
	}
	settings = slices.DeleteFunc(settings, func(setting engine.Setting) bool { return isAlias[setting.Name] })
	for i := range settings {
		settings[i].Aliases = aliases[settings[i].Name]
	}
	return settings, nil
}

// twinsOf returns the other names that are described alike, as an alias would be.
func twinsOf(setting engine.Setting, settings []engine.Setting) []string {
	var twins []string
	for _, other := range settings {
		if other.Name != setting.Name && other.Kind == setting.Kind && other.Default == setting.Default && other.Live == setting.Live {
			twins = append(twins, other.Name)
		}
	}
	return twins
}

// namesOf changes a setting, here or else in a new server, to see which of its twins follow.
func (s *server) namesOf(ctx context.Context, setting engine.Setting, twins []string) (proper string, aliases []string, err error) {
	if !setting.Live {
		changed, err := start(s.binary, "--"+setting.Name, anotherValue(setting))
		if err != nil {
			return "", nil, err
		}
		defer changed.stop()
		return changed.followers(ctx, setting, twins)
	}
	// A setting that takes no other value here, such as one that needs TLS, shows no alias.
	if complaint, err := s.set(ctx, setting.Name, anotherValue(setting)); complaint != "" || err != nil {
		return setting.Name, nil, err
	}
	if proper, aliases, err = s.followers(ctx, setting, twins); err != nil {
		return "", nil, err
	}
	complaint, err := s.set(ctx, setting.Name, setting.Default)
	if complaint != "" {
		err = fmt.Errorf("cannot restore the default: %s", complaint)
	}
	return proper, aliases, err
}

func (s *server) followers(ctx context.Context, setting engine.Setting, twins []string) (proper string, aliases []string, err error) {
	values, err := s.get(ctx, twins...)
	if err != nil {
		return "", nil, err
	}
	names := []string{setting.Name}
	for _, twin := range twins {
		if _, ours := displaced[twin]; !ours && values[twin] != setting.Default {
			names = append(names, twin)
		}
	}
	if len(names) == 1 {
		return setting.Name, nil, nil
	}
	written, err := s.rewrite(ctx)
	if err != nil {
		return "", nil, err
	}
	slices.Sort(names)
	for i, name := range names {
		if strings.Contains(written, "\n"+name+" ") {
			return name, slices.Delete(names, i, i+1), nil
		}
	}
	return "", nil, fmt.Errorf("CONFIG REWRITE wrote none of %v", names)
}

// rewrite returns the settings that are not at their default, as the server writes them into an empty file.
func (s *server) rewrite(ctx context.Context) (string, error) {
	if err := os.WriteFile(s.configFile(), nil, 0o600); err != nil {
		return "", err
	}
	if err := s.do(ctx, "CONFIG", "REWRITE").Error(); err != nil {
		return "", err
	}
	written, err := os.ReadFile(s.configFile())
	return "\n" + string(written), err
}

// anotherValue returns a value that differs from the default.
func anotherValue(setting engine.Setting) string {
	switch setting.Kind {
	case engine.Boolean:
		return map[string]string{"yes": "no", "no": "yes"}[setting.Default]
	case engine.Choice, engine.Flags:
		return setting.Choices[(slices.Index(setting.Choices, setting.Default)+1)%len(setting.Choices)]
	case engine.Text:
		if setting.Name == "replicaof" || setting.Name == "slaveof" {
			return "127.0.0.1 0" // nothing can listen on port 0
		}
		return "x"
	}
	n, _ := strconv.ParseInt(setting.Default, 10, 64) // the rest are numbers
	switch {
	case n == setting.Max:
		n--
	case n == 0 && setting.Kind != engine.Integer:
		n = min(1<<30, setting.Max) // a limit of one byte would evict our own connection
	default:
		n++
	}
	return strconv.FormatInt(n, 10)
}
