// Release builds Sitehub's archives, its Linux packages and their checksums. Run it at the top of
// the source tree. The same source and Go version give the same bytes.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/version"
)

type command struct {
	Out       string   `default:"bin/release" type:"path" placeholder:"DIR" help:"Where to write the archives (default ${default})."`
	Platforms []string `default:"linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64" placeholder:"OS/ARCH" help:"What to build for (default ${default})."`
	Packages  bool     `default:"true" negatable:"" help:"Also build a .deb and an .rpm of the hub and of the connector."`
	Revision  int      `default:"1" help:"The packages' own number, for a second build of one release (default ${default})."`
}

func main() {
	cli.Main(cli.Program{
		Name: "release", EnvPrefix: "RELEASE", Description: "Builds Sitehub's archives, its Linux packages and their checksums.",
		Example: "go run ./internal/release --platforms linux/arm64",
	}, &command{})
}

func (c *command) Run(ctx context.Context) error {
	var platforms []platform
	for _, name := range c.Platforms {
		system, arch, _ := strings.Cut(name, "/")
		if system == "" || arch == "" {
			return cli.UsageError(fmt.Sprintf("a platform looks like linux/amd64, not %q", name))
		}
		platforms = append(platforms, platform{system, arch})
	}
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, p := range platforms {
		built, err := c.build(ctx, p)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", p.os, p.arch, err)
		}
		for _, f := range built {
			if err := c.write(f.name, f.data); err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(f.data), f.name)
		}
	}
	return c.write("SHA256SUMS", sums)
}

// build returns a platform's archive and its packages.
func (c *command) build(ctx context.Context, p platform) (contents, error) {
	files, err := p.contents(ctx)
	if err != nil {
		return nil, err
	}
	archive, err := p.archive(files)
	if err != nil || p.os != "linux" || !c.Packages {
		return contents{archive}, err
	}
	packages, err := p.packages(ctx, files, c.Revision)
	return append(contents{archive}, packages...), err
}

func (c *command) write(name string, data []byte) error {
	path := filepath.Join(c.Out, name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	fmt.Println(path)
	return nil
}

type platform struct{ os, arch string }

// archive unpacks into one folder, which has the archive's name.
func (p platform) archive(files contents) (file, error) {
	folder, extension, pack := fmt.Sprintf("sitehub_%s_%s_%s", version.Number, p.os, p.arch), ".tar.gz", packTar
	if p.os == "windows" {
		extension, pack = ".zip", packZip
	}
	var archive bytes.Buffer
	err := pack(&archive, folder, files)
	return file{name: folder + extension, data: archive.Bytes()}, err
}
