package console

import (
	"fmt"
	"net/http"
	"time"

	"sitehub/internal/hub/manage"
	"sitehub/internal/when"
	"sitehub/projections"
)

// end reads the field until: a duration, a time, a date, or nothing for never. It returns nil if the form leaves the end as it is.
func (v visit) end() (*string, error) {
	typed := v.optional("until")
	untouched := v.Form.Has("shownUntil") && v.field("until") == v.field("shownUntil") // a browser without the script sends every field
	if typed == nil || untouched {
		return nil, nil
	}
	until, err := when.EndAhead(*typed, time.Now())
	if err != nil {
		return nil, problem(http.StatusBadRequest, "until must be a duration such as 4h, or a time or date that is to come: %v", err)
	}
	return new(when.EndText(until)), nil
}

// shownEnd is an end as a form holds it.
func shownEnd(end projections.End) string {
	if end.Until.IsZero() {
		return ""
	}
	return when.EndText(end.Until)
}

// ShownUntil is the person's end as their form holds it.
func (f profileForm) ShownUntil() string { return shownEnd(f.End) }

func (c *Console) setGrantEnd(v visit) (outcome, error) {
	if v.field("until") == "" {
		return outcome{}, problem(http.StatusBadRequest, "until is empty")
	}
	until, err := v.end()
	if err != nil || until == nil {
		return done(), err
	}
	role, tag := v.PathValue("name"), v.field("tag")
	return c.change(v, manage.GrantUntil(role, tag, *until), "", func(s *projections.State) []string {
		shown := v.optional("was." + tag)
		grant, granted := s.Role(role).GrantFor(tag)
		held := tagAccess{Granted: granted, End: grant.End}.InWords()
		if shown == nil || *shown == held {
			return nil
		}
		// It quotes what was typed: a time worked out from "4h" would differ when the answer came.
		const conflict = "The grant for %s was changed from %s to %s while you were editing. This grants it, with the end %s."
		return []string{fmt.Sprintf(conflict, tag, fieldValue(*shown), fieldValue(held), fieldValue(v.field("until")))}
	})
}

// InWords leaves out whether the end has passed, which is nobody's change.
func (a tagAccess) InWords() string {
	switch {
	case !a.Granted:
		return "not granted"
	case a.Until.IsZero():
		return "granted"
	}
	return "granted until " + when.EndText(a.Until)
}
