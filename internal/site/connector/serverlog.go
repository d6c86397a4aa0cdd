package connector

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"sitehub/internal/rawjson"
)

const (
	// A server may cause logBurst bytes of log at once, and logRate a second from then on.
	logBurst, logRate = 256 << 10, 2 << 10
	// recordOverhead is about what a record takes besides its message and values: its time, level and server.
	recordOverhead = 100
	// summaryDelay is how long the records that are left out are counted before the log says so.
	summaryDelay = 2 * time.Second
)

// boundedLogger returns a logger that leaves out what is past its budget, and says how much that was.
func boundedLogger(logger *slog.Logger) *slog.Logger {
	return slog.New(boundedHandler{logger.Handler(), &logBudget{logger: logger, bytes: rate.NewLimiter(logRate, logBurst)}})
}

type boundedHandler struct {
	slog.Handler
	budget *logBudget
}

func (h boundedHandler) Handle(ctx context.Context, record slog.Record) error {
	if !h.budget.admits(record) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h boundedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return boundedHandler{h.Handler.WithAttrs(attrs), h.budget}
}

func (h boundedHandler) WithGroup(name string) slog.Handler {
	return boundedHandler{h.Handler.WithGroup(name), h.budget}
}

type logBudget struct {
	logger *slog.Logger // without the bound
	bytes  *rate.Limiter

	mu      sync.Mutex
	leftOut int
	last    string // that was left out
}

func (b *logBudget) admits(record slog.Record) bool {
	parts := []string{record.Message}
	for attr := range record.Attrs {
		parts = append(parts, attr.String())
	}
	text := strings.Join(parts, " ")
	// Quoting counts a control character as what it takes in the log.
	if b.bytes.AllowN(time.Now(), recordOverhead+len(strconv.Quote(text))) {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.leftOut == 0 {
		time.AfterFunc(summaryDelay, b.summarise)
	}
	b.leftOut++
	b.last = text
	return false
}

// summarise quotes the last record, because a server that has crashed says why at the end.
func (b *logBudget) summarise() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.logger.Warn("the server causes more log than the connector keeps", "linesLeftOut", b.leftOut, "last", rawjson.Prefix(b.last, 300))
	b.leftOut = 0
}
