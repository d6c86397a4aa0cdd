package main

import (
	"strings"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/when"
)

// endFlags say when access ends. They are pointers, so that an empty variable in a script is an error and not "for ever".
type endFlags struct {
	For   *string `xor:"end" placeholder:"DURATION" help:"End the access after this long, such as 4h or 30d."`
	Until *string `xor:"end" placeholder:"TIME" help:"End the access at an RFC 3339 time, or with a date in UTC. never lifts an end."`
}

// end returns nil if neither flag is given.
func (f endFlags) end() (*string, error) {
	switch {
	case f.For != nil:
		var life when.Duration
		if err := life.UnmarshalText([]byte(*f.For)); err != nil {
			return nil, cli.UsageError("--for: " + err.Error())
		}
		return new(when.EndText(life.After(time.Now()))), nil
	case f.Until == nil:
		return nil, nil
	case strings.TrimSpace(*f.Until) == "":
		return nil, cli.UsageError("--until is empty; give a time, a date or never")
	}
	until, err := when.EndAhead(*f.Until, time.Now())
	if err != nil {
		return nil, cli.UsageError("--until: " + err.Error())
	}
	return new(when.EndText(until)), nil
}

// describeEnd returns "" for access that has no end.
func describeEnd(text string) string {
	until, _ := when.End(text) // the hub wrote it
	switch {
	case until.IsZero():
		return ""
	case until.After(time.Now()):
		return "until " + text
	}
	return "ended " + text
}

func describeGrants(role admin.RoleEntry) string {
	var grants []string
	for _, tag := range valueOf(role.MCPTags) {
		if end := describeEnd(role.MCPUntil[tag]); end != "" {
			tag += " (" + end + ")"
		}
		grants = append(grants, tag)
	}
	return strings.Join(grants, ", ")
}

func describeEnabled(person admin.PersonEntry) string {
	enabled := cli.YesNo(valueOf(person.Enabled))
	if end := describeEnd(valueOf(person.Until)); end != "" {
		return enabled + " (" + end + ")"
	}
	return enabled
}
