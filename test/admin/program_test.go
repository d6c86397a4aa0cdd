package admin

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	t.Parallel()
	listed := regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z][a-z-]*)*)(?: \(.*?\))?  +[A-Z]`)
	seen := map[string]bool{}
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		command := queue[0]
		help := rig.Must(t, rig.Command(t, "hub", words(command+" --help")...))
		usage, example, _ := strings.Cut(help, "\nExample:\n")
		if !strings.Contains(example, "hub ") || command != "" && !strings.Contains(example, strings.Fields(command)[0]) {
			t.Errorf("hub %s --help has no example of it:\n%s", command, help)
		}
		for _, match := range listed.FindAllStringSubmatch(usage, -1) {
			sub := match[1]
			if !strings.HasPrefix(sub, command+" ") {
				sub = strings.TrimSpace(command + " " + sub)
			}
			if !seen[sub] {
				seen[sub], queue = true, append(queue, sub)
			}
		}
	}
	if !seen["serve"] || !seen["site add"] || !seen["license install"] {
		t.Errorf("the walk found only %v", seen)
	}
}

func TestFindingTheHub(t *testing.T) {
	t.Parallel()
	h, empty := rig.NewHub(t), t.TempDir()
	for _, c := range []struct {
		env string
		step
	}{
		{"HUB_URL=" + h.URL + "/ HUB_TOKEN=" + h.AdminToken() + " HUB_JSON=true", step{"tag list", 0, `"name": "East"`}},
		{"HUB_DATA=" + empty, step{"--data " + h.Dir + " tag list", 0, "East"}},
		{"HUB_DATA=" + h.Dir + " HUB_TOKEN=" + h.Token("ana", "read-only"), step{"tag list", 0, "East"}},
		{"HUB_DATA=" + h.Dir + " HUB_ACCESS=read-write", step{"token create bob", 0, "sht_"}},
		{"", step{"", 2, "Usage: hub"}},
		{"", step{"sites", 2, `did you mean`}},
		{"", step{"tag list --jason", 2, "unknown flag --jason"}},
		{"", step{"tag list", 2, "say which hub"}},
		{"HUB_DATA=", step{"serve", 2, "give the hub's data folder"}},
		{"HUB_URL=" + h.URL, step{"tag list", 2, "give an admin token"}},
		{"HUB_URL=hub.example.com HUB_TOKEN=x", step{"tag list", 1, "must look like https://"}},
		{"HUB_URL=http://" + rig.FreeAddress(t) + " HUB_TOKEN=x", step{"tag list", 1, "cannot reach the hub"}},
		{"HUB_DATA=" + empty, step{"tag list", 1, "no hub has run there"}},
		{"HUB_DATA=" + h.Dir + " HUB_LISTEN=" + rig.FreeAddress(t), step{"serve", 1, "another hub is already running on the data folder"}},
		{"HUB_DATA=" + empty, step{"serve --listen :0", 2, "needs --tls-cert and --tls-key, or --behind-proxy"}},
	} {
		command := rig.Command(t, "hub", words(c.line)...)
		command.Dir, command.Env = empty, append(command.Env, strings.Fields(c.env)...)
		if out := rig.Try(t, command); out.Status != c.status || !strings.Contains(out.Stdout+out.Stderr, c.says) || c.status != 0 && out.Stdout != "" {
			t.Errorf("%s hub %s: want status %d and %q, got %+v", c.env, c.line, c.status, c.says, out)
		}
	}
	play(t, h, []step{{"token list", 0, "bob read-write"}})
}

func TestTheDemo(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	command := rig.Command(t, "hub", "demo", "--once", "--listen", rig.FreeAddress(t))
	command.Env = append(command.Env, "TMPDIR="+temp)
	out := rig.Try(t, command)
	if left, _ := os.ReadDir(temp); out.Status != 0 || out.Stderr != "" || len(left) > 0 {
		t.Fatalf("it left %v and ended with %+v", left, out)
	}
	printed := strings.Join(strings.Fields(out.Stdout), " ")
	rig.Contains(t, printed,
		"east-lab East, Labs yes yes", "it is disabled at the Hub", "it has not yet told", "matches no 'Role Map' entry",
		"SITE KWH", "8 sites used ", "want of an answer: east-shop, north-lab, old-town-shop, station-shop.",
		`east-lab done {"zones":`, "east-shop refused", "MCP URL http://127.0.0.1:", "Token sht_", "Console http://127.0.0.1:",
		"/console/approvals/")
	if sites := regexp.MustCompile(`(?m)^\S+-(lab|shop|depot|plant) .* (yes|no) `).FindAllString(out.Stdout, -1); len(sites) != 12 {
		t.Errorf("it lists %d sites", len(sites))
	}
	if settings := regexp.MustCompile(`\{"mcpServers.*\}\}\}\}`).FindString(printed); !rawjson.Value(settings).IsValid() {
		t.Errorf("the client settings are not JSON: %q", settings)
	}
}

// The commands that the demo suggests for another terminal work as they are printed.
func TestTheDemosSuggestions(t *testing.T) {
	t.Parallel()
	command := rig.Command(t, "hub", "demo", "--listen", rig.FreeAddress(t))
	command.Env = append(command.Env, "TMPDIR="+filepath.Dir(rig.WriteFile(t, filepath.Join(t.TempDir(), "it's here", "made"), "")))
	demo := rig.Start(t, command)
	demo.Await("The demo is running")
	suggested := func(heading string) string {
		_, rest, _ := strings.Cut(demo.Log(), heading+":\n")
		commands, _, _ := strings.Cut(rest, "\n\n")
		return commands
	}
	first := suggested("Another terminal")
	setup, _, _ := strings.Cut(first, "\n")
	terminal := func(commands string) *exec.Cmd {
		shell := rig.Command(t, "hub")
		shell.Env = append(shell.Env, "PATH="+filepath.Dir(shell.Path))
		shell.Path = "/bin/sh"
		shell.Args = []string{"sh", "-ec", setup + "\n" + commands}
		shell.Stdin = strings.NewReader("y\n")
		return shell
	}

	// site settings would wait for a browser.
	looked := rig.Must(t, terminal(strings.Replace(first, "site settings", "site checkpoint --json", 1)))
	rig.Contains(t, looked, `"state": "disarmed"`, "For an alarm at East Lab", "demo cannot call north-lab", "set_zone_state",
		"callsPerMinute must be a whole number")

	halted := rig.Try(t, terminal(suggested("A webhook says so here")))
	printed := strings.Join(strings.Fields(halted.Stdout), " ")
	rig.Contains(t, printed, "is halted", "south-plant operation_refused: a door", "pending 3 west-depot")
	if halted.Status != 1 {
		t.Errorf("the rollout ended with %+v", halted)
	}
	demo.Await("Webhook: ")

	proved := rig.Must(t, terminal(suggested("once it is archived")))
	rig.Contains(t, proved, "Would erase the arguments of 1 call", "no event is missing")
	demo.Stop()
}
