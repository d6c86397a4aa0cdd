// Package signin tests how people sign in and how their assistants connect.
package signin

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"sitehub/test/rig"
)

// reply is a response that has been read.
type reply struct {
	*http.Response
	t    testing.TB
	text string
}

// send makes a request. The headers are names and values in turn.
func send(t testing.TB, client *http.Client, method, address, body string, headers ...string) reply {
	t.Helper()
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply{response, t, string(text)}
}

func get(t testing.TB, client *http.Client, address string, headers ...string) reply {
	t.Helper()
	return send(t, client, http.MethodGet, address, "", headers...)
}

func post(t testing.TB, client *http.Client, address string, form url.Values, headers ...string) reply {
	t.Helper()
	return send(t, client, http.MethodPost, address, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func atOnce(times int, request func() reply) []reply {
	var all sync.WaitGroup
	replies := make([]reply, times)
	for i := range replies {
		all.Go(func() { replies[i] = request() })
	}
	all.Wait()
	return replies
}

// is fails the test unless the reply has a status, and every part in its text.
func (r reply) is(status int, parts ...string) reply {
	r.t.Helper()
	if r.StatusCode != status {
		r.t.Fatalf("%s %s: status %d, want %d\n%s\n%.1500s", r.Request.Method, r.Request.URL.Path, r.StatusCode, status, r.Header.Get("Location"), r.text)
	}
	rig.Contains(r.t, html.UnescapeString(r.text), parts...)
	return r
}

// leadsTo returns where a redirect goes.
func (r reply) leadsTo() *url.URL {
	r.t.Helper()
	location, err := r.Location()
	if err != nil {
		r.t.Fatalf("%s: status %d, want a redirect\n%.1500s", r.Request.URL.Path, r.StatusCode, r.text)
	}
	return location
}

// field returns the value of a form's hidden field.
func (r reply) field(name string) string {
	r.t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(r.text)
	if found == nil {
		r.t.Fatalf("the page has no field %s:\n%s", name, r.text)
	}
	return html.UnescapeString(found[1])
}

// with returns a form with some fields changed; an empty value removes one.
func with(form url.Values, changes ...string) url.Values {
	changed, _ := url.ParseQuery(form.Encode())
	for i := 0; i < len(changes); i += 2 {
		if changed.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			changed.Del(changes[i])
		}
	}
	return changed
}

// signedIn asks for a page that anyone who is signed in may see, and that refuses its empty query.
func signedIn(t testing.TB, hub *rig.Hub, browser *http.Client) bool {
	t.Helper()
	page := get(t, browser, hub.URL+"/oauth/authorize")
	if page.StatusCode == http.StatusSeeOther {
		return false
	}
	page.is(http.StatusBadRequest, "client_id")
	return true
}

// in returns the hub for use in a subtest.
func in(t testing.TB, hub *rig.Hub) *rig.Hub {
	within := *hub
	within.T = t
	return &within
}
