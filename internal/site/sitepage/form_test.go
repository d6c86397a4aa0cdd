package sitepage

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/wire/statement"
)

func TestNamesAreReadAsPeopleListThem(t *testing.T) {
	for text, want := range map[string][]string{
		"bob, ana":                      {"bob", "ana"},
		"bob;ana\r\n\r\n Cy Young ,bob": {"bob", "ana", "Cy Young"},
		"bob, \"Doe, Jane\"\r\nana":     {"bob", "Doe, Jane", "ana"},
	} {
		if got := namesIn(text); !slices.Equal(got, want) {
			t.Errorf("%q is read as %q", text, got)
		}
	}
	for _, name := range []string{"Doe, Jane", `"Red"`, `"Red" Adair`, `a "b", c`, `5" disk`} {
		if got := namesIn(listed(name) + "\r\n"); !slices.Equal(got, []string{name}) {
			t.Errorf("%q comes back as %q", name, got)
		}
	}
}

func TestARowTakesThePlaceThatItIsGiven(t *testing.T) {
	for order, want := range map[string]string{"1 2 3": "abc", "1 2 1": "cab", "2 2 3": "bac", "3 2 3": "bca", "9 x 3": "bca", "3 2 1": "cba"} {
		var hubRoles []string
		for _, entry := range roleMapOf(url.Values{"hubRole": {"a", "b", "c"}, "siteRole": {"", "", ""}, "order": strings.Fields(order)}) {
			hubRoles = append(hubRoles, entry.HubRole)
		}
		if got := strings.Join(hubRoles, ""); got != want {
			t.Errorf("the numbers %s give %s, want %s", order, got, want)
		}
	}
}

func TestApply(t *testing.T) {
	const settings = "servers: {main: {command: [site, sample]}}\n" +
		"hubSignIn: {roleMap: [{hubRole: '*', siteRole: viewer}, {hubRole: Ops, siteRole: admin}]}\n"
	const all, ops = "&hubRole=*&siteRole=viewer", "&hubRole=Ops&siteRole=admin"
	page := &Page{Dir: t.TempDir(), session: "open"}
	if err := os.WriteFile(filepath.Join(page.Dir, "site.yaml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		rule, form string
		status     int
		says       string
	}{
		{"a new shadowed entry is refused", all + ops + "&hubRole=Night&siteRole=admin", 422, "entry 3 (Night) never applies"},
		{"one that the file has holds up no other change", all + ops + "&disabledUsers=bob", 303, ""},
		{"a repeat succeeds", all + ops + "&disabledUsers=bob", 303, ""},
		{"another change to the old page does not", ops + all, 422, "changed after this page was opened"},
	} {
		form := "version=" + statement.Digest([]byte(settings)) + step.form
		request := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/settings/open", strings.NewReader(form))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response := httptest.NewRecorder()
		page.Handler().ServeHTTP(response, request)
		if response.Code != step.status || !strings.Contains(response.Body.String(), step.says) {
			t.Errorf("%s: HTTP %d\n%s", step.rule, response.Code, response.Body)
		}
	}
}

func TestThePageEditsTheToolsThatNeedApproval(t *testing.T) {
	const settings = "servers: {main: {command: [site, sample]}}\n"
	page := &Page{Dir: t.TempDir(), session: "open"}
	if err := os.WriteFile(filepath.Join(page.Dir, "site.yaml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	form := url.Values{"version": {statement.Digest([]byte(settings))}, "needsApproval": {"delete_*\r\n\r\n !delete_draft, wipe"}}
	request := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/settings/open", strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	page.Handler().ServeHTTP(httptest.NewRecorder(), request)

	shown := httptest.NewRecorder()
	page.Handler().ServeHTTP(shown, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/settings/open", nil))
	if !strings.Contains(shown.Body.String(), ">delete_*\n!delete_draft\nwipe\n</textarea>") {
		t.Errorf("the page is then\n%s", shown.Body)
	}
}
