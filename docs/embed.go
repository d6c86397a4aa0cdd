// Package docs is the manual, which the hub embeds for search_help.
package docs

import "embed"

// Pages holds the manual's Markdown files.
//
//go:embed *.md
var Pages embed.FS
