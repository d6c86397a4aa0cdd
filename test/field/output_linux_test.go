package field

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestACommandThatCannotWriteItsOutputFails(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Do("checkpoint")
	site := hub.NewSite("lab", rig.SampleServer+rig.MapOperators)
	rig.Eventually(t, "the site has a checkpoint", func() bool { return rig.Try(t, site.Command("checkpoint")).Status == 0 })
	call := hub.Command("call", "list_sites")
	call.Env = append(call.Env, "HUB_TOKEN="+hub.Token("ana", events.ReadOnly))
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()

	for _, command := range []*exec.Cmd{
		site.Command("checkpoint"), site.Command("settings"), site.Command("--version"), site.Command("--help"),
		hub.Command("site", "show", "lab"), hub.Command("site", "list"), hub.Command("tag", "add", "North"),
		hub.Command("license", "show"), hub.Command("--version"), call,
		hub.Replay("verify"), hub.Replay("events"), hub.Replay("--version"),
	} {
		var said bytes.Buffer
		command.Stdout = full
		command.Stderr = &said
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		limit := time.AfterFunc(rig.Patience, func() { _ = command.Process.Kill() })
		err := command.Wait()
		limit.Stop()
		if err == nil || !bytes.Contains(said.Bytes(), []byte("no space left on device")) {
			t.Errorf("%s %v ended with %v, and said %q", filepath.Base(command.Path), command.Args[1:], err, &said)
		}
	}
}
