package behaviour

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/internal/keyring"
	"sitehub/test/rig"
)

// newIssuer returns the files of a key pair that signs licences.
func newIssuer(t testing.TB) (private, public string) {
	private = filepath.Join(t.TempDir(), "issuer.key")
	key, err := keyring.ReadOrCreatePrivate(private)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public().(ed25519.PublicKey))
	if err != nil {
		t.Fatal(err)
	}
	return private, rig.WriteFile(t, private+".pub", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
}

// license writes a licence to a file.
func (w *world) license(key string, terms ...string) (path string) {
	w.T.Helper()
	signed := w.Do(append([]string{"license", "issue", "--key", key}, terms...)...)
	return rig.WriteFile(w.T, filepath.Join(w.T.TempDir(), "license.jwt"), signed+"\n")
}

// The rules here follow on from each other, as a lockdown is the whole hub's.
func TestLockdown(t *testing.T) {
	t.Parallel()
	key, public := newIssuer(t)
	w := newWorld(t, "sites:\n"+entries("East", "east-lab", "spare")+entries("West", "west-lab"), "--license-issuer", public)
	site, ana := w.start("east-lab", w.scripted()), w.as("ana")
	works := func() bool { return !ana.Call("read", `{"site":"east-lab"}`).IsError }
	three, two := w.license(key, "--sites", "3"), w.license(key, "--sites", "2")

	w.rule("with no licence there is no limit", func(t *testing.T, w *world) {
		rig.Contains(t, w.Do("license", "show"), "no limit", "registered: 3")
		equal(t, "calls work", works(), true)
	})
	w.rule("as many sites as the licence allows are no lockdown", func(t *testing.T, w *world) {
		w.Do("license", "install", three)
		equal(t, "calls work", works(), true)
	})
	w.rule("a site that names itself cannot pass the licence", func(t *testing.T, w *world) {
		join := rig.Try(t, rig.Command(t, "site", "join", "--dir", t.TempDir(), "--hub", w.URL, "--invite", w.invitation, "--label", "fourth"))
		rig.Contains(t, join.Stderr, "all the 3 sites that its license allows")
		equal(t, "calls work", works(), true)
	})

	w.Do("license", "install", two)
	const tooMany = "3 sites are registered and its license allows 2"
	w.rule("more sites than the licence allows: operation_refused", func(t *testing.T, w *world) {
		a := w.server.ok()
		refused(t, ana.Call("read", a.at("east-lab")), "operation_refused", "lockdown", "'east-lab'", tooMany, nothingSent)
		neverRan(t, a)
	})
	w.rule("a lockdown refuses a tag call whole", func(t *testing.T, _ *world) {
		refused(t, ana.Call("read", `{"tag":"East"}`), "operation_refused", tooMany, nothingSent)
	})
	w.rule("a lockdown is checked after access and arguments, and before the label", func(t *testing.T, w *world) {
		refused(t, w.reading("ana").Call("write", `{"site":"east-lab"}`), "permission_denied")
		refused(t, ana.Call("read", `{}`), "validation_failed")
		refused(t, ana.Call("read", `{"site":"nowhere"}`), "operation_refused", tooMany)
	})
	w.rule("a lockdown is list_sites's note, and takesMcpCalls ignores it", func(t *testing.T, _ *world) {
		answer := listSites(ana, `{}`)
		rig.Contains(t, answer.Note, "lockdown", tooMany)
		equal(t, "takesMcpCalls", answer.site("east-lab").TakesMCPCalls, true)
	})
	w.rule("an older, foreign or broken licence does not lift it", func(t *testing.T, w *world) {
		stranger, _ := newIssuer(t)
		for path, why := range map[string]string{
			three:                                "older than the one installed",
			w.license(stranger, "--sites", "99"): "not a license from this hub's issuer",
			public:                               "not a license from this hub's issuer",
		} {
			rig.Contains(t, rig.Try(t, w.Command("license", "install", path)).Stderr, why)
		}
		equal(t, "calls work", works(), false)
	})
	w.rule("administration keeps working, and removing a site lifts it", func(t *testing.T, w *world) {
		rig.Contains(t, w.Do("license", "show"), tooMany)
		w.Do("site", "remove", "spare")
		equal(t, "calls work", works(), true)
	})

	var down atomic.Bool
	var checkIn atomic.Pointer[string]
	vendor := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if checkIn.Store(new(string(body))); down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	status := func(w *world) admin.LicenseView {
		return rig.API[admin.LicenseView](w.Hub, http.MethodGet, "/license", struct{}{})
	}
	w.rule("the hub checks in where the licence says", func(t *testing.T, w *world) {
		w.Do("license", "install", w.license(key, "--sites", "9", "--check-in-url", vendor, "--interval", "1s", "--grace", "1d"))
		rig.Eventually(t, "the hub has checked in", func() bool { return checkIn.Load() != nil })
		rig.Contains(t, *checkIn.Load(), `"license":"`+status(w).License.ID+`"`, `"sites":2`)
	})
	w.rule("check-ins that fail within the grace change nothing", func(t *testing.T, w *world) {
		down.Store(true)
		rig.Eventually(t, "a check-in has failed", func() bool { return strings.Contains(status(w).Failure, "502") })
		equal(t, "calls work", works(), true)
	})
	w.rule("check-ins that fail past the grace block site connections: operation_refused", func(t *testing.T, w *world) {
		w.Do("license", "install", w.license(key, "--sites", "9", "--check-in-url", vendor, "--interval", "1s", "--grace", "1s"))
		w.awaitSite("east-lab", "is not connected", func(view admin.SiteDetail) bool { return !view.Connected })
		site.Await("site connections are blocked")
		refused(t, ana.Call("read", `{"site":"east-lab"}`), "operation_refused", "lockdown", "check-ins", nothingSent)
		rig.Contains(t, rig.Try(t, site.Command("check")).Stdout, "site connections are blocked")
	})
	w.rule("a check-in that succeeds lets the sites back in", func(t *testing.T, w *world) {
		down.Store(false)
		rig.Eventually(t, "calls work", works)
		equal(t, "lockdown", status(w).Lockdown, "")
	})
}
