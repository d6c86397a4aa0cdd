package siteconfig

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestEditingNeedsApprovalKeepsTheRest(t *testing.T) {
	const servers = "servers: {a: {command: [a]}}\n"
	patterns := []string{"*_all", "!get_*"}
	for _, tools := range []string{"", "tools:\n", "tools: {}\n", "tools:\n  # Ours.\n  adminOnly: [reboot]\n  needsApproval: [old]\n"} {
		edited, err := WithNeedsApproval([]byte(servers+tools), patterns)
		if err != nil {
			t.Fatalf("%q: %v", tools, err)
		}
		if got := parse(t, string(edited)).Tools.NeedsApproval; !slices.Equal(got, patterns) {
			t.Errorf("%q becomes %s", tools, edited)
		}
		cleared, err := WithNeedsApproval(edited, nil)
		keptTheRest := strings.Contains(string(cleared), "# Ours.\n  adminOnly: [reboot]") == strings.Contains(tools, "Ours")
		if err != nil || strings.Contains(string(cleared), "needsApproval") || !keptTheRest {
			t.Errorf("%q is cleared to %s: %v", tools, cleared, err)
		}
	}

	shared := "tools: &all {adminOnly: [reboot]}\nservers: {a: {command: [a], tools: *all}}\n"
	if _, err := WithNeedsApproval([]byte(shared), patterns); !errors.Is(err, errSharedTools) {
		t.Errorf("an edit of a shared section gives %v", err)
	}
}
