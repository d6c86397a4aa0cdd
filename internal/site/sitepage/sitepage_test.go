package sitepage

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/internal/wire/statement"
)

func TestOnlyTheBrowserThatOpenedTheLinkCanApply(t *testing.T) {
	const settings = "servers: {main: {command: [site, sample]}}\n"
	page := &Page{Dir: t.TempDir()}
	path := filepath.Join(page.Dir, "site.yaml")
	if err := os.WriteFile(path, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	serve := func(method, address, from string) *httptest.ResponseRecorder {
		request := httptest.NewRequest(method, address, strings.NewReader("hubRole=*&siteRole=admin&version="+statement.Digest([]byte(settings))))
		request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {from}}
		response := httptest.NewRecorder()
		page.Handler().ServeHTTP(response, request)
		return response
	}
	const here = "http://127.0.0.1:1"
	link := page.Link()
	session := serve(http.MethodGet, here+link, "none").Header().Get("Location")

	for name, response := range map[string]*httptest.ResponseRecorder{
		"the link again":    serve(http.MethodGet, here+link, "none"),
		"a guessed session": serve(http.MethodPost, here+"/settings/guess", "same-origin"),
		"another host name": serve(http.MethodPost, "http://rebound.invalid"+session, "same-origin"),
		"another origin":    serve(http.MethodPost, here+session, "same-site"),
	} {
		if text, _ := os.ReadFile(path); response.Code != http.StatusForbidden || string(text) != settings {
			t.Errorf("%s: HTTP %d, and the file holds %s", name, response.Code, text)
		}
	}
	serve(http.MethodPost, here+session, "same-origin")
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), "siteRole: admin") {
		t.Errorf("the file holds %s", text)
	}
}
