package audit_test

import (
	"encoding/base64"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/projections"
	"sitehub/test/rig"
)

// setPassword follows a password link as a browser would, signs in wrongly, and returns the link's code.
func setPassword(t *testing.T, hub *rig.Hub, person, password string) string {
	link, err := url.Parse(hub.Do("password", "link", person))
	check(t, err)
	code := link.Query().Get("code")
	for path, form := range map[string]url.Values{
		link.Path: {"code": {code}, "password": {password}, "again": {password}},
		"/signin": {"name": {password}, "password": {password + " mistyped"}},
	} {
		response, err := rig.Visitor().PostForm(hub.URL+path, form)
		check(t, err)
		check(t, response.Body.Close())
	}
	return code
}

func TestNoSecretIsPrintedOrLogged(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t, "--log-level", "debug")
	tunnel := newGate(t, hub.URL)
	hub.Do("site", "add", "east-lab", "--tag", "East")
	site := &rig.Site{Hub: hub, Label: "east-lab", Dir: filepath.Join(t.TempDir(), "site")}
	invitation, token, revoked := hub.Do("invite", "east-lab"), hub.Token("ana", events.ReadWrite), hub.Token("bob", events.ReadOnly)
	const password, masked, header = "a-long-passw0rd-of-ana", "the-masked-value", "the-servers-own-key"

	outputs := map[string]string{}
	run := func(command *exec.Cmd) string {
		out := rig.Try(t, command)
		outputs[filepath.Base(command.Path)+" "+strings.Join(command.Args[1:], " ")] = out.Stdout + out.Stderr
		return out.Stdout
	}
	settings := "servers: {main: {url: '" + newServer(t).URL + "', headers: {Authorization: " + header + "}}}\n" + rig.MapOperators
	run(site.Command("join", "--hub", tunnel.URL, "--invite", invitation+"x"))
	run(site.Command("join", "--hub", tunnel.URL, "--invite", invitation, "--config", save(t, "site.yaml", settings)))
	site.Process = rig.Start(t, site.Command("run", "--log-level", "debug"))
	site.AwaitConnected()

	ana := hub.Connect(token, false)
	arguments := strings.ReplaceAll(`"password":"X","nested":[{"api_key":{"deep":"X"}}],"PIN":"X","p\u0061ssphrase":"X"}`, "X", masked)
	mustCall(t, ana, "look", `{"site":"east-lab",`+arguments)
	mustCall(t, ana, "look", `{"tag":"East",`+arguments)
	mustCall(t, ana, "change", `{"site":"east-lab",`+arguments)
	mustCall(t, ana, "start_job", `{"tool":"look","tag":"East","arguments":{`+arguments+`}`)
	ana.Call("change", `{"site":"nowhere",`+arguments)
	rig.Eventually(t, "the job has ended", func() bool { return len(hub.Events("--type", "JobEnded")) > 0 })
	code := setPassword(t, hub, "ana", password)
	hub.Do("person", "remove", "bob")
	run(hub.Command("call", "list_sites", "--token", revoked))
	run(hub.Command("token", "revoke", revoked))
	run(hub.Command("site", "list", "--url", hub.URL, "--token", token+"x"))
	call := rig.Decode[events.CallStarted](t, hub.Events("--type", "CallStarted")[0].Body).ID
	if len(hub.Events("--type", "PasswordSet")) != 1 {
		t.Fatal("no password was set")
	}

	for _, args := range []string{"events", "events --json", "events --format csv", "export", "verify", "call " + call, "who --site east-lab", "sites --person ana"} {
		run(hub.Replay(strings.Fields(args)...))
	}
	for _, args := range []string{"token list --json", "invitations list --json", "site show east-lab --json", "export", "checkpoint", "keys rotate"} {
		run(hub.Command(strings.Fields(args)...))
	}
	run(hub.Replay("verify", "--store", "postgres://auditor:"+password+"@"+rig.FreeAddress(t)+"/hub?sslmode=nonsense"))
	run(hub.Replay("copy", "--to", "mysql://auditor:"+password+"@"+rig.FreeAddress(t)))
	run(site.Command("check"))
	run(site.Command("checkpoint"))
	site.Stop()
	hub.Stop()
	outputs["the hub's log"], outputs["the site's log"], outputs["the site's journal"] = hub.Log(), site.Log(), read(t, site.Dir, "journal.jsonl")

	keys, err := keyring.Open(filepath.Join(hub.Dir, "keys"))
	check(t, err)
	secrets := map[string]string{
		"a token": token, "a revoked token": revoked, "the admin token": hub.AdminToken(), "an invitation": invitation, "a password": password,
		"a link's code": code, "a masked argument": masked, "a server's header": header, "a key": base64.StdEncoding.EncodeToString(keys.Current().Secret),
	}
	statements := regexp.MustCompile(`"statement":"[^."]+\.[^."]+\.([^."]+)"`).FindAllSubmatch(tunnel.seen(&tunnel.down), -1)
	if len(statements) < 4 {
		t.Fatalf("the tunnel carried %d statements", len(statements))
	}
	for _, match := range statements {
		secrets["the statement signed "+string(match[1])] = string(match[1])
	}
	stored := read(t, hub.Dir, "hub.db")
	for what, secret := range secrets {
		if strings.Contains(stored, secret) {
			t.Errorf("hub.db holds %s", what)
		}
	}
	secrets["a token's hash"], secrets["a password's hash"] = projections.HashSecret(token).String(), "argon2id"
	for where, output := range outputs {
		for what, secret := range secrets {
			if at := strings.Index(output, secret); at >= 0 {
				t.Errorf("%s shows %s: …%s", where, what, output[max(0, at-200):at+len(secret)])
			}
		}
	}
	rig.Contains(t, outputs["replay export"], `[masked]`, "PasswordSet")
}
