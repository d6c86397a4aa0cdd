package actors_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"sitehub/actors"
	"sitehub/internal/hub/node"
)

// No input makes a real actor stick, so this test of the console is here, where one can be planted.
func TestAStuckActorShowsAsStuckAndDoesNotHangThePage(t *testing.T) {
	n, err := node.Start(t.Context(), node.Options{DataDir: t.TempDir(), URL: "http://127.0.0.1:8080", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	link, err := n.SignInLink("admin")
	if err != nil {
		t.Fatal(err)
	}
	signedIn := httptest.NewRecorder()
	n.ServeHTTP(signedIn, httptest.NewRequest(http.MethodGet, link, nil))
	page := func() string {
		request, answer := httptest.NewRequest(http.MethodGet, n.URL+"/console/actors", nil), httptest.NewRecorder()
		request.AddCookie(signedIn.Result().Cookies()[0])
		n.ServeHTTP(answer, request)
		return answer.Body.String()
	}

	system := n.Admin.Actors
	for i := range 60 { // a page's worth that would come before it by label
		system.SpawnStuck(fmt.Sprint("fine-", i), 0)()
	}
	release := system.SpawnStuck("wedged", 100)
	if first := system.Describe(t.Context(), actors.Query{Limit: 1})[0].Actors[0]; first.Name != "wedged" || first.State != "stuck" || first.Mailbox < 100 {
		t.Errorf("the first actor is %+v, not the stuck one", first)
	}
	if shown := page(); !strings.Contains(shown, `<b>wedged</b><span><span class="badge bad">stuck</span>`) {
		t.Errorf("the page does not show it as stuck:\n%.3000s", shown)
	}
	release()
	deadline := time.Now().Add(time.Minute)
	for strings.Contains(page(), "stuck") {
		if time.Now().After(deadline) {
			t.Fatal("it has not recovered")
		}
		time.Sleep(10 * time.Millisecond)
	}
}
