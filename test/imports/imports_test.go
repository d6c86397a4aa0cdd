// Package imports_test keeps the packages' imports running one way.
package imports_test

import (
	"os/exec"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestImportsRunOneWay(t *testing.T) {
	const (
		fronts      = "sitehub/internal/hub/endpoint sitehub/internal/hub/admin sitehub/internal/hub/console sitehub/internal/hub/auth sitehub/internal/hub/node sitehub/cmd/"
		actorsLib   = "github.com/asynkron/protoactor-go"
		archiveLibs = "github.com/minio/ github.com/klauspost/"
		drivers     = "modernc.org/sqlite github.com/jackc/ github.com/EventStore/"
	)
	// What each package may not depend on, even indirectly.
	forbidden := map[string]string{
		"./events/...":              "sitehub/projections sitehub/actors " + fronts,
		"./projections/...":         "sitehub/actors sitehub/internal/hub/ledger " + fronts + " " + actorsLib + " " + drivers,
		"./internal/hub/schedule":   "sitehub/projections sitehub/actors sitehub/internal/hub/ledger " + actorsLib + " " + drivers,
		"./internal/hub/stages":     "sitehub/actors sitehub/internal/hub/ledger " + actorsLib + " " + drivers,
		"./actors/...":              fronts,
		"./internal/hub/manage":     "sitehub/actors sitehub/internal/hubhttp " + fronts,
		"./internal/wire/tunnel":    "sitehub/events sitehub/projections sitehub/actors sitehub/internal/wire/statement sitehub/internal/site/connector " + fronts,
		"./internal/wire/statement": "sitehub/events sitehub/projections sitehub/actors sitehub/internal/wire/tunnel sitehub/internal/site/connector " + fronts,
		"./cmd/site":                "sitehub/events/ sitehub/actors " + actorsLib + " " + drivers + " " + archiveLibs,
		"./cmd/...":                 "sitehub/test/ testing",
	}
	for pattern, prefixes := range forbidden {
		for dependency := range strings.Lines(goList(t, "-deps", pattern)) {
			for prefix := range strings.FieldsSeq(prefixes) {
				if strings.HasPrefix(dependency, prefix) {
					t.Errorf("%s depends on %s", pattern, dependency)
				}
			}
		}
	}
}

func TestTheHubAndTheSiteShareOnlyTheWire(t *testing.T) {
	const hub, site, wire = "sitehub/internal/hub/", "sitehub/internal/site/", "sitehub/internal/wire/"
	forbidden := map[string][]string{hub: {site}, site: {hub}, wire: {hub, site}}
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./internal/...")) {
		user, dependencies, _ := strings.Cut(line, " ")
		if user == hub+"demo" { // It runs connectors in the hub's process.
			continue
		}
		for side, others := range forbidden {
			for _, other := range others {
				if strings.HasPrefix(user, side) && strings.Contains(dependencies, other) {
					t.Errorf("%s depends on a package under %s", user, other)
				}
			}
		}
	}
}

// Only direct imports can be checked, because the library that verifies a licence links net/http.
func TestAdminDecisionsKnowNoHTTP(t *testing.T) {
	for imported := range strings.FieldsSeq(goList(t, "-f", `{{join .Imports " "}}`, "./internal/hub/manage/...")) {
		if strings.HasPrefix(imported, "net/http") {
			t.Errorf("package manage imports %s", imported)
		}
	}
}

func TestOnlyStatementUsesJWX(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", "{{.ImportPath}} {{.Imports}}", "./...")) {
		if user, imports, _ := strings.Cut(line, " "); strings.Contains(imports, "lestrrat-go/jwx") && user != "sitehub/internal/wire/statement" {
			t.Errorf("%s imports jwx", user)
		}
	}
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	command := exec.Command("go", append([]string{"list"}, args...)...)
	command.Dir = rig.Root()
	return rig.Must(t, command)
}
