//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// patience bounds every wait. A start takes seconds, but much longer on a machine that is compiling.
const patience = 2 * time.Minute

// errHopeless marks a failure that waiting will not mend.
var errHopeless = errors.New("giving up")

// await polls until check passes.
func await(what string, check func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if errors.Is(err, errHopeless) || time.Now().After(deadline) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// launch starts a command on input. Waiting for it returns what it printed, or an error with its complaints.
func launch(input []byte, name string, args ...string) (wait func() (string, error)) {
	var stdout, stderr strings.Builder
	command := exec.Command(name, args...)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(input), &stdout, &stderr
	err := command.Start()
	return func() (string, error) {
		if err == nil {
			err = command.Wait()
		}
		if err != nil {
			return "", fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
		}
		return stdout.String(), nil
	}
}

func feed(input []byte, name string, args ...string) (string, error) {
	return launch(input, name, args...)()
}

func output(name string, args ...string) (string, error) { return feed(nil, name, args...) }

func kubectl(args ...string) error {
	_, err := output("kubectl", args...)
	return err
}
