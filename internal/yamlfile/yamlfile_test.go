package yamlfile

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

type tagged struct {
	Tags []string `yaml:"tags"`
}

// allocatedBy returns the bytes that decoding text allocates, and its error.
func allocatedBy(text string) (uint64, error) {
	data := []byte(text)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := Decode(data, new(tagged))
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

func TestAFileWithTooManyEntriesIsRefusedUnread(t *testing.T) {
	const entries = 2_000_000
	for name, text := range map[string]string{
		"a list on one line": "tags: [" + strings.Repeat("a,", entries) + "]",
		"a list of lines":    "tags:\n" + strings.Repeat("- a\n", entries),
		"empty entries":      "tags:\r\n" + strings.Repeat("-\r\n", entries),
		"keys":               strings.Repeat("a: b\n", entries),
		"explicit keys":      strings.Repeat("? a\n", entries),
		"nested lists":       strings.Repeat("[", entries),
	} {
		allocated, err := allocatedBy(text)
		if err == nil || !strings.Contains(err.Error(), "limit of 500,000") || allocated > 1<<20 {
			t.Errorf("%s: got %v, after allocating %d bytes", name, err, allocated)
		}
	}
}

func TestARepeatedKeyCostsOneErrorEach(t *testing.T) {
	allocated, err := allocatedBy(strings.Repeat("tags: []\n", 5000))
	if err == nil || strings.Count(err.Error(), "already defined at line 1") != maxProblems || allocated > 20<<20 {
		t.Errorf("got %.300v, after allocating %d bytes", err, allocated)
	}
}

func TestAFleetOfFiftyThousandSitesIsWithinTheLimit(t *testing.T) {
	var file strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&file, "- label: shop-%d\n  displayName: Shop %[1]d\n  tags: [East, Shops, Pilot]\n  enabled: true\n", i)
	}
	if count := countEntries([]byte(file.String())); count != 8*50_000 || count > maxEntries {
		t.Errorf("counted %d entries", count)
	}
}

func TestJSONIsReadWithItsOwnEscapes(t *testing.T) {
	for text, want := range map[string]string{
		`{"tags": ["\ud83d\uDE00 \u00e9"]}`: "\U0001F600 é",
		`{"tags": ["a\/b"]}`:                "a/b",
		`{"tags": ["\\/ \\ud83d\\ude00"]}`:  `\/ \ud83d\ude00`,
		`{"tags": ['a\/b']}`:                `a\/b`,
	} {
		var got tagged
		if err := Decode([]byte(text), &got); err != nil || got.Tags[0] != want {
			t.Errorf("%s is read as %q, %v", text, got.Tags, err)
		}
	}
}
