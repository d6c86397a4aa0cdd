package cli

import "testing"

func TestACellStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\u00a0＝1": "'\u00a0＝1",
		"\t=1": `\u0009=1`, "a\r\n=1": `a\u000d\u000a=1`, "a;=1": "a;'=1", `a;"=1`: `a;'"=1`,
		"0042": "'0042", "3-4": "'3-4", "1e5": "'1e5",
		"east-lab": "east-lab", "a=b": "a=b", "2 refusals": "2 refusals", "": "",
	} {
		if got := Cell(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
