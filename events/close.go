package events

import "strings"

// CloseCause is why a tunnel closed, as far as programs care.
type CloseCause string

// The causes of a tunnel's closing.
const (
	NodeEnded   CloseCause = "node ended" // the site is expected back
	TunnelEnded CloseCause = "tunnel ended"
)

// CloseCauseOf reads the cause out of a reason that was stored without one.
// The words are those of format 1, and must not follow any later message.
func CloseCauseOf(storedReason string) CloseCause {
	switch {
	case storedReason == "":
		return ""
	case strings.HasPrefix(storedReason, "the Hub node "):
		return NodeEnded
	}
	return TunnelEnded
}

func (e TunnelClosed) upcast() Body {
	if e.Cause == "" {
		e.Cause = CloseCauseOf(e.Reason)
	}
	return e
}
