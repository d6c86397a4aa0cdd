package expr

import (
	"fmt"
	"testing"
)

func TestUnder(t *testing.T) {
	for folder, answers := range map[string]map[string][]string{
		"/data/": {
			"true":  {"/data", "/data/", "/data/a/../b", "/etc/../data/x", "/../data/x", "/data//A b.txt", "/data/100%", "/data/a%20b", `/data/a\b`},
			"false": {"/database", "/", "/data/..", "/data/../etc/passwd", "/etc/data", "/data/a/../../x"},
			"unsure": {
				"", "data/x", "~/x", " /data/x", "file:///data/x", "//data/x", "/DATA/x", `/data/..\etc`, "/data/%2e%2e/etc", "/data/%252e%252e/etc",
				"/data/．．/etc", "/data/.. ", "/data./x", `/data/.."`, "/data/x\x00", "/etc/passwd%00/../../data/x", "/etc#/../data/x", `C:\data\x`,
			},
		},
		`C:\Data`: {
			"true":   {`c:\data\x`, `C:/DATA/a/../b`, `C:\..\Data`},
			"false":  {`C:\Database`, `D:\Data\x`, `C:\Data\..\Windows`},
			"unsure": {`C:Data\x`, `\Data\x`, `/Data/x`, `\\?\C:\Data\x`, `C:\DATA~1\x`, `C:\Data::$INDEX_ALLOCATION\x`, `C:\Data \x`},
		},
		"/": {"true": {"/", "/anything"}},
	} {
		for want, paths := range answers {
			for _, path := range paths {
				inside, err := isUnder(path, folder)
				got := fmt.Sprint(inside)
				if err != nil {
					got = "unsure"
				}
				if got != want {
					t.Errorf("%q under %q: %s (%v), want %s", path, folder, got, err, want)
				}
			}
		}
	}
}
