package audit

import (
	"encoding/csv"
	"strings"
	"testing"

	"sitehub/internal/cli"
)

func TestCellsAreQuotedAsEncodingCSVQuotesThem(t *testing.T) {
	for _, text := range []string{"", "plain", `{"a":"b,c"}`, "a,b", " lead", "\u00a0lead", "two\r\nlines", `\.`, `"`, "=1;=2", "Zoë\xff"} {
		var want strings.Builder
		if err := csv.NewWriter(&want).WriteAll([][]string{{"", cli.Cell(text)}}); err != nil {
			t.Fatal(err)
		}
		if got := string(appendCell(nil, text)) + "\n"; got != want.String() {
			t.Errorf("%q is written as %q, want %q", text, got, &want)
		}
	}
}
