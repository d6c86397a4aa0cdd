package calllog

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"sitehub/internal/rawjson"
)

func TestWhichNamesAreSecret(t *testing.T) {
	for want, names := range map[bool][]string{
		true: {
			"password", "newPassword", "DB_PASSWORD", "pass-phrase", "client_secret", "accessToken", "credentials", "Authorization",
			"apiKey", "API key", "x-api-key", "private_key", "privateKeyPem", "pin", "PIN", "userPin", "userPIN", "pinCode", "PIN_CODE", "PINCode", "door.pin", "pins", "pin2",
		},
		false: {"key", "path", "author", "mapping", "spin", "pinned", "SHIPPING", "pingHost", "Pineapple", "keyboard"},
	} {
		for _, name := range names {
			if isSecret(name) != want {
				t.Errorf("%q is secret: %t", name, !want)
			}
		}
	}
}

func TestMask(t *testing.T) {
	for arguments, want := range map[string]string{
		`{}`: `{}`,
		`{ "n": 9007199254740993, "f": 1.10, "s": "\u00e9" }`:    `{"n":9007199254740993,"f":1.10,"s":"\u00e9"}`,
		`{"users":[{"name":"kim","PIN":1234},[]],"z":null}`:      `{"users":[{"name":"kim","PIN":"[masked]"},[]],"z":null}`,
		`{"credentials":{"user":"kim","more":[1]},"after":1}`:    `{"credentials":"[masked]","after":1}`,
		`{"p\u0061ssword":"x","note":"my password is secret"}`:   `{"p\u0061ssword":"[masked]","note":"my password is secret"}`,
		`{"token":"` + strings.Repeat("x", 9000) + `","a":true}`: `{"token":"[masked]","a":true}`,
	} {
		if got, cut := Mask(rawjson.Value(arguments)); got != want || cut {
			t.Errorf("got %s (cut: %t), want %s", got, cut, want)
		}
	}
}

func TestMaskCutsPast4KiB(t *testing.T) {
	fits := `{"a":"` + strings.Repeat("é", (MaxShown-8)/2) + `"}`
	if got, cut := Mask(rawjson.Value(fits)); got != fits || cut {
		t.Errorf("%d bytes became %d (cut: %t)", len(fits), len(got), cut)
	}
	long := `{"ab":"` + strings.Repeat("é", MaxShown) + `"}`
	if got, cut := Mask(rawjson.Value(long)); got != long[:MaxShown-1] || !cut {
		t.Errorf("got %d bytes (cut: %t), want the last whole character", len(got), cut)
	}
}

// A secret is not shown, wherever it stands and wherever the cut falls.
func FuzzMask(f *testing.F) {
	f.Add(`1`, `[{"a":%s}]`, uint16(0))
	f.Add(`{"b":["}"]}`, `{"a":{"b":%s,"b":2}}`, uint16(MaxShown-50))
	f.Add(`"\ud83d"`, `[[],%s]`, uint16(MaxShown-40))
	f.Add(`null`, `%s`, uint16(MaxShown+1))
	f.Fuzz(func(t *testing.T, neighbour, around string, padding uint16) {
		const secret = "hunter2"
		before, after, _ := strings.Cut(around, "%s")
		inner := fmt.Sprintf(`{"n":%s,"%sApi_Key":[%s,%q]}`, neighbour, strings.Repeat("x", int(padding)), neighbour, secret)
		arguments := rawjson.Value(`{"a":` + before + inner + after + `}`)
		if _, err := rawjson.ParseObject(arguments); err != nil || strings.Contains(neighbour+around, secret) {
			t.Skip()
		} else if members, _ := rawjson.ParseObject([]byte(`{"n":` + neighbour + `}`)); len(members) != 1 {
			t.Skip()
		}
		got, cut := Mask(arguments)
		if strings.Contains(got, secret) || len(got) > MaxShown || utf8.Valid(arguments) && !utf8.ValidString(got) {
			t.Fatalf("got %s", got)
		}
		if _, err := rawjson.ParseObject([]byte(got)); !cut && err != nil {
			t.Fatalf("%v in %s", err, got)
		}
	})
}
