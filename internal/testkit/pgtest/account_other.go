//go:build !linux

package pgtest

import "syscall"

// unprivileged runs the server as the test's own user.
func unprivileged(...string) (*syscall.SysProcAttr, error) { return nil, nil }
