package legible

import (
	"testing"

	"sitehub/internal/rawjson"
)

func TestInvisibleCharactersAreSpelledOut(t *testing.T) {
	for got, want := range map[string]string{
		Line("é\u202e\u200b\u00a0\u3164\ufe0f\u2800\U000e0041 b"): `é\u202e\u200b\u00a0\u3164\ufe0f\u2800\udb40\udc41 b`,
		Lines([]string{"one\ntwo", "three\u2028"}):                `one\u000atwo` + "\n" + `three\u2028`,
		JSON(rawjson.Value("{\"path\":\"a\u200b\"}")):             "{\n" + `  "path": "a\u200b"` + "\n}",
		JSON(rawjson.Value("{\"cut\":\"a\u200b")):                 `{"cut":"a\u200b`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
