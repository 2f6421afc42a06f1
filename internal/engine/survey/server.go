package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

const startTimeout = 30 * time.Second

// server is a running valkey-server with no TCP port, and a connection to it.
type server struct {
	binary, dir string
	process     *os.Process
	exited      chan struct{}
	output      bytes.Buffer
	client      valkey.Client
}

// displaced holds the defaults that start overrides, or that the server prints as a path on this machine.
var displaced = map[string]string{"port": "6379", "unixsocket": "", "dir": "./"}

func start(binary string, args ...string) (*server, error) {
	dir, err := os.MkdirTemp("", "survey")
	if err != nil {
		return nil, err
	}
	s := &server{binary: binary, dir: dir, exited: make(chan struct{})}
	socket := filepath.Join(dir, "socket")
	cmd := exec.Command(binary, append([]string{s.configFile(), "--port", "0", "--unixsocket", socket}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &s.output, &s.output
	if err := os.WriteFile(s.configFile(), nil, 0o600); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	s.process = cmd.Process
	go func() {
		_ = cmd.Wait() // the output says why
		close(s.exited)
	}()
	if err := s.connect(socket); err != nil {
		s.stop()
		return nil, fmt.Errorf("%w:\n%s", err, &s.output)
	}
	return s, nil
}

func (s *server) connect(socket string) error {
	deadline := time.After(startTimeout)
	for {
		client, err := valkey.NewClient(valkey.ClientOption{
			InitAddress: []string{socket},
			DialCtxFn: func(ctx context.Context, address string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
				return dialer.DialContext(ctx, "unix", address)
			},
			ForceSingleClient: true,
			DisableCache:      true,
			DisableRetry:      true,
			PipelineMultiplex: -1,
		})
		if err == nil {
			s.client = client
			return nil
		}
		select {
		case <-s.exited:
			return errors.New("the server exited")
		case <-deadline:
			return err
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (s *server) stop() {
	if s.client != nil {
		s.client.Close()
	}
	_ = s.process.Kill() // fails only if it has ended already
	<-s.exited
	_ = os.RemoveAll(s.dir) // a leftover in the temporary folder spoils no result
}

func (s *server) configFile() string {
	return filepath.Join(s.dir, "valkey.conf")
}

func (s *server) do(ctx context.Context, args ...string) valkey.ValkeyResult {
	return s.client.Do(ctx, s.client.B().Arbitrary(args[0]).Args(args[1:]...).Build())
}

func (s *server) get(ctx context.Context, names ...string) (map[string]string, error) {
	return s.do(ctx, append([]string{"CONFIG", "GET"}, names...)...).AsStrMap()
}

// set returns the server's complaint about CONFIG SET, or "".
func (s *server) set(ctx context.Context, pairs ...string) (string, error) {
	err := s.do(ctx, append([]string{"CONFIG", "SET"}, pairs...)...).Error()
	if refusal, ok := valkey.IsValkeyErr(err); ok {
		return refusal.Error(), nil
	}
	return "", err
}

// tryLive returns the complaint about a value, or "", and changes nothing: CONFIG SET is all or nothing,
// and a second pair always fails.
func (s *server) tryLive(ctx context.Context, name, value string) (string, error) {
	spoiler := "timeout"
	if name == spoiler {
		spoiler = "hz"
	}
	complaint, err := s.set(ctx, name, value, spoiler, "?")
	if strings.Contains(complaint, "'"+spoiler+"'") {
		return "", nil
	}
	return complaint, err
}

// tryFile returns the complaint about a line of the file, or "", and starts nothing: a second line always fails.
func (s *server) tryFile(line string) (string, error) {
	cmd := exec.Command(s.binary, "-")
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(line+"\nno-such-directive\n")
	output, err := cmd.CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	switch {
	case !bytes.Contains(output, []byte("FATAL CONFIG FILE ERROR")):
		return "", errors.Join(fmt.Errorf("unexpected answer to %q: %s", line, output), err)
	case bytes.Contains(output, []byte(">>> 'no-such-directive'")):
		return "", nil
	}
	return lines[len(lines)-1], nil
}
