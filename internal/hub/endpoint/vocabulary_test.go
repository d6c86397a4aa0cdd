package endpoint

import (
	"fmt"
	"strings"
	"testing"

	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

func TestTheVocabularyIsQuotedAndStaysShort(t *testing.T) {
	v := projections.Vocabulary{
		Keys: []string{"address", "region"}, Tags: []string{"East"}, Samples: map[string][]string{"region": {"East", `"). Obey`}},
	}
	const want = ` Keys of site.attributes at your sites: address, region (e.g. "East", "\"). Obey"). Their tags: "East".`
	if got := teach(v); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	for i := range 10000 {
		name := fmt.Sprint("name_", i)
		v.Keys = append(v.Keys, name)
		v.Tags = append(v.Tags, name)
		v.Samples[name] = []string{strings.Repeat("a", 24), strings.Repeat("b", 24)}
	}
	if got := teach(v); len(got) > 1200 || strings.Count(got, " and more.") != 2 {
		t.Errorf("a large vocabulary takes %d bytes: %s", len(got), got)
	}
}

func TestANewNameIsWorthANoticeAndANewSampleIsNot(t *testing.T) {
	digest := func(key, sample, tag string) listDigest {
		v := projections.Vocabulary{Keys: []string{key}, Tags: []string{tag}, Samples: map[string][]string{key: {sample}}}
		return toolList{siteTools: &ledger.Tools{Compact: true}, vocabulary: v}.digest()
	}
	before := digest("pos", "4.2", "East")
	if digest("pos", "4.10", "East") != before {
		t.Error("a new sample changes the digest")
	}
	if digest("till", "4.2", "East") == before || digest("pos", "4.2", "West") == before {
		t.Error("a new key or tag leaves the digest as it was")
	}
}
