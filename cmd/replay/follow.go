package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"sitehub/internal/atomicfile"
	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/hubhttp"
)

const (
	followWait = 25 * time.Second // shorter than a proxy's usual patience
	firstRetry = 500 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// A cursorFile keeps a reader's place between runs. The empty one keeps nothing.
type cursorFile string

func (f cursorFile) load() (audit.Cursor, error) {
	if f == "" {
		return "", nil
	}
	text, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return "", f.save("") // so that a file which cannot be written is known before anything is printed
	}
	return audit.Cursor(strings.TrimSpace(string(text))), err
}

func (f cursorFile) save(cursor audit.Cursor) error {
	if f == "" {
		return nil
	}
	if err := atomicfile.WriteFile(string(f), []byte(cursor+"\n"), 0o600); err != nil {
		return fmt.Errorf("the cursor cannot be saved in %s: %w", f, err)
	}
	return nil
}

// ship prints pages up to the end of the log or, if it follows, until an interrupt.
// The cursor is saved only once its page is out, so a crash can repeat events but cannot lose any.
func (c *eventsCommand) ship(ctx context.Context, log *record, request audit.PageRequest, show func(audit.Page) error) error {
	if log.hasArchive {
		var err error
		if request.After, err = c.shipArchived(ctx, log, request, show); err != nil {
			return err
		}
	}
	for answered := false; ; answered = true {
		page, err := log.readPage(ctx, request)
		if c.Follow && answered && log.remote != nil {
			page, err = outlast(ctx, page, err, func() (audit.Page, error) { return log.readPage(ctx, request) })
		}
		if c.Follow && ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is how following ends
		}
		if err != nil {
			return err
		}
		if err := show(page); err != nil {
			return err
		}
		if page.Next != request.After {
			if err := c.CursorFile.save(page.Next); err != nil {
				return err
			}
		}
		if !page.More && !c.Follow {
			return nil
		}
		request.After = page.Next
		if c.Follow {
			request.Wait = followWait
		}
	}
}

// outlast reads a page again for as long as the hub is away, as it is while it restarts.
func outlast(ctx context.Context, page audit.Page, err error, again func() (audit.Page, error)) (audit.Page, error) {
	for pause := firstRetry; ctx.Err() == nil && isOutage(err); pause = min(2*pause, lastRetry) {
		if pause == firstRetry {
			cli.Note("Waiting for the hub: %v", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
			page, err = again()
		}
	}
	return page, err
}

func isOutage(err error) bool {
	if refusal, answered := errors.AsType[*hubhttp.Problem](err); answered {
		return refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests
	}
	return err != nil
}

func (r *record) readPage(ctx context.Context, request audit.PageRequest) (audit.Page, error) {
	if r.remote != nil {
		return r.remote.ReadPage(ctx, request)
	}
	return audit.ReadPage(ctx, r.store, request)
}
