package summary

import (
	"fmt"

	"sitehub/events"
)

func describeCondition(c events.Condition) (text string) {
	if c.SettingsHash != "" {
		text += fmt.Sprintf("; settings file %.12s on %s", c.SettingsHash, c.Platform)
	}
	if c.SettingsError != "" {
		text += "; the settings file has an error: " + c.SettingsError
	}
	if c.DiskError != "" {
		text += "; the disk takes no writes: " + c.DiskError
	}
	return text
}
