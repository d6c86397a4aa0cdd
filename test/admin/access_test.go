package admin

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

func issued(h *rig.Hub, line string) admin.Issued {
	h.T.Helper()
	return rig.Decode[admin.Issued](h.T, []byte(h.Do(words(line+" --json")...)))
}

func TestTokens(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	if token := h.Do("token", "create", "ANA"); !regexp.MustCompile(`^sht_\w+$`).MatchString(token) {
		t.Errorf("want the token alone, got %q", token)
	}
	if info, err := os.Stat(filepath.Join(h.Dir, "admin.token")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("admin.token: %v, %v", info, err)
	}
	h.Do("person", "add", "aud", "--console", "auditor")
	bobs, auditors := issued(h, "token create bob --access read-write --expires never"), issued(h, "token create aud --access admin")
	remote := "--data= --url " + h.URL + " --token "
	play(t, h, []step{
		{"token list", 0, "ana read-only"},
		{"token list", 0, bobs.ID + " bob read-write"},
		{"token create zed", 1, `no person "zed"`},
		{"token create ana --access root", 2, "--access must be one of"},
		{"token create ana --expires 90", 2, "not a duration"},
		{"token create ana --access admin", 1, "no console role"},

		{remote + h.AdminToken() + " tag list", 0, "East"},
		{remote + "shadmin_mistyped tag list", 1, "did not issue the token"},
		{remote + bobs.Secret + " tag list", 1, "opens only /mcp"},
		{remote + auditors.Secret + " tag add North", 1, "aud does not have a console role that may do this"},
		{remote + h.AdminToken() + " call list_sites", 1, "opens only the API"},
		{remote + bobs.Secret + " call list_sites", 0, `"sites": []`},
		{remote + bobs.Secret + ` call list_sites {"cursor":"x"}`, 1, "validation_failed: cursor is not a nextCursor"},

		{"token revoke " + bobs.Secret, 1, "no token has that id"},
		{"token revoke " + bobs.ID, 0, "revoke token " + bobs.ID},
		{"token list", 0, "never revoked"},
		{remote + bobs.Secret + " call list_sites", 1, "revoked"},
	})
	if everything := h.Do("token", "list", "--json") + rig.Must(t, h.Replay("events", "--format", "jsonl")) + h.Log(); strings.Contains(everything, bobs.Secret) {
		t.Error("a token's secret is shown again")
	}
}

func TestInvitations(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	h.Apply("sites: [{label: lab}, {label: waiting, tags: [East]}]")
	join := func(dir, invitation, label string, status int, says string) {
		t.Helper()
		out := rig.Try(t, rig.Command(t, "site", "join", "--dir", dir, "--hub", h.URL, "--invite", invitation, "--label", label))
		if out.Status != status || !strings.Contains(out.Stderr, says) {
			t.Errorf("joining as %q: want status %d and %q, got %+v", label, status, says, out)
		}
	}
	fresh := t.TempDir

	single, dir := h.Do("invite", "LAB"), fresh()
	join(fresh(), single[:40], "", 1, "not a whole invitation")
	join(fresh(), "shi_"+strings.Repeat("A", 26)+single[30:], "", 1, "did not issue the invitation")
	join(fresh(), single, "other", 1, "is for the site lab")
	join(dir, single, "", 0, "as lab")
	join(dir, single, "", 0, "as lab") // again with the same key
	join(fresh(), single, "", 1, "used up")

	reusable := h.Do("invite", "--tag", "east", "--uses", "2")
	join(fresh(), reusable, "", 1, "add --label")
	join(fresh(), reusable, "lab", 1, "belongs to another site")
	join(fresh(), reusable, "no_good", 1, "not a valid label")
	join(fresh(), reusable, "waiting", 0, "as waiting")
	join(fresh(), reusable, "Shop-1", 0, "as shop-1")
	join(fresh(), reusable, "shop-2", 1, "used up")

	withdrawn, brief := issued(h, "invite --tag West"), h.Do("invite", "lab", "--expires", "1s")
	play(t, h, []step{
		{"site list", 0, "lab lab - not connected - 20"},
		{"site list", 0, "shop-1 shop-1 East not connected - 20"},
		{"site list", 0, "waiting waiting East not connected - 20"},
		{"invitations revoke " + withdrawn.ID, 0, "revoke invitation"},
		{"invitations list", 0, "East 2 of 2"},
		{"invite", 2, "give a site's label, or --tag"},
		{"invite lab --expires never", 2, "always expires"},
		{"invite lab --uses 2", 2, "--uses goes with --tag"},
		{"invite nowhere", 1, "register it first"},
	})
	join(fresh(), withdrawn.Secret, "shop-3", 1, "revoked")
	rig.Eventually(t, "the invitation has expired", func() bool { return strings.Contains(h.Do("invitations", "list"), "expired") })
	join(fresh(), brief, "", 1, "expired")
}

func TestANewJoinReplacesTheKeyAndClosesTheOldTunnel(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t)
	settings := rig.NewServer(t).Settings()
	old := h.NewSite("lab", settings)
	rig.Must(t, rig.Command(t, "site", "join", "--dir", t.TempDir(), "--hub", h.URL, "--invite", h.Do("invite", "lab")))
	old.Await("another connector joined")
	play(t, h, []step{{"site show lab", 0, "State not connected"}})
}
