package console

import (
	"net/http"
	"testing"

	"sitehub/test/rig"
)

// repeating sends every request with one key, as the script does until it hears an answer.
type repeating struct{ http.RoundTripper }

func (next repeating) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Idempotency-Key", "one-key")
	return next.RoundTripper.RoundTrip(r)
}

func TestARepeatedFormGetsWhatTheFirstMade(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Swarm(1, rig.Status)
	ana, bob, admin := visit(t, hub, "ana"), visit(t, hub, "bob"), visit(t, hub, "admin")
	for _, v := range []visitor{ana, bob, admin} {
		v.client.Transport = repeating{v.client.Transport}
	}

	token := secretIn(ana.post(ok, "tokens"))
	if secretIn(ana.post(ok, "tokens")) != token {
		t.Error("a repeat made another token")
	}
	elsewhere := visit(t, hub, "ana")
	elsewhere.client.Transport = repeating{elsewhere.client.Transport}
	hub.Connect(token, false).Call("list_sites", `{}`)
	ana.post(ok, "tokens/"+between(ana.get("account"), `id="token-`, `"`)[0]+"/revoke")
	rig.Contains(t, ana.post(http.StatusConflict, "tokens"), "has since been revoked")
	if secretIn(elsewhere.post(ok, "tokens")) == token {
		t.Error("another session of the same person got the same token")
	}
	if secretIn(bob.post(ok, "tokens")) == token || secretIn(ana.post(ok, "tokens", "name", "other")) == token {
		t.Error("another person or another form got the same token")
	}

	line := secretIn(admin.post(ok, "sites", "label", "new"))
	if secretIn(admin.post(ok, "sites", "label", "new")) != line {
		t.Error("a repeat of Add site gave another join line")
	}

	start := func() string {
		return between(ana.post(ok, "jobs", "tool", "status", "tag", "East"), `data-next="`, `"`)[0]
	}
	if first, again := start(), start(); first != again {
		t.Errorf("a repeat of %s started %s", first, again)
	}
}
