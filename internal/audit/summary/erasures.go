package summary

import (
	"fmt"

	"sitehub/events"
)

func ofErasure(e events.ArgumentsErased) string {
	calls := fmt.Sprintf("%d calls", len(e.Calls))
	if len(e.Calls) == 1 {
		calls = "call " + e.Calls[0].ID
	}
	return fmt.Sprintf("erase the arguments of %s of %s: %s", calls, e.Person.Name, e.Reason)
}
