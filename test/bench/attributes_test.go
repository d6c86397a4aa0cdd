package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// BenchmarkAttributes imports a spreadsheet into an empty hub, and then asks list_sites about its sites.
func BenchmarkAttributes(b *testing.B) {
	for _, sites := range []int{1000, setting(b, "SITES", 10_000)} {
		b.Run(fmt.Sprint(sites), func(b *testing.B) {
			var rows strings.Builder
			rows.WriteString("Shop,Name,Tag,Region,POS version,Cost centre\n")
			for i := range sites {
				fmt.Fprintf(&rows, "shop-%05d,Shop %[1]d,East,region-%d,4.%d,%03d\n", i, i%8, i%13, i%500)
			}
			file := rig.WriteFile(b, filepath.Join(b.TempDir(), "shops.csv"), rows.String())
			hub := newHub(b)
			took := timed(func() {
				hub.Do("site", "import", file, "--label-column", "Shop", "--name-column", "Name", "--tag-column", "Tag")
			})
			report(b, "import", figures{"s": took.Seconds()})

			const question = `{"labelsOnly":true,
				"where":"site.attributes.region == 'region-1' && version(site.attributes.pos_version) < version('4.10')"}`
			assistant := hub.Assistant("ana")
			answerBytes := 0
			measured := latency(50, func(int) {
				result := assistant.Call("list_sites", question)
				if !strings.Contains(result.Text(), "shop-00001") {
					b.Fatal(result.Text())
				}
				answerBytes = len(result.Text())
			})
			measured["answer-bytes"] = float64(answerBytes)
			report(b, "where", measured)
		})
	}
}
