//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// kubeletSysctls are machine-wide, and a kubelet rewrites them when it starts.
var kubeletSysctls = []string{
	"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops", "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
}

// isolate arranges the sandbox's mounts so that nothing in it changes the host or finds the host's sockets.
func (s *supervisor) isolate() error {
	// Read first: with systemd-resolved this is a link into the /run that is about to be hidden.
	resolvConf, err := filepath.EvalSymlinks("/etc/resolv.conf")
	if err != nil {
		return err
	}
	// Private first, to cut the tie with the host's mounts; then shared, for the nodes to receive ours.
	if err := propagate("/", unix.MS_PRIVATE); err != nil {
		return err
	}
	if err := errors.Join(mount("proc", "/proc", "proc", 0), mountMemory("/run")); err != nil {
		return err
	}
	if err := errors.Join(bind(s.checkout, checkoutMount), propagate("/", unix.MS_SHARED)); err != nil {
		return err
	}
	for _, name := range kubeletSysctls {
		path := "/proc/sys/" + name
		value, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := shadow(path, value); err != nil {
			return err
		}
	}
	resolver := []byte("nameserver " + controlPlaneIP + "\nsearch svc.cluster.local cluster.local\n")
	if strings.HasPrefix(resolvConf, "/run/") {
		return writeFile(resolvConf, resolver)
	}
	return shadow(resolvConf, resolver)
}

// shadow covers a file with a private one.
func shadow(path string, content []byte) error {
	private := filepath.Join(runDir, "shadow", path)
	if err := writeFile(private, content); err != nil {
		return err
	}
	return mount(private, path, "", unix.MS_BIND)
}

func bind(directory, target string) error {
	if err := errors.Join(os.MkdirAll(directory, 0o755), os.MkdirAll(target, 0o755)); err != nil {
		return err
	}
	return mount(directory, target, "", unix.MS_BIND|unix.MS_REC)
}

func mountMemory(target string) error { return mount("tmpfs", target, "tmpfs", 0) }

func propagate(target string, mode uintptr) error { return mount("", target, "", mode|unix.MS_REC) }

func mount(source, target, filesystem string, flags uintptr) error {
	if err := unix.Mount(source, target, filesystem, flags, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
