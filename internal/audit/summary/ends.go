package summary

import (
	"fmt"
	"time"

	"sitehub/events"
	"sitehub/internal/when"
)

func ofEnd(body events.Body) string {
	switch e := body.(type) {
	case events.PersonEndSet:
		return endSet("the access of "+e.Person.Name, e.Until)
	case events.GrantEndSet:
		return endSet(fmt.Sprintf("role %s's grant for tag %s", e.Role, e.Tag), e.Until)
	case events.PersonEnded:
		return fmt.Sprintf("the access of %s ended on %s", e.Person.Name, when.EndText(e.Until))
	case events.GrantEnded:
		return fmt.Sprintf("role %s's grant for tag %s ended on %s", e.Role, e.Tag, when.EndText(e.Until))
	case events.TokenLimitSet:
		return fmt.Sprint("set ownTokenDays ", e.Days)
	}
	return ""
}

func endSet(what string, until time.Time) string {
	if until.IsZero() {
		return "remove the end of " + what
	}
	return "set " + what + " to end on " + when.EndText(until)
}
