package projections

import (
	"fmt"
	"time"

	"sitehub/events"
)

const (
	// AnswerBy is when an answer must have come: the official TypeScript client gives up at 60 seconds.
	AnswerBy = 58 * time.Second
	// SilenceGrace is how long past its deadline a site of a tag call may take to answer.
	SilenceGrace = 5 * time.Second
)

// NewHubSettings are the defaults of a hub that this release founds. They leave a second to log an answer and write it.
func NewHubSettings() events.Settings {
	settings := DefaultSettings
	settings.RequestTimeoutSeconds = 52
	settings.SiteAnswerSeconds = 55
	settings.OwnTokenDays = 90
	return settings
}

// LongestWait is how long a site call, a tag call or get_job can keep an assistant waiting.
func LongestWait(settings events.Settings) time.Duration {
	oneSite := time.Duration(settings.SiteAnswerSeconds) * time.Second
	tag := time.Duration(settings.RequestTimeoutSeconds)*time.Second + SilenceGrace
	return max(oneSite, tag)
}

// LateAnswerWarning tells an administrator that some assistants give up before the hub answers. It is "" if they do not.
func LateAnswerWarning(settings events.Settings) string {
	if LongestWait(settings) <= AnswerBy {
		return ""
	}
	const warning = "With these settings an answer can take %.0f seconds, and many assistants give up at 60. They then lose " +
		"a tag call's good answers, or word that a write may still have run. Use requestTimeoutSeconds=%d and siteAnswerSeconds=%d, or less."
	inTime := NewHubSettings()
	return fmt.Sprintf(warning, LongestWait(settings).Seconds(), inTime.RequestTimeoutSeconds, inTime.SiteAnswerSeconds)
}
