//go:build !linux

package harness

import "syscall"

// dieWithParent asks for nothing: only Linux offers it.
func dieWithParent() *syscall.SysProcAttr { return nil }
