package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/node"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
)

// target is the flags that say which hub a command is for.
type target struct {
	Data         string `type:"path" placeholder:"DIR" help:"The hub's data folder, where commands find its URL and the admin token."`
	URL          string `placeholder:"URL" help:"The hub's URL."`
	Token        string `placeholder:"TOKEN" help:"An admin token; for call and rollout, a person's."`
	CAFile       string `name:"ca-file" type:"path" placeholder:"FILE" help:"Also trust the certificate authorities in this PEM file."`
	InsecureHTTP bool   `name:"insecure-http" help:"Allow plain HTTP to a hub that is not on this machine."`
}

func (t *target) needData() error {
	if t.Data == "" {
		return cli.UsageError("give the hub's data folder with --data DIR or HUB_DATA")
	}
	return nil
}

var errNeverStarted = errors.New("no hub has run there; start one with `hub serve`")

func (t *target) readData(name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(t.Data, name))
	if errors.Is(err, fs.ErrNotExist) && name == node.URLFile {
		err = fmt.Errorf("%s: %w", t.Data, errNeverStarted)
	}
	return strings.TrimSpace(string(text)), err
}

// hub returns a client with the token as it was given.
func (t *target) hub() (*hubhttp.Client, error) {
	address, reach := t.URL, hubhttp.Options{CAFile: t.CAFile, InsecureHTTP: t.InsecureHTTP}
	if address == "" && t.Data == "" {
		return nil, cli.UsageError("say which hub: --data DIR on its machine, or HUB_URL and HUB_TOKEN")
	} else if address == "" {
		var err error
		if address, err = t.readData(node.URLFile); err != nil {
			return nil, err
		}
		reach.InsecureHTTP = true // it is an address of this machine
	}
	client, err := hubhttp.New(address, reach)
	if err == nil {
		client.Token = strings.TrimSpace(t.Token)
	}
	return client, err
}

// api returns a client with an admin token. The data folder's takes the place
// of one for /mcp, which may be in the environment for `hub call`.
func (t *target) api() (*hubhttp.Client, error) {
	client, err := t.hub()
	if err == nil && t.Data != "" && (client.Token == "" || strings.HasPrefix(client.Token, manage.TokenPrefix)) {
		client.Token, err = t.readData(node.AdminTokenFile)
	}
	if err == nil && client.Token == "" {
		err = cli.UsageError("give an admin token with HUB_TOKEN or --token")
	}
	return client, err
}

// path joins the parts of an API route, escaping each.
func path(parts ...string) string {
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(url.PathEscape(part), ".", "%2E") // or ".." would name another route
	}
	return admin.Prefix + "/" + strings.Join(parts, "/")
}

func request[Answer any](ctx context.Context, hub *commands, method, path string, body []byte) (answer Answer, err error) {
	client, err := hub.api()
	if err != nil {
		return answer, err
	}
	if route, _, _ := strings.Cut(path, "?"); strings.Contains(route+"/", "//") {
		return answer, cli.UsageError("a name is empty")
	}
	return hubhttp.Call[Answer](ctx, client, method, path, body)
}

func get[Answer any](ctx context.Context, hub *commands, parts ...string) (Answer, error) {
	return request[Answer](ctx, hub, http.MethodGet, path(parts...), nil)
}

// list prints what a route returns as a table.
func list[Row any](ctx context.Context, hub *commands, route string, format cli.Format, headings string, cells func(Row) []string) error {
	rows, err := get[[]Row](ctx, hub, route)
	if err != nil {
		return err
	}
	return cli.Table(format, rows, headings, cells)
}

// change sends a request and prints what it changed.
func change(ctx context.Context, hub *commands, method, path string, body rawjson.Value) error {
	changed, err := request[admin.Changes](ctx, hub, method, path, body)
	if err == nil {
		printChanges(changed)
	}
	return err
}

func printChanges(changed admin.Changes) {
	if len(changed.Changes) == 0 {
		cli.Note("Nothing to change.")
	}
	for _, line := range changed.Changes {
		cli.Println(cli.Safe(line))
	}
	for _, warning := range changed.Warnings {
		cli.Note("Warning: %s", warning)
	}
}
