package console

import (
	"fmt"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/erasure"
)

// IsErased reports whether the call's arguments are.
func (c callView) IsErased() bool { return c.Request.Arguments == events.ErasedArguments }

// erase counts first, so that the visitor agrees to all that goes with a call.
func (c *Console) erase(v visit) (outcome, error) {
	order := erasure.Order{Call: v.field("call"), Person: v.field("person"), Reason: v.field("reason"), DryRun: true}
	found, err := c.Admin.Erasures.Erase(v.Context(), v.Cause(), order)
	if err != nil {
		return outcome{}, err
	}
	whose := found.String()
	if order.Person != "" {
		whose = "every call of " + found.Person // whose number may grow while the question is open
	}
	asked := fmt.Sprintf("The arguments of %s are erased from the log. This cannot be undone.", whose)
	if err := v.askFirst(append([]string{asked}, found.Warnings...)...); err != nil {
		return outcome{}, err
	}
	order.DryRun = false
	result, err := c.Admin.Erasures.Erase(v.Context(), v.Cause(), order)
	detail := append([]string{fmt.Sprintf("Erased the arguments of %s.", result)}, result.Warnings...)
	return outcome{Title: "Done", Detail: strings.Join(detail, " ")}, err
}
