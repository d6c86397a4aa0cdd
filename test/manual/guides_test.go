package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// The guides are run as they are written:
//
//   - In a console block, "$ " starts a command, and the lines after it must be among what it prints, in that order.
//     "…" stands for any text, and a time or an id for any other. Later commands get the real id.
//   - A command with no lines after it must succeed.
//   - A command that ends in "&" is left running, and one with a comment "# once …" is repeated until its lines appear.
//   - A block after "Save this as `FILE`:" is written to that file.
const (
	shownAddress = "127.0.0.1:8080"
	shownYes     = "confirm [y/N]: y"
)

var (
	saveAs     = regexp.MustCompile("Save this as `([^`]+)`:\\s*$")
	demoExport = regexp.MustCompile(`export HUB_DATA=.*`)
	id         = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	timestamp  = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
)

func TestTheGuidesPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	rig.WithoutRace(t)
	for page, startsFromDemo := range map[string]bool{
		"README.md":               true,
		"docs/guide-assistant.md": true,
		"docs/guide-auditor.md":   true,
		"docs/guide-site.md":      true,
		"docs/guide-operator.md":  false,
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			terminal := newTerminal(t)
			if startsFromDemo {
				terminal.startDemo()
			}
			terminal.follow(read(t, page))
		})
	}
}

// A step is a command, and the lines of its output that the guide shows.
type step struct {
	command string
	shown   []string
}

func steps(block string) (all []step) {
	for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
		line = strings.TrimSpace(line)
		if command, found := strings.CutPrefix(line, "$ "); found {
			all = append(all, step{command: command})
		} else if line != "" {
			last := &all[len(all)-1]
			last.shown = append(last.shown, line)
		}
	}
	return all
}

// A terminal is a reader's shell. Each command has a process of its own, and a file carries the variables between them.
type terminal struct {
	t         *testing.T
	dir       string
	address   string
	variables string
	realIDs   map[string]string // by the id that the guide shows
}

func newTerminal(t *testing.T) *terminal {
	return &terminal{
		t: t, dir: t.TempDir(), address: rig.FreeAddress(t), realIDs: map[string]string{},
		variables: rig.WriteFile(t, filepath.Join(t.TempDir(), "variables"), ""),
	}
}

func (term *terminal) startDemo() {
	demo := rig.Start(term.t, term.shell("exec hub demo"))
	demo.Await("The demo is running")
	term.run(step{command: demoExport.FindString(demo.Log())})
}

func (term *terminal) follow(page string) {
	commands := 0
	for _, at := range codeBlock.FindAllStringSubmatchIndex(page, -1) {
		before, language, block := page[:at[0]], page[at[2]:at[3]], page[at[4]:at[5]]
		if file := saveAs.FindStringSubmatch(before); file != nil {
			rig.WriteFile(term.t, filepath.Join(term.dir, file[1]), block)
		}
		if language != "console" {
			continue
		}
		for _, s := range steps(strings.ReplaceAll(block, shownAddress, term.address)) {
			term.run(s)
			commands++
		}
	}
	if commands == 0 {
		term.t.Error("the page has no commands")
	}
}

func (term *terminal) run(s step) {
	t := term.t
	s.command = id.ReplaceAllStringFunc(s.command, func(shown string) string { return term.realIDs[shown] })
	t.Log("$", s.command)
	switch {
	case strings.HasSuffix(s.command, "&"):
		process := rig.Start(t, term.shell("exec "+strings.TrimSuffix(s.command, "&")))
		rig.Eventually(t, "it prints what is shown", func() bool { return term.missing(s.shown, process.Log()) == "" })
	case strings.Contains(s.command, "# once "):
		rig.Eventually(t, "it prints what is shown", func() bool { return term.missing(s.shown, term.try(s).Stdout) == "" })
	default:
		output := term.try(s)
		if line := term.missing(s.shown, output.Stdout); line != "" {
			t.Fatalf("it does not print %q:\n%s", line, output.Stdout)
		}
		if s.shown == nil && output.Status != 0 {
			t.Fatalf("exit status %d:\n%s", output.Status, output.Stdout)
		}
	}
}

// try runs a command to its end. Stdout is all that a reader would see.
func (term *terminal) try(s step) rig.Output {
	command := term.shell(s.command)
	if slices.Contains(s.shown, shownYes) {
		command.Stdin = strings.NewReader("y\n")
	}
	output := rig.Try(term.t, command)
	output.Stdout = strings.ReplaceAll(output.Stdout, strings.TrimSuffix(shownYes, "y"), shownYes+"\n") // a terminal's echo
	return output
}

func (term *terminal) shell(line string) *exec.Cmd {
	const prelude = `exec 2>&1; set -a; . "$VARIABLES"; trap 'export -p > "$VARIABLES"' EXIT` + "\n"
	hub := rig.Command(term.t, "hub")
	command := exec.Command("sh", "-c", prelude+line)
	command.Dir = term.dir
	command.Env = slices.Concat(hub.Env, []string{
		"PATH=" + filepath.Dir(hub.Path) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"VARIABLES=" + term.variables,
		"HUB_LISTEN=" + term.address,
		"TMPDIR=" + filepath.Dir(term.variables), // a demo that is killed leaves its folder
	})
	return command
}

// missing returns the first shown line that the output lacks, and notes the real ids of those before it.
func (term *terminal) missing(shown []string, output string) string {
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		lines[i] = singleSpaced(line)
	}
	for _, line := range shown {
		pattern := patternOf(line)
		found := slices.IndexFunc(lines, pattern.MatchString)
		if found < 0 {
			return line
		}
		printedIDs := pattern.FindStringSubmatch(lines[found])[1:]
		for i, shownID := range id.FindAllString(line, -1) {
			term.realIDs[shownID] = printedIDs[i]
		}
		lines = lines[found+1:]
	}
	return ""
}

// patternOf matches the lines that a shown one stands for, with a group for each id.
func patternOf(shown string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(timestamp.ReplaceAllString(singleSpaced(shown), "…"))
	pattern = id.ReplaceAllLiteralString(pattern, "("+id.String()+")")
	return regexp.MustCompile("^" + strings.ReplaceAll(pattern, "…", ".*") + "$")
}

func singleSpaced(line string) string { return strings.Join(strings.Fields(line), " ") }
