//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// exitStatus is an error that says only how to exit.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// enter moves the calling goroutine, which must be locked to its thread, and all that it starts into the sandbox.
func (s sandbox) enter() error {
	pid, err := s.initPID()
	if err != nil {
		return err
	}
	directory, err := os.Getwd()
	if err != nil {
		return err
	}
	// Only a thread with a root directory of its own may change its mount namespace.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	// The mount namespace is last because it replaces /proc.
	for _, kind := range []string{"net", "pid", "mnt"} {
		if err := joinNamespace(fmt.Sprintf("/proc/%d/ns/%s", pid, kind)); err != nil {
			return err
		}
	}
	return os.Chdir(directory)
}

func joinNamespace(path string) error {
	namespace, err := os.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Setns(int(namespace.Fd()), 0), namespace.Close()); err != nil {
		return fmt.Errorf("joining %s: %w", path, err)
	}
	return nil
}

// run runs a command inside, passes signals on to it, and returns its exit status as a shell would.
func (s sandbox) run(args []string) error {
	if err := s.enter(); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	command := exec.Command(args[0], args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			_ = command.Process.Signal(received) // fails only once the command has ended
		}
	}()
	err := command.Wait()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + int(status.Signal()))
	}
	return exitStatus(exit.ExitCode())
}
