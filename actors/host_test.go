package actors

import (
	"context"
	"errors"
	"testing"
)

func TestAWriteThatIsInsistedOnOutlastsTheSystem(t *testing.T) {
	h := newHost(Config{})
	defer h.proto.Shutdown()
	written := 0
	onceClosing := func(ctx context.Context) error {
		if h.ctx.Err() == nil || ctx.Err() != nil {
			return errors.New("the log cannot be written")
		}
		written++
		return nil
	}
	h.insist(onceClosing)
	h.endTasks()
	if written != 1 {
		t.Errorf("one that was waiting was written %d times", written)
	}
	h.insist(onceClosing)
	if written != 2 {
		t.Error("one that came after the end was not written")
	}
}
