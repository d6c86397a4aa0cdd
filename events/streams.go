package events

import (
	"strings"
	"time"
)

// The streams of which a hub has one.
const (
	Directory   = "directory"
	Catalog     = "catalog"
	Credentials = "credentials"
	Nodes       = "nodes"
	Seals       = "seals"
)

// The categories with many streams. Each single stream is its own category.
const (
	SiteCategory  = "site"
	CallsCategory = "calls"
	CallCategory  = "call"
	JobCategory   = "job"
	// PassingCategory streams expire, and are neither chained nor sealed.
	PassingCategory = "tmp"
)

// Category is the part of a stream's name before the first dash.
func Category(stream string) string {
	category, _, _ := strings.Cut(stream, "-")
	return category
}

// SiteStream holds a site's tunnels and reports.
func SiteStream(siteID string) string { return SiteCategory + "-" + siteID }

// CallsStream holds the reads and refusals of one run of a node in one month.
func CallsStream(run string, at time.Time) string {
	return CallsCategory + "-" + run + "-" + at.UTC().Format("200601")
}

// PassingStream holds data that expires. Its name must never be used again.
func PassingStream(name string) string { return PassingCategory + "-" + name }

// CallStream holds one call that may change something, or whose fate is in doubt.
func CallStream(callID string) string { return CallCategory + "-" + callID }
