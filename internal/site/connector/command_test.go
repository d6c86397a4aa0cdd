//go:build unix

package connector

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/site/siteconfig"
)

func TestACommandIsFoundAsDesktopClientsFindIt(t *testing.T) {
	type settings = siteconfig.Server
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/usr")
	for _, program := range []string{"usr/node", "usr/npx", "own/node", "My Apps/till"} {
		mustSucceed(t, os.MkdirAll(filepath.Dir(filepath.Join(home, program)), 0o700))
		mustSucceed(t, os.WriteFile(filepath.Join(home, program), nil, 0o700))
	}
	ownPath := map[string]string{"PATH": home + "/own"}
	for want, server := range map[string]settings{
		"HOME/usr/node":                   {Command: []string{"node"}},
		"HOME/own/node":                   {Command: []string{"node"}, Env: ownPath},
		"HOME/usr/npx":                    {Command: []string{"npx"}, Env: ownPath},
		"HOME/own/node|HOME|HOME/a|~b|c~": {Command: []string{"~/own/node", "~", "~/a", "~b", "c~"}},
		"HOME/own/node|x":                 {Command: []string{"./node", "x"}, Dir: "~/own"},
		"HOME/My Apps/till|a b":           {Command: []string{home + "/My Apps/till", "a b"}},
		`HOME/usr/npx|-y|--in=a b|c\d|e`:  {Command: []string{`npx  -y --in="a b" 'c\d'`, "e"}},
		"HOME/My Apps/till|x":             {Command: []string{`"~/My Apps/till" x`}},

		`"uvx": executable file not found`: {Command: []string{"uvx"}},
		`"uv": executable file not found`:  {Command: []string{"uv --token hunter2"}},
		"its dir cannot be used":           {Command: []string{"node"}, Dir: "gone"},
		"its envFile cannot be read":       {Command: []string{"node"}, EnvFile: "gone"},
	} {
		command, err := commandFor(server, home)
		if err != nil {
			if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %s", err, want)
			}
			continue
		}
		got := strings.Join(append([]string{command.Path}, command.Args[1:]...), "|")
		if strings.ReplaceAll(got, home, "HOME") != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnEnvFileIsReadAsItIsWrittenAndEnvComesLast(t *testing.T) {
	dir := t.TempDir()
	text := "\ufeffA=pa$WORD#1\r\n# B=no\r\nexport C = 'x # y' # why\r\n\r\nD=\"one\\ntwo\nthree\"\nE=\nF=a b # why\nG=file"
	mustSucceed(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(text), 0o600))
	env, err := environmentFor(siteconfig.Server{EnvFile: ".env", Env: map[string]string{"G": "env"}}, dir)
	mustSucceed(t, err)
	want := []string{"A=pa$WORD#1", "C=x # y", "D=one\ntwo\nthree", "E=", "F=a b", "G=file", "G=env"}
	if got := env[len(env)-len(want):]; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAServerThatDoesNotInheritGetsOnlyTheMinimalEnvironmentAndItsOwn(t *testing.T) {
	t.Setenv("OTHER_TOKEN", "secret")
	t.Setenv("HOME", "/home/lab")
	for _, inherits := range []*bool{nil, new(true), new(false)} {
		env, err := environmentFor(siteconfig.Server{Command: []string{"a"}, Env: map[string]string{"OWN": "1"}, InheritEnv: inherits}, "")
		mustSucceed(t, err)
		wantsOther := inherits == nil || *inherits
		if slices.Contains(env, "OTHER_TOKEN=secret") != wantsOther || !slices.Contains(env, "HOME=/home/lab") || !slices.Contains(env, "OWN=1") {
			t.Errorf("a server that should inherit (%t) has the wrong variables", wantsOther)
		}
	}
}

func TestAVariableIsKeptBackByTheNameThatItsSystemKnows(t *testing.T) {
	whole := siteconfig.Server{Command: []string{"a"}}
	minimal := siteconfig.Server{Command: []string{"a"}, InheritEnv: new(false)}
	for _, test := range []struct {
		server        siteconfig.Server
		system, entry string
		want          bool
	}{
		{whole, "linux", "SITE_INVITE=x", false},
		{whole, "linux", "site_name=x", true},
		{whole, "windows", "Site_Invite=x", false},
		{minimal, "windows", "SystemRoot=x", true},
		{minimal, "linux", "username=x", false},
	} {
		if got := inherits(test.server, variableName(test.entry, test.system)); got != test.want {
			t.Errorf("%s on %s: inherited is %t", test.entry, test.system, got)
		}
	}
}
