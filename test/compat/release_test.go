// Package compat runs the programs of the first release, built from git history, with today's.
package compat

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/internal/testkit/need"
	"sitehub/test/rig"
)

// releaseCommit is release 0.1.0.
const releaseCommit = "4a8054be10a97131b3489ad4833328832e656352"

func git(args ...string) *exec.Cmd {
	command := exec.Command("git", args...)
	command.Dir = rig.Root()
	return command
}

// releasedPrograms returns the folder of the release's hub and site, which are built once and kept.
var releasedPrograms = sync.OnceValues(func() (string, error) {
	return rig.Cached("release-"+releaseCommit, func(dir string) error {
		stamp := filepath.Join(dir, "built")
		if _, err := os.Stat(stamp); err == nil {
			return nil
		}
		source := filepath.Join(dir, "source")
		defer os.RemoveAll(source)
		if err := checkOut(source); err != nil {
			return err
		}
		// Today's versions of the dependencies are compiled already, which saves a minute.
		modules := "-modfile=" + filepath.Join(rig.Root(), "go.mod")
		build := exec.Command("go", "build", modules, "-buildvcs=false", "-ldflags=-w", "-o", dir, "./cmd/hub", "./cmd/site")
		build.Dir = source
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return os.WriteFile(stamp, nil, 0o600)
	})
})

// checkOut writes the release's files to a folder, without touching the repository's work trees.
func checkOut(dir string) error {
	archive, err := git("archive", "--format=zip", releaseCommit).Output()
	if err != nil {
		return fmt.Errorf("git archive: %w", err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dir), os.CopyFS(dir, files))
}

// A build turns one of the rig's commands into the same command of some version of its program.
type build func(testing.TB, *exec.Cmd) *exec.Cmd

func today(_ testing.TB, command *exec.Cmd) *exec.Cmd { return command }

func released(t testing.TB, command *exec.Cmd) *exec.Cmd {
	t.Helper()
	need.Program(t, "git")
	if git("cat-file", "-e", releaseCommit).Run() != nil {
		t.Skipf("this test needs a clone whose history has commit %s, which a shallow one lacks", releaseCommit)
	}
	dir, err := releasedPrograms()
	if err != nil {
		t.Fatal(err)
	}
	command.Path = filepath.Join(dir, filepath.Base(command.Path))
	command.Args[0] = command.Path
	return command
}

// newHub is rig.NewHub for a build.
func newHub(t *testing.T, version build) *rig.Hub {
	t.Helper()
	address := rig.FreeAddress(t)
	hub := &rig.Hub{T: t, URL: "http://" + address, Dir: filepath.Join(t.TempDir(), "hub")}
	hub.Process = rig.Start(t, version(t, hub.Command("serve", "--listen", address)))
	hub.Await("the hub is ready")
	fleet := rig.WriteFile(t, hub.Dir+".yaml", rig.Fleet+"settings: {callsPerMinute: 0}")
	rig.Must(t, version(t, hub.Command("apply", fleet)))
	return hub
}

// newSite is rig's NewSite for a build, with the label lab. It joins, and keeps its tunnel, at a URL of the hub.
func newSite(hub *rig.Hub, url string, version build, settings string) *rig.Site {
	t := hub.T
	t.Helper()
	site := &rig.Site{Hub: hub, Label: "lab", Dir: filepath.Join(t.TempDir(), "lab")}
	rig.API[admin.Changes](hub, http.MethodPost, "/sites", admin.SiteEntry{Label: site.Label, Tags: &[]string{"East"}})
	invitation := rig.API[admin.Issued](hub, http.MethodPost, "/invitations", admin.InvitationRequest{Label: site.Label})
	template := rig.WriteFile(t, site.Dir+".yaml", settings)
	rig.Must(t, version(t, site.Command("join", "--hub", url, "--invite", invitation.Secret, "--config", template)))
	site.Process = rig.Start(t, version(t, site.Command("run")))
	site.AwaitConnected()
	return site
}

func mustAnswer(t *testing.T, result rig.Result, want string) {
	t.Helper()
	if result.IsError || result.Text() != want {
		t.Fatalf("the answer is %.300q, not %.300q", result.Text(), want)
	}
}

// addReleasedNode starts a node of the release beside a cluster's own, and returns where it listens.
func addReleasedNode(t *testing.T, hub *rig.Hub) string {
	t.Helper()
	address := rig.FreeAddress(t)
	serve := hub.Command(
		"serve", "--data", filepath.Join(t.TempDir(), "node"), "--listen", address, "--node-listen", rig.FreeAddress(t),
		"--behind-proxy", "--public-url", hub.URL,
	)
	rig.Start(t, released(t, serve)).Await("the hub is ready")
	return address
}
