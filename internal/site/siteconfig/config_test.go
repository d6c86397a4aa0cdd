package siteconfig

import (
	_ "embed"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"

	"sitehub/internal/wire/tooldef"
)

//go:embed testdata/site.yaml
var sample string

func parse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }

func TestFileIsReadTheSameHoweverItWasSaved(t *testing.T) {
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+sample)))
	for name, text := range map[string]string{
		"as it is":               sample,
		"Windows line ends":      edited("\n", "\r\n"),
		"old Mac line ends":      edited("\n", "\r"),
		"a byte order mark":      "\ufeff" + sample,
		"UTF-16":                 string(wide),
		"separate accents":       norm.NFD.String(sample),
		"no last line end":       strings.TrimSpace(sample),
		"trailing spaces":        edited("\n", "  \n") + "\n\n",
		"comments":               edited("false\n", "false # for now\n"),
		"document markers":       "---\n" + sample + "---\n",
		"other words for a no":   edited("false", "Off", "useHub: true", "useHub: 'YES'"),
		"numbers as text":        edited("10\n", "'10'\n", "8080", `"8080"`),
		"a number with a zero":   edited("10\n", "010\n"),
		"keys and roles in caps": edited("acceptMcpCalls", "acceptMCPCalls", "siteRole: operator", "siteRole: OPERATOR", "read-write", "Read-Write"),
	} {
		t.Run(name, func(t *testing.T) {
			config := parse(t, text)
			rewritten, err := WithSignIn([]byte(text), config.HubSignIn)
			if err != nil || !reflect.DeepEqual(parse(t, string(rewritten)), config) {
				t.Errorf("the settings page would make it:\n%s%v", rewritten, err)
			}
			operator, _ := config.RoleFor("opérateurs")
			other, _ := config.RoleFor("Visitors")
			if signIn := config.HubSignIn; !signIn.UseHub || signIn.AcceptMCPCalls || !config.IsDisabled("Zoë", "id") ||
				operator.Name != "operator" || other.Name != "stocktaker" || !other.Writes() ||
				config.Limits != (Limits{10, 1200}) || config.Servers["files"].Env["PORT"] != "8080" {
				t.Errorf("it was read as %+v", config)
			}
		})
	}
}

func TestMistakeIsNamed(t *testing.T) {
	for says, text := range map[string]string{
		"the file is empty":                  "# nothing yet\n",
		"empty entry":                        edited("/srv/share", "~"),
		"tab":                                edited("    prefix", "\tprefix"),
		"no-break space":                     edited("PORT: ", "PORT:\u00a0"),
		"fence":                              "```yaml\n" + sample + "```\n",
		"servers must name":                  "hubSignIn: {}",
		`line 15: unknown key "acceptCalls"`: edited("acceptMcpCalls", "acceptCalls"),
		`line 15: acceptMcpCalls must be true or`:    edited("false", "nope"),
		`"useHub" already defined`:                   edited("acceptMcpCalls", "usehub"),
		"line 4: command must be a list":             edited("[npx, -y, server-filesystem, /srv/share]", "npx -y server-filesystem"),
		"put !list_users in quotes":                  edited(`["!list_users"]`, "[!list_users ]"),
		`there is no site role "operator."`:          edited("siteRole: operator", "siteRole: operator."),
		`roleMap entry 2: hubRole "[" is not`:        edited(`"*", siteRole`, `"[", siteRole`),
		"access must be read-only or read-write":     edited("read-write", "write"),
		`server "web" needs either command or url`:   edited("    url:", "    command: [x]\n    url:"),
		`server "web": url must start with http`:     edited("http://127", "127"),
		`server "files": prefix may hold only`:       edited("files_", "my files"),
		"callsInFlight must be 1 to 256":             edited("10\n", "1000\n"),
		"callsPerMinute must be a whole number":      edited("1200", "1.200"),
		`site role "stocktaker" is defined twice`:    edited("siteRoles:\n", "siteRoles:\n  Stocktaker: {}\n"),
		"reportUrl must start with http:// or https": sample + "reportUrl: mailto:lab",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestAllowWithNoEntriesAllowsNothing(t *testing.T) {
	for allow, allowed := range map[string]bool{"": true, "allow:": false, "Allow: []": false, "allow: ['*', '!get_*']": false} {
		role, _ := parse(t, edited(`allow: ["*_stock"]`, allow)).RoleFor("Visitors")
		if why := role.Forbids(Class{Names: []string{"get_stock"}}); (why == "") != allowed {
			t.Errorf("with %q: %q", allow, why)
		}
	}
}

func TestUserAndRoleToolsAreLocalByTheWordsOfTheirNames(t *testing.T) {
	config := Default()
	for name, local := range map[string]bool{
		"list_users": true, "setUserRole": true, "IAMRoles": true, "GET-USER": true, "auth.role2": true,
		"get_username": false, "restart_controller": false, "parole": false,
	} {
		if config.Classify("main", &tooldef.Definition{Name: name}, name).LocalOnly != local {
			t.Errorf("%s: localOnly should be %t", name, local)
		}
	}
}

func TestServersOwnRulesComeLastAndMatchEitherName(t *testing.T) {
	config := parse(t, "servers: {a: {command: [a], tools: {confirm: ['!wipe']}}, b: {command: [b]}}\ntools: {confirm: ['*'], adminOnly: [x_wipe], asks: [wip]}")
	tool := &tooldef.Definition{Name: "x_wipe"}
	if a, b := config.Classify("a", tool, "wipe"), config.Classify("b", tool, "wipe"); a.Confirm || !b.Confirm || !a.AdminOnly {
		t.Errorf("got %+v and %+v", a, b)
	}
	if unmatched := config.Unmatched([]string{"x_wipe", "wipe"}); !slices.Equal(unmatched, []string{"wip"}) {
		t.Errorf("unmatched: %v", unmatched)
	}
}

func TestNewFileHoldsAnyCommand(t *testing.T) {
	command := []string{`C:\Program Files\x.exe`, "", "~", "*", "a: b", "#", "yes", "010", "%s", "two\nlines"}
	text, err := NewFile(Server{Command: command})
	if got := parse(t, string(text)).Servers["main"].Command; err != nil || !slices.Equal(got, command) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWithSignInChangesOnlyThatTab(t *testing.T) {
	want := HubSignIn{AcceptMCPCalls: true, RoleMap: []RoleMapEntry{{"*", "admin"}}, DisabledUsers: []string{"no", "a, b"}}
	fresh, _ := NewFile(Server{URL: "http://127.0.0.1/${PATH}"})
	for _, text := range []string{
		sample, string(fresh), "servers: {a: {command: [a]}}", "servers: {a: {command: [a]}}\nHubSignIn:\n",
		"servers: {a: {command: [a]}}\nhubSignIn: {<<: {useHub: true}}",
		"servers: {a: {command: [a]}}\nhubSignIn:\n  disabledUsers: # who left\n    - bob\n  roleMap:\n",
	} {
		changed, err := WithSignIn([]byte(text), want)
		before := parse(t, text)
		if before.HubSignIn = want; err != nil || !reflect.DeepEqual(parse(t, string(changed)), before) || strings.Count(string(changed), "#") != strings.Count(text, "#") {
			t.Errorf("%s\nbecame\n%s%v", text, changed, err)
		}
	}
}

func FuzzSiteFile(f *testing.F) {
	f.Add(sample)
	f.Add("servers: {main: {url: 'http://127.0.0.1:1'}}\nlimits: {callsInFlight: 1}")
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse([]byte(text))
		if err == nil && (len(config.Servers) == 0 || config.Limits.CallsInFlight < 1) {
			t.Fatalf("accepted %+v", config)
		}
	})
}
