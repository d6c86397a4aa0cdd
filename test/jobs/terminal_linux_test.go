package jobs

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sitehub/events"
	"sitehub/test/rig"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (screen, terminal *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Skipf("there is no pseudo-terminal: %v", err)
	}
	screen = os.NewFile(uintptr(fd), "screen")
	t.Cleanup(func() { _ = screen.Close() })
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	return screen, terminal
}

func TestHubCallDrawsAProgressBar(t *testing.T) {
	t.Parallel()
	screen, terminal := openTerminal(t)
	hub, slow := rig.NewHub(t), newGate("slow", 1)
	hub.Swarm(3, slow.SwarmTool)
	var printed strings.Builder
	call := hub.Command("call", "--token", hub.Token("ana", events.ReadOnly), "--job", "slow", `{"tag":"East"}`)
	call.Stdout, call.Stderr = &printed, terminal
	if err := call.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = call.Process.Kill() })

	_ = screen.SetReadDeadline(time.Now().Add(rig.Patience))
	var drawn string
	for reader := bufio.NewReader(screen); !strings.Contains(drawn, "[##########....................] 1 of 3"); {
		next, err := reader.ReadByte()
		if drawn += string(rune(next)); err != nil {
			t.Fatalf("%v after %q", err, drawn)
		}
	}
	slow.open()
	if err := call.Wait(); err != nil {
		t.Fatal(err)
	}
	expect(t, "groups", outline(rig.Decode[page](t, []byte(printed.String())).Groups), "3 done")
}
