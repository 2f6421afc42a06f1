//go:build !linux

package testbed

import "syscall"

// dieWithParent has no means outside Linux, where only the test's cleanup stops a server.
func dieWithParent() *syscall.SysProcAttr {
	return nil
}
