package rig

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"

	"github.com/chromedp/chromedp"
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

// ClickSignInLink returns the steps by which a browser signs in as a person and reaches the console.
func (h *Hub) ClickSignInLink(person string) []chromedp.Action[chromedp.Void] {
	h.T.Helper()
	return []chromedp.Action[chromedp.Void]{
		chromedp.Navigate(h.SignInLink(person)), chromedp.Click(chromedp.CSS("#use-link")), chromedp.WaitReady(chromedp.CSS("#menu")),
	}
}

// SignedIn returns a Visitor that is signed in as a person. It does as a script does: it gets the link, and then a page.
func (h *Hub) SignedIn(person string) *http.Client {
	h.T.Helper()
	client := Visitor()
	link, err := url.Parse(h.SignInLink(person))
	if err != nil {
		h.T.Fatal(err)
	}
	for _, address := range []*url.URL{link, link.ResolveReference(&url.URL{Path: "/console/"})} {
		response, err := client.Get(address.String())
		if err != nil {
			h.T.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusSeeOther {
			h.T.Fatalf("%s answered %s", address.Path, response.Status)
		}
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
