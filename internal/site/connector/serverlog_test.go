package connector

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodOnStandardErrorMakesABoundedLog(t *testing.T) {
	for name, flood := range map[string]string{
		"short lines":        strings.Repeat("x\n", 200_000),
		"control characters": strings.Repeat("\x01", 400_000) + "\n" + strings.Repeat("x\n", 1000),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log bytes.Buffer
				logger := boundedLogger(slog.New(slog.NewTextHandler(&log, nil)).With("server", "main"))
				logLines(io.NopCloser(strings.NewReader("starting\n"+flood+"fatal: no disk\n")), logger)
				time.Sleep(summaryDelay)
				synctest.Wait()
				logLines(io.NopCloser(strings.NewReader("calm again\n")), logger)

				if log.Len() > logBurst+1000 {
					t.Errorf("%d bytes became %d of log", len(flood), log.Len())
				}
				for _, part := range []string{"line=starting", "linesLeftOut=", "fatal: no disk", "calm again"} {
					if !strings.Contains(log.String(), part) {
						t.Errorf("%q is missing from the log", part)
					}
				}
			})
		})
	}
}

func TestAServerThatLogsInModerationLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		logger := boundedLogger(slog.New(slog.NewTextHandler(&log, nil)))
		const lines = 6000
		for i := range lines {
			logger.Info("server log", "line", fmt.Sprint("handled request ", i))
			time.Sleep(100 * time.Millisecond)
		}
		if logged := strings.Count(log.String(), "handled request"); logged != lines {
			t.Errorf("%d of %d lines were logged", logged, lines)
		}
	})
}
