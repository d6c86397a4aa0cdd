package rig

import (
	"net/http"
	"net/http/cookiejar"
)

// SignInLink returns a link that opens the console as a person, once.
func (h *Hub) SignInLink(person string) string {
	h.T.Helper()
	return h.Do("sign-in-link", person)
}

// Visitor returns a client that stands in for a browser on one of the hub's
// pages: it keeps cookies and says where its forms come from. It follows no redirect.
func Visitor() *http.Client {
	jar, _ := cookiejar.New(nil)
	return &http.Client{
		Jar: jar, Transport: sameOrigin{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// SignedIn returns a Visitor that is signed in as a person.
func (h *Hub) SignedIn(person string) *http.Client {
	h.T.Helper()
	client := Visitor()
	response, err := client.Get(h.SignInLink(person))
	if err != nil {
		h.T.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSeeOther {
		h.T.Fatalf("the sign-in link answered %s", response.Status)
	}
	return client
}

type sameOrigin struct{}

func (sameOrigin) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && r.Header.Get("Origin") == "" {
		r = r.Clone(r.Context())
		r.Header.Set("Origin", r.URL.Scheme+"://"+r.URL.Host)
	}
	return http.DefaultTransport.RoundTrip(r)
}
