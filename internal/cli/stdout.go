package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/alecthomas/kong"
)

// Stdout is standard output. It remembers its first error, with which Main fails the
// command, so a command checks a write only if it should stop there.
var Stdout io.Writer = &stdout

var stdout = stickyWriter{to: os.Stdout}

// A stickyWriter writes nothing after a failure, so that output never has a hole in it.
type stickyWriter struct {
	to io.Writer

	mu  sync.Mutex
	err error
}

func (w *stickyWriter) Write(data []byte) (written int, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		written, w.err = w.to.Write(data)
	}
	return written, w.err
}

func (w *stickyWriter) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Printf is fmt.Printf on Stdout.
func Printf(format string, args ...any) { fmt.Fprintf(Stdout, format, args...) }

// Println is fmt.Println on Stdout.
func Println(args ...any) { fmt.Fprintln(Stdout, args...) }

// VersionFlag prints the program's version and exits. Kong's own ignores a failure to print.
type VersionFlag bool

// BeforeReset is called by kong when the flag is given.
func (VersionFlag) BeforeReset(app *kong.Kong, vars kong.Vars) error {
	if _, err := fmt.Fprintln(Stdout, vars["version"]); err != nil {
		return err
	}
	app.Exit(0)
	return nil
}
