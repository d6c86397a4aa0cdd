package summary

import (
	"fmt"
	"time"

	"sitehub/events"
)

func ofPruning(body events.Body) string {
	pruned, ok := body.(events.Pruned)
	if !ok {
		return ""
	}
	fate := "discard them"
	if pruned.Archive != "" {
		fate = "keep them in " + pruned.Archive
	}
	return fmt.Sprintf("prune %d events from before %s, and %s", pruned.Events, pruned.Before.UTC().Format(time.RFC3339), fate)
}

// ofRetention follows the other settings, and is empty while neither of these is set.
func ofRetention(settings events.Settings) (text string) {
	if settings.RetentionDays > 0 {
		text = fmt.Sprintf(", retentionDays %d", settings.RetentionDays)
	}
	if settings.Archive != "" {
		text += ", archive " + settings.Archive
	}
	return text
}
