package outage

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestPatienceRunsFromTheStartOfAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := Guard{Transient: func(err error) bool { return errors.Is(err, io.EOF) }}
		for i, step := range []struct {
			result, want error
			takes        time.Duration
		}{
			{io.ErrShortWrite, io.ErrShortWrite, 0},
			{io.EOF, ErrUnreachable, patience + pause},
			{io.EOF, ErrUnreachable, pause},
			{nil, nil, 0},
			{io.EOF, io.EOF, patience + pause},
		} {
			start := time.Now()
			err := guard.Do(t.Context(), func(context.Context) error { return step.result })
			if took := time.Since(start); !errors.Is(err, step.want) || took != step.takes {
				t.Errorf("step %d: got %v after %v, want %v after %v", i, err, took, step.want, step.takes)
			}
		}
	})
}

func TestASilentDatabaseIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := Guard{Transient: func(error) bool { return true }}
		err := guard.Do(t.Context(), func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		if !errors.Is(err, ErrUnreachable) {
			t.Errorf("got %v, want %v", err, ErrUnreachable)
		}
	})
}
