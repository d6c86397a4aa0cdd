package mcpwire

import (
	"testing"

	"sitehub/internal/rawjson"
)

func TestOnlySitehubSetsItsOwnMeta(t *testing.T) {
	for sent, want := range map[string]string{
		`{"content":[]}`:                                          `{"content":[]}`,
		`{"_meta":{"a":1.10}}`:                                    `{"_meta":{"a":1.10}}`,
		`{"_meta":{"sitehub/error":{},"a":1.10}}`:                 `{"_meta":{"a":1.10}}`,
		`{"_meta":{"\u0073itehub\/error":{},"ſitehub/error":{}}}`: `{"_meta":{}}`,
		`{"_META":{"SiteHub/Error":{}}}`:                          `{"_META":{}}`,
		`{"_meta":{"a":1,"a":2,"sitehub/error":{}},"b":1}`:        `{"b":1}`,
		`{"_meta":{"sitehub/cut":true,"sitehub/CUT":true}}`:       `{"_meta":{"sitehub/cut":true}}`,
	} {
		object, err := rawjson.ParseObject([]byte(sent))
		if err != nil {
			t.Fatal(err)
		}
		cleaned, changed := WithoutOwnMeta(object, "sitehub/cut")
		if got := string(cleaned.JSON()); got != want || changed != (sent != want) {
			t.Errorf("%s became %s (changed: %t), want %s", sent, got, changed, want)
		}
	}
}
