//go:build unix && !linux

package connector

import "syscall"

// dieWithParent has no means here: a server learns of the connector's end from its closed input.
func dieWithParent(*syscall.SysProcAttr) {}
