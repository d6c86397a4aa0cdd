package audit_test

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sitehub/test/rig"
)

// newTerminal returns a pseudo-terminal, and a function that closes it and gives all that was written to it.
func newTerminal(t *testing.T) (*os.File, func() string) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	t.Cleanup(func() { _ = screen.Close() })
	check(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	return terminal, func() string {
		check(t, terminal.Close())
		shown, _ := io.ReadAll(screen) // it ends with EIO
		return string(shown)
	}
}

// slowly is a bundle that takes long enough to read for progress to be worth showing.
type slowly struct{ lines []string }

func (s *slowly) Read(into []byte) (int, error) {
	if len(s.lines) == 0 {
		return 0, io.EOF
	} else if len(s.lines) == 2500 { // long after the pipe has filled, so replay is reading by now
		time.Sleep(400 * time.Millisecond)
	}
	n := copy(into, s.lines[0])
	s.lines = s.lines[1:]
	return n, nil
}

func TestProgressShowsOnATerminalOnly(t *testing.T) {
	t.Parallel()
	dir := longLog(t, 5000, false)
	lines := slices.Collect(strings.Lines(replay(t, "export", "--data", dir).Stdout))
	terminal, shown := newTerminal(t)
	var piped strings.Builder
	for _, stderr := range []io.Writer{terminal, &piped} {
		verify := rig.Command(t, "replay", "verify", "--file", "/dev/stdin")
		verify.Stdin, verify.Stderr = &slowly{lines}, stderr
		check(t, verify.Run())
	}
	export := rig.Command(t, "replay", "export", "--data", dir)
	export.Stdout, export.Stderr = terminal, terminal
	if export.Run() == nil {
		t.Error("a bundle was printed to a terminal")
	}
	rig.Contains(t, shown(), "000 events, up to ", "send the bundle to a file")
	if strings.Contains(piped.String(), "up to") {
		t.Errorf("a pipe was shown progress: %q", piped.String())
	}
}
