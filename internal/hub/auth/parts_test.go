package auth

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"sitehub/internal/rawjson"
)

func TestRedirects(t *testing.T) {
	c := client{Redirects: []string{"https://app.example/cb", "http://127.0.0.1/cb", "http://[::1]:1/", "com.example.app:/cb"}}
	check(t, c.checkRedirects())
	for named, want := range map[string]bool{
		"https://app.example/cb": true, "http://127.0.0.1:9/cb": true, "http://[::1]:2": true, "com.example.app:/cb": true,
		"": false, "https://app.example:8443/cb": false, "https://app.example/cb?x": false, "https://app.example/cb/": false,
		"http://localhost:9/cb": false, "http://127.0.0.1:9/cb/../x": false, "https://127.0.0.1/cb": false,
		"http://127.0.0.1:9@app.example/cb": false, "http://127.0.0.1.app.example/cb": false,
	} {
		if got := c.redirect(named) != nil; got != want {
			t.Errorf("%q: %t, want %t", named, got, want)
		}
	}
	for _, bad := range []string{
		"JavaScript:alert(1)", "data:text/html,x", "file:///x", "https:app.example", "https:///x", "https://a.example#x", "https://me@a.example",
		`https://a.example\.b.example`, "https://\u0430.example", "https://%D0%B0.example", "https://a.example/\r\nX: y", "http://localhost.example",
	} {
		if _, err := parseRedirect(bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestDisplayName(t *testing.T) {
	for name, want := range map[string]string{
		" \n": "An unnamed assistant", "Desk\u202e\x1b[2J\n app": "Desk [2J app", strings.Repeat("é", 99): strings.Repeat("é", 40),
	} {
		if got := (client{Name: name}).displayName(); got != want {
			t.Errorf("%q is shown as %q", name, got)
		}
	}
}

func TestHasher(t *testing.T) {
	h := newHasher()
	older, err := h.derive("password", []byte("somesalt"), cost{memoryKiB: 64, passes: 1, lanes: 2})
	check(t, err)
	for password, want := range map[string]bool{"password": true, "Password": false} {
		if got, err := h.matches(password, older); err != nil || got != want {
			t.Errorf("%q against a hash of another cost: %t, %v", password, got, err)
		}
	}
	for range cap(h.admitted) {
		h.admitted <- struct{}{}
	}
	if _, err := h.hash("password"); !errors.Is(err, errBusy) {
		t.Errorf("with the queue full: %v", err)
	}
}

func TestPacerIsBoundedAndRemembersTheBusy(t *testing.T) {
	p := newPacer(time.Hour, 1)
	p.allow("busy")
	for i := range 5 * maxPacedKeys {
		if !p.allow(fmt.Sprint(i)) || i%1000 == 0 && p.allow("busy") {
			t.Fatalf("after %d keys", i)
		}
	}
	if keys := len(p.recent) + len(p.earlier); keys > 2*maxPacedKeys {
		t.Errorf("it holds %d keys", keys)
	}
}

func TestOneIPv6NetworkIsOneClient(t *testing.T) {
	s := New(Config{ClientAddress: func(r *http.Request) string { return r.RemoteAddr }})
	of := func(address string) string { return s.network(&http.Request{RemoteAddr: address}) }
	if of("2001:db8::1") != of("2001:db8::2") || of("2001:db8::1") == of("2001:db8:0:1::1") || of("192.0.2.1") == of("192.0.2.2") {
		t.Error("clients are told apart wrongly")
	}
}

func TestClaims(t *testing.T) {
	const address = "kim@example.com"
	for _, c := range []struct {
		provider Provider
		claims   string
		email    string
		groups   []string
	}{
		{Provider{GroupsClaim: "groups"}, `"email_verified": "true", "groups": "ops"`, address, []string{"ops"}},
		{Provider{GroupsClaim: "realm_access.roles"}, `"realm_access": {"roles": ["a", "b"]}`, "", []string{"a", "b"}},
		{Provider{GroupsClaim: "https://app.example/groups", TrustEmail: true}, `"https://app.example/groups": ["a"]`, address, []string{"a"}},
		{Provider{GroupsClaim: "groups", TrustEmail: true}, `"email_verified": false, "groups": 7`, "", nil},
	} {
		said, err := rawjson.Decode[claims]([]byte(`{"email": "` + address + `", ` + c.claims + "}"))
		check(t, err)
		if got := c.provider.testimony("id", said); got.Email != c.email || !reflect.DeepEqual(got.Groups, c.groups) {
			t.Errorf("%s: %+v", c.claims, got)
		}
	}
	if !sameAddress(address, "KIM@example.com") || sameAddress(address, "\u212aim@example.com") {
		t.Error("addresses are compared wrongly")
	}
}
