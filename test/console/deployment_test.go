package console

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"sitehub/actors"
	"sitehub/test/rig"
)

func TestEveryNodeShowsAndCommandsTheWholeHub(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 2)
	here, there := hub.Nodes[0], hub.Nodes[1]
	swarm := there.Direct().Swarm(2, rig.Status, waits)
	ana := there.Direct().Assistant("ana")
	v := visit(t, hub, "admin")

	// The sites, the calls and the jobs are on one node, and the console on the other.
	var job string
	there.Exclude(func() {
		v.shows("actors", here.Run(), there.Run(), `data-site="site-00001"`)
		v.shows("sites", "Ready</span><b>2<")

		ended := begin(t, ana, "wait", `{"site": "site-00000"}`)
		site := awaitCalling(hub, "site-00000")
		call := site.Site.Calls[0].ID
		v.shows("actors", "call-"+call)
		v.post(ok, "calls/"+call+"/cancel")
		rig.Contains(t, (<-ended).Text(), "cancelled")
		v.shows("audit/calls/"+call, "cancel the call to wait at site-00000")

		v.post(ok, "sites/site-00001/pause", "for", "5m")
		rig.Contains(t, ana.Call("status", `{"site": "site-00001"}`).Text(), "paused by an operator")
		v.shows("actors", ">paused<", "Resume")
		v.post(ok, "sites/site-00001/pause")

		v.post(ok, "actors/"+url.PathEscape(site.ID)+"/restart")
		awaitActor(hub, "the actor has restarted", func(d actors.Description) bool { return d.Restarts == 1 && d.State == "idle" })
		v.shows("audit?site=site-00000", "restart the actor of site site-00000")
		swarm.AwaitConnected()

		job = startJob(ana, "wait", "East")
		v.shows("jobs", job)
		v.post(ok, "jobs/"+job+"/cancel")
		rig.Contains(t, v.post(ok, "audit/verify"), "The log verifies")
	})
	here.Exclude(func() { v.shows("jobs/"+job, "cancelled") })

	// A sign-out on one node ends the session on the other, even for a copy of its cookie.
	address, _ := url.Parse(v.url)
	copied := visitor{t, rig.Visitor(), v.url}
	copied.client.Jar.SetCookies(address, v.client.Jar.Cookies(address))
	here.Exclude(func() { copied.get("sites") })
	there.Exclude(func() { visitor{t, v.client, hub.URL + "/"}.post(http.StatusSeeOther, "signout") })
	here.Exclude(func() { copied.getting(http.StatusSeeOther, "sites") })
}

func TestTheConsoleWorksBehindATLSProxy(t *testing.T) {
	t.Parallel()
	front := httptest.NewUnstartedServer(nil)
	t.Cleanup(front.Close)
	public := "https://" + front.Listener.Addr().String()
	hub := rig.NewHub(t, "--behind-proxy", "--public-url", public)
	back, _ := url.Parse(hub.URL)
	front.Config.Handler = &httputil.ReverseProxy{Transport: rig.ProxyTransport{Next: http.DefaultTransport}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(back)
		r.SetXForwarded()
	}}
	front.Config.ErrorLog = log.New(io.Discard, "", 0) // Chromium breaks off its first handshakes with an unknown certificate
	front.StartTLS()
	hub.Apply(`sites: [{label: lab, tags: [East]}]`)

	b := newTab(t, hub)
	selfSigned := security.SetIgnoreCertificateErrorsParams{Ignore: true}
	if _, err := chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, selfSigned); err != nil {
		t.Fatal(err)
	}
	b.do(hub.ClickSignInLink("admin")...)
	b.await(`location.href === ` + quote(public+"/console/sites"))
	b.press("#list", "lab")
	b.press("#heading", "Disable")
	b.sees("h1", "Disabled")
	hub.Do("site", "enable", "lab")
	b.sees("h1", "Not joined") // by a live refresh
	b.press("#about", "Get a join line")
	b.sees("#answer", "--hub", public)
	if page := eval[string](b, "document.documentElement.outerHTML"); strings.Contains(page, back.Host) {
		t.Error("the page has the address behind the proxy")
	}

	b.do(chromedp.Navigate(public + "/console/audit?site=lab"))
	b.sees("#records", "disable site lab", "admin")
	b.await(`(document.querySelector('[action="/signout"] button').click(), true)`)
	b.await(`location.protocol === "https:" && !document.querySelector("#records")`)
	b.do(chromedp.Navigate(public + "/console/audit"))
	b.sees("body", "Sign in")
}
