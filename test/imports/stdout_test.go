package imports_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// Only a write through cli.Stdout fails its command if nobody checks it.
func TestCommandsPrintOnlyThroughCLI(t *testing.T) {
	direct := regexp.MustCompile(`fmt\.Print|os\.Stdout|kong\.VersionFlag`)
	paths, err := filepath.Glob(filepath.Join(rig.Root(), "cmd", "*", "*.go"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no commands were found: %v", err)
	}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if found := direct.FindString(strings.ReplaceAll(string(source), "cli.IsTerminal(os.Stdout)", "")); found != "" {
			t.Errorf("%s uses %s in place of cli.Printf, cli.Println, cli.Stdout or cli.VersionFlag", path, found)
		}
	}
}
