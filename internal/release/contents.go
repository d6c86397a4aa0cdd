package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

type contents []file

// contents builds the programs, and gathers what goes with them.
func (p platform) contents(ctx context.Context) (contents, error) {
	built, err := os.MkdirTemp("", "sitehub-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(built)
	if _, err := p.goCommand(ctx, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", built, "./cmd/..."); err != nil {
		return nil, err
	}
	var files contents
	err = errors.Join(files.add("", 0o755, built, "*"), files.add("", 0o644, ".", "README.md", "LICENSE*", "docs/*.md", "docs/*.png"))
	if p.os == "linux" {
		err = errors.Join(err, files.add("", 0o644, "internal/release", "systemd/*"))
	}
	modules, listErr := p.goCommand(ctx, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/...")
	for _, module := range slices.Compact(slices.Sorted(strings.Lines(modules))) {
		name, dir, _ := strings.Cut(strings.TrimSpace(module), " ")
		err = errors.Join(err, files.add(path.Join("licenses", name), 0o644, dir, "LICEN[CS]E*", "COPYING*", "NOTICE*"))
	}
	return files, errors.Join(err, listErr)
}

// add puts the files of dir that match a pattern under a folder of the archive.
func (c *contents) add(under string, mode fs.FileMode, dir string, patterns ...string) error {
	source := os.DirFS(dir)
	for _, pattern := range patterns {
		names, _ := fs.Glob(source, pattern) // the patterns are sound
		for _, name := range names {
			data, err := fs.ReadFile(source, name)
			if err != nil {
				return err
			}
			*c = append(*c, file{path.Join(under, name), mode, data})
		}
	}
	return nil
}

func (p platform) goCommand(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", args...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch), os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(output), nil
}
