//go:build unix

package main

import (
	"context"
	"errors"
)

// runAsService has no use here: launchd and systemd start `site run`.
func runAsService(context.Context, string, func(context.Context) error) error {
	return errors.New("`site service run` is for Windows' service manager; use `site run`")
}
