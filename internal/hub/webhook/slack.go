package webhook

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const (
	// slackLines is how many sites a message names, and how many events it holds.
	slackLines = 20
	// slackLineBytes keeps a line within the 3,000 characters of a block, though each of its own be escaped as five.
	slackLineBytes = 400
)

type slackMessage struct {
	// Text is what a notification shows.
	Text     string       `json:"text"`
	Markdown bool         `json:"mrkdwn"`
	Parse    string       `json:"parse"`
	Unfurl   bool         `json:"unfurl_links"`
	Blocks   []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackBody puts lines where Slack reads no formatting, mention or link. Only the hub's own link is one.
func slackBody(lines []string, link string) []byte {
	const maxBlockBytes = 3000
	var safe, blocks []string
	for _, line := range lines {
		line = slackEscapes.Replace(oneLine(line))
		safe = append(safe, line)
		if last := len(blocks) - 1; last >= 0 && len(blocks[last])+len(line) < maxBlockBytes {
			blocks[last] += "\n" + line
		} else {
			blocks = append(blocks, line)
		}
	}
	message := slackMessage{Text: strings.Join(safe, "\n"), Parse: "none"}
	for _, text := range blocks {
		message.Blocks = append(message.Blocks, slackBlock{"section", slackText{"plain_text", text}})
	}
	open := "<" + slackEscapes.Replace(link) + "|Open in Sitehub>"
	message.Blocks = append(message.Blocks, slackBlock{"section", slackText{"mrkdwn", open}})
	return rawjson.Encode(message)
}

// oneLine keeps a name or a reason from passing for lines of the hub's own.
func oneLine(text string) string {
	if len(text) > slackLineBytes {
		text = rawjson.Prefix(text, slackLineBytes) + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}

// lines says what a notice says, for people.
func (n Notice) lines() []string {
	switch {
	case n.Data.Approval != nil:
		return []string{n.Data.Approval.line()}
	case n.Data.Rollout != nil:
		return []string{n.Data.Rollout.line()}
	case n.Data.Lockdown != nil && n.Data.Lockdown.Active:
		return []string{"The hub is in a lockdown and sends no calls: " + n.Data.Lockdown.Reason + "."}
	case n.Data.Lockdown != nil:
		return []string{"The hub's lockdown has ended."}
	case n.Type == onTest:
		return []string{"This is a test message from Sitehub."}
	}
	lines := []string{headings[n.Type] + ": " + projections.CountSites(n.Data.Total)}
	named := n.Data.Sites[:min(len(n.Data.Sites), slackLines)]
	for _, site := range named {
		lines = append(lines, site.line(n.Type))
	}
	if more := n.Data.Total - len(named); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

var headings = map[events.WebhookKind]string{
	events.OnSiteOffline:   "Offline",
	events.OnSiteOnline:    "Back online",
	events.OnSiteUnhealthy: "Unhealthy",
	events.OnToolChanged:   "Tools changed",
}

func (s Site) line(kind events.WebhookKind) string {
	var details []string
	add := func(prefix string, items []string, separator string) {
		if len(items) > 0 {
			details = append(details, prefix+strings.Join(items, separator))
		}
	}
	if kind == events.OnSiteOffline {
		details = append(details, "since "+clock(s.Since))
	}
	if s.Reason != "" {
		details = append(details, s.Reason)
	}
	add("", s.Problems, "; ")
	add("added ", s.Added, ", ")
	add("changed ", s.Changed, ", ")
	add("removed ", s.Removed, ", ")
	if s.MoreTools > 0 {
		details = append(details, fmt.Sprintf("%d more", s.MoreTools))
	}
	if len(details) == 0 {
		return "• " + s.Label
	}
	return "• " + s.Label + ": " + strings.Join(details, "; ")
}

func (a Approval) line() string {
	where := a.Site
	if where == "" {
		where = projections.CountSites(a.Sites)
	}
	const text = "%s asks to run %s at %s. Someone with the role %s can approve the %s until %s."
	return fmt.Sprintf(text, a.Person, a.Tool, where, a.Approvers, a.Kind, clock(a.Expires))
}

func (r Rollout) line() string {
	subject := fmt.Sprintf("%s's rollout of %s", r.Person, r.Tool)
	if r.State == events.JobHalted {
		return subject + " has halted: " + r.Reason + "."
	}
	return fmt.Sprintf("%s has ended as %s: %d ran, %d did not run, %d skipped, %d unknown; %d failed.", subject, r.State,
		r.Fates[events.FateRan], r.Fates[events.FateDidNotRun], r.Fates[events.FateSkipped], r.Fates[events.FateUnknown], r.Failures)
}

func lineOfRecord(r *audit.Record) string {
	about := strings.Fields(r.Who() + " " + r.Site.Name + " " + r.Tool)
	return fmt.Sprintf("%s %s (%s): %s", r.Time.UTC().Format(time.TimeOnly), r.Type, strings.Join(about, " "), r.Summary())
}

func clock(at time.Time) string { return at.UTC().Format("2006-01-02 15:04 UTC") }
