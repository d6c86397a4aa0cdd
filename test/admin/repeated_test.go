package admin

import (
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestAFlagThatTakesOneValueIsGivenOnce(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"hub person set ana --role Operators --role=Visitors":      "--role is given more than once",
		"hub --url http://127.0.0.1 tag list --url=":               "--url is given more than once",
		"hub apply fleet.yaml --dry-run --dry-run=false":           "--dry-run is given more than once",
		"hub settings set readCapBytes=2048 readcapbytes=4096":     "readcapbytes is given more than once",
		"site check --dir one --dir two":                           "--dir is given more than once",
		"replay events --person ana --person bob":                  "--person is given more than once",
		"hub role add Operators --grant East --grant West --data=": "say which hub", // A list may be repeated.
	} {
		args := words(line)
		out := rig.Try(t, rig.Command(t, args[0], args[1:]...))
		if out.Status != 2 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: want status 2 and %q, got %+v", line, want, out)
		}
	}
}
