// Package manual_test holds the README and the pages under docs/ to what they say.
package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sitehub/test/rig"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestEveryLinkLeadsToAFileAndItsHeading(t *testing.T) {
	t.Parallel()
	for _, page := range append(manualPages(t), "README.md") {
		for _, target := range links(read(t, page)) {
			name, anchor, _ := strings.Cut(target, "#")
			file := page
			if name != "" {
				file = filepath.Join(filepath.Dir(page), name)
			}
			_, err := os.Stat(filepath.Join(rig.Root(), file))
			switch {
			case err != nil:
				t.Errorf("%s links to %s: %v", page, target, err)
			case anchor != "" && !slices.Contains(anchors(read(t, file)), anchor):
				t.Errorf("%s links to %s, and that page has no such heading", page, target)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	listed := links(read(t, "README.md"))
	for _, page := range manualPages(t) {
		if !slices.Contains(listed, page) {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}

// manualPages returns the pages' paths from the top of the source tree.
func manualPages(t *testing.T) (pages []string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(rig.Root(), "docs"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".md") {
			pages = append(pages, "docs/"+entry.Name())
		}
	}
	return pages
}

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(rig.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// links returns the targets of a page's links, without those to the web.
func links(page string) (targets []string) {
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
