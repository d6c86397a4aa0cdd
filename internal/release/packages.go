package main

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"
	"time"

	"sitehub/internal/version"
)

// nfpm is run by its version, which keeps it and all that it needs out of go.mod.
const nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0"

//go:embed packaging
var packaging embed.FS

var recipes = template.Must(template.ParseFS(packaging, "packaging/*"))

// A linuxPackage fills in the recipes. Its Name is also that of its account.
type linuxPackage struct {
	Name, Description string
	Programs          []string
	Unit              string // its file
	Running           string // the pattern of the unit's instances
	Home              string

	Version, Arch string
	Revision      int
	Modified      time.Time
}

var linuxPackages = []linuxPackage{
	{
		Name: "sitehub", Description: "One MCP endpoint for the MCP servers of many sites", Programs: []string{"hub", "replay"},
		Unit: "sitehub.service", Running: "sitehub.service", Home: "/var/lib/sitehub",
	},
	{
		Name: "sitehub-site", Description: "Connects a site's MCP servers to a Sitehub hub", Programs: []string{"site"},
		Unit: "sitehub-site@.service", Running: "sitehub-site@*.service", Home: "/var/lib/sitehub-site-home",
	},
}

// packages returns a .deb and an .rpm of each linuxPackage, made of the archive's files.
func (p platform) packages(ctx context.Context, files contents, revision int) (contents, error) {
	stage, err := os.MkdirTemp("", "sitehub-packages-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(stage)
	if err := files.writeTo(stage); err != nil {
		return nil, err
	}
	for _, pkg := range linuxPackages {
		pkg.Version = version.Number
		pkg.Arch = p.arch
		pkg.Revision = revision
		pkg.Modified = modified
		if err := pkg.build(ctx, stage); err != nil {
			return nil, fmt.Errorf("the package %s: %w", pkg.Name, err)
		}
	}
	var built contents
	err = built.add("", 0o644, stage, "*.deb", "*.rpm")
	return built, err
}

// build leaves the package's files in stage.
func (pkg linuxPackage) build(ctx context.Context, stage string) error {
	var filled contents
	for _, recipe := range recipes.Templates() {
		var text bytes.Buffer
		if err := recipe.Execute(&text, pkg); err != nil {
			return err
		}
		filled = append(filled, file{recipe.Name(), 0o644, text.Bytes()})
	}
	if err := filled.writeTo(stage); err != nil {
		return err
	}
	for _, format := range []string{"deb", "rpm"} {
		command := exec.CommandContext(ctx, "go", "run", nfpm, "package", "--packager", format, "--target", ".")
		command.Dir = stage
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("nfpm: %w\n%s", err, output)
		}
	}
	return nil
}

func (c contents) writeTo(dir string) error {
	for _, f := range c {
		path := filepath.Join(dir, f.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, f.data, f.mode); err != nil {
			return err
		}
	}
	return nil
}
