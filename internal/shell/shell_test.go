package shell

import "testing"

func TestANameIsOneOperand(t *testing.T) {
	for name, want := range map[string]string{
		"east-lab":  `hub east-lab`,
		"All sites": `hub 'All sites'`,
		"":          `hub ''`,
		"$(id); *":  `hub '$(id); *'`,
		"O'Neil":    `hub 'O'\''Neil'`,
		"a`b":       `hub 'a'$'\140''b'`,
		"--all":     `hub -- --all`,
	} {
		if got := Command("hub", name); got != want {
			t.Errorf("%q gives %s, want %s", name, got, want)
		}
	}
}
