package field

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestSettingsPageIsThePlaceThatTheReasonsName(t *testing.T) {
	t.Parallel()
	browser := rig.Browser(t)
	site, ana := lab(t, "# Kept by the lab.\n"+rig.SampleServer+`hubSignIn:
  acceptMcpCalls: false
  roleMap:
    - {hubRole: "*", siteRole: viewer} # anyone may look
`)
	refused(t, ana.Call("identify_session", atLab), events.OperationRefused, "(System Configuration, Remote Management Hub, Hub Sign-In tab)")
	page := rig.Start(t, site.Command("settings"))
	page.Await("/open/")
	link := regexp.MustCompile(`http://\S+`).FindString(page.Log())
	// do returns the page's text after the actions, the last of which loads a page.
	do := func(actions ...chromedp.Action[chromedp.Void]) (text string) {
		t.Helper()
		_, err := chromedp.RunResponse(browser, actions...)
		if err == nil {
			text, err = chromedp.Run(browser, chromedp.Text(chromedp.CSS("body")))
		}
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	click := func(label string) chromedp.Action[chromedp.Void] {
		return chromedp.Click(`//*[self::label or self::button][starts-with(normalize-space(), "` + label + `")]`)
	}
	const newEntry, users chromedp.CSS = "tr:nth-child(3) ", "textarea"
	const markup = `</textarea><img src=x>"&`

	rig.Contains(t, do(chromedp.Navigate(link)), "System Configuration", "Remote Management Hub", "Hub Sign-In", "Use Hub", "Role Map", "Require client confirmation")
	rig.Contains(t, do(click("Accept MCP calls through the Hub"), chromedp.SendKeys(newEntry+"[name=hubRole]", "Oper["), click("Apply")), "is not a valid pattern")
	shadowed := do(
		chromedp.SetValue(newEntry+"[name=hubRole]", "Oper*"),
		chromedp.SetValue(newEntry+"select", "admin"), chromedp.SendKeys(users, "bob, cy\n"+markup), click("Apply"))
	rig.Contains(t, shadowed, "nothing was applied", "entry 2 (Oper*) never applies")
	rig.Inspect(browser, t, "site-settings")
	if err := chromedp.Do(browser, chromedp.SetValue(newEntry+"[name=order]", "1")); err != nil {
		t.Fatal(err)
	}
	rig.ClickUnanswered(browser, t)
	rig.Contains(t, do(click("Apply")), "Applied.")
	rig.Eventually(t, "ana is an admin there", func() bool { return strings.Contains(ana.Call("identify_session", atLab).Text(), `"siteRole":"admin"`) })
	if disabled, err := chromedp.Run(browser, chromedp.Value(users)); err != nil || disabled != "bob\ncy\n"+markup+"\n" {
		t.Errorf("the disabled users are %q, %v", disabled, err)
	}

	settings, _ := os.ReadFile(filepath.Join(site.Dir, "site.yaml"))
	rig.Contains(t, string(settings), "# Kept by the lab.", "# anyone may look")
	site.Edit(string(settings) + "limits: {callsInFlight: 9}\n")
	rig.Contains(t, do(click("Use Hub"), click("Apply")), "it was changed after this page was opened")
	rig.Contains(t, do(click("Use Hub"), click("Apply")), "Applied.")
	rig.Eventually(t, "Use Hub is off", func() bool { return strings.Contains(ana.Call("identify_session", atLab).Text(), "'Use Hub' is off") })
	rig.Contains(t, do(chromedp.Navigate(link)), "This link has been used")
}
