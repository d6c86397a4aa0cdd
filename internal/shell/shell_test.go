package shell

import (
	"os/exec"
	"testing"

	"sitehub/internal/testkit/need"
)

func TestANameIsOneOperand(t *testing.T) {
	for name, want := range map[string]string{
		"east-lab":  `hub east-lab`,
		"All sites": `hub 'All sites'`,
		"":          `hub ''`,
		"$(id); *":  `hub '$(id); *'`,
		"O'Neil":    `hub 'O'\''Neil'`,
		"a`b":       `hub 'a'"$(printf '\140')"'b'`,
		"--all":     `hub -- --all`,
	} {
		if got := Command("hub", name); got != want {
			t.Errorf("%q gives %s, want %s", name, got, want)
		}
	}
}

func TestAShellReadsAWordBackAsItWas(t *testing.T) {
	need.Program(t, "sh")
	const text = "it's \"$(exit 1)\" `id` \\ * %s\n~"
	printed, err := exec.Command("sh", "-c", "printf %s "+Word(text)).Output()
	if err != nil || string(printed) != text {
		t.Errorf("the shell read %q: %v", printed, err)
	}
}
