// Package sitepage is a site's own settings page: System Configuration,
// Remote Management Hub, Hub Sign-In tab. It edits site.yaml.
package sitepage

import (
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"sitehub/internal/atomicfile"
	"sitehub/internal/glob"
	"sitehub/internal/hubhttp"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/statement"
)

//go:embed page.html page.css
var files embed.FS

var page = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"same": glob.Same, "listed": listed, "place": func(index int) int { return index + 1 },
}).ParseFS(files, "page.html"))

// blankEntries are offered for adding to the Role Map.
const blankEntries = 2

// Page serves the settings of the site in one folder to one browser.
type Page struct {
	Dir, Label, Hub string

	mu      sync.Mutex
	link    string // the one-time secret, until it is used
	session string
}

// Link returns the path that opens the page, once.
func (p *Page) Link() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link = rand.Text()
	return "/open/" + p.link
}

// Handler serves the page to this machine only.
func (p *Page) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /page.css", http.FileServerFS(files))
	mux.HandleFunc("GET /open/{secret}", p.open)
	// The session is in the path, not a cookie: cookies go to every port of localhost.
	mux.HandleFunc("/settings/{session}", p.settings)
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hubhttp.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "This page is served only as localhost.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		p.mu.Lock()
		defer p.mu.Unlock()
		guarded.ServeHTTP(w, r)
	})
}

func matches(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

const usedUp = "This link has been used or is not this page's. Run `site settings` for a new one."

func (p *Page) open(w http.ResponseWriter, r *http.Request) {
	if !matches(r.PathValue("secret"), p.link) {
		http.Error(w, usedUp, http.StatusForbidden)
		return
	}
	p.link, p.session = "", rand.Text()
	http.Redirect(w, r, "/settings/"+p.session, http.StatusSeeOther)
}

type view struct {
	*Page
	siteconfig.HubSignIn
	NeedsApproval []string
	SiteRoles     []string
	Version       string // of the file shown, so that Apply cannot undo an edit made meanwhile
	Problem       string
	Warnings      []string
	Applied       bool
}

func (p *Page) settings(w http.ResponseWriter, r *http.Request) {
	if !matches(r.PathValue("session"), p.session) {
		http.Error(w, usedUp, http.StatusForbidden)
		return
	}
	path, err := siteconfig.Path(p.Dir)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	v := view{Page: p, Applied: r.Method == http.MethodGet && r.URL.Query().Has("applied")}
	text, err := os.ReadFile(path)
	var config *siteconfig.Config
	if err == nil {
		config, err = siteconfig.Parse(text)
	}
	if err == nil {
		v.HubSignIn, v.SiteRoles, v.Version = config.HubSignIn, config.SiteRoleNames(), statement.Digest(text)
		v.NeedsApproval = config.Tools.NeedsApproval
		if r.Method == http.MethodPost {
			if err = v.apply(r, path, text); err == nil {
				http.Redirect(w, r, r.URL.Path+"?applied", http.StatusSeeOther)
				return
			}
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err != nil {
		v.Problem = "site.yaml: " + err.Error()
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
	v.Warnings = v.Shadowed()
	v.RoleMap = append(v.RoleMap, make([]siteconfig.RoleMapEntry, blankEntries)...)
	_ = page.Execute(w, v) // only a browser that has left makes it fail
}

// apply saves the form. If it cannot, the view keeps what was typed.
func (v *view) apply(r *http.Request, path string, text []byte) error {
	if path != filepath.Join(v.Dir, siteconfig.FileName) { // whatever deploys that file would undo the edit
		return errors.New("nothing was applied. The settings come from " + path + "; change that file")
	}
	if err := r.ParseForm(); err != nil {
		return err
	}
	wanted, held := signInOf(r.PostForm), v.HubSignIn
	patterns := v.NeedsApproval
	if r.PostForm.Has("needsApproval") {
		patterns = patternsIn(r.PostForm.Get("needsApproval"))
	}
	if same(wanted, held) && slices.Equal(patterns, v.NeedsApproval) { // as after the first click of two
		return nil
	}
	if r.PostForm.Get("version") != v.Version {
		return errors.New("it was changed after this page was opened. Nothing was applied; these are the settings now")
	}
	v.HubSignIn = wanted
	v.NeedsApproval = patterns
	edited, err := siteconfig.WithSignIn(text, v.HubSignIn)
	if err != nil {
		return err
	}
	edited, err = siteconfig.WithNeedsApproval(edited, patterns)
	if err != nil {
		return err
	}
	// An entry that the file already shadows must not hold up turning Use Hub off.
	if len(wanted.Shadowed()) > 0 && !slices.Equal(wanted.RoleMap, held.RoleMap) {
		return errors.New("nothing was applied. Change the order of the Role Map, or remove the entry that never applies")
	}
	return atomicfile.WriteFile(path, edited, 0o600)
}
