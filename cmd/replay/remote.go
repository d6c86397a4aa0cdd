package main

import (
	"os"
	"strings"

	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/hubhttp"
)

// hubFlags name a running hub to read through.
type hubFlags struct {
	URL          string `placeholder:"URL" help:"Read the log through a running hub."`
	Token        string `placeholder:"TOKEN" help:"With --url: the admin token of an auditor or an administrator."`
	CAFile       string `name:"ca-file" type:"path" placeholder:"FILE" help:"Also trust the certificate authorities in this PEM file."`
	InsecureHTTP bool   `name:"insecure-http" help:"Allow plain HTTP to a hub that is not on this machine."`
}

// readsThroughHub reports whether the URL is the log to read. HUB_URL, which may be set for `hub`, gives way to a folder or store.
func (c *commands) readsThroughHub() bool {
	inherited := c.URL == os.Getenv("HUB_URL")
	return c.URL != "" && c.File == "" && (!inherited || c.Data == "" && c.Store == "")
}

func (f hubFlags) open() (*record, error) {
	client, err := hubhttp.New(f.URL, hubhttp.Options{CAFile: f.CAFile, InsecureHTTP: f.InsecureHTTP})
	if err != nil {
		return nil, err
	}
	client.Token = strings.TrimSpace(f.Token)
	if client.Token == "" {
		return nil, cli.UsageError("give an auditor's admin token with HUB_TOKEN or --token")
	}
	remote := &audit.Remote{Hub: client}
	return &record{Source: remote, remote: remote}, nil
}

// readsDataFolder reports whether the log to read is the one in --data.
func (c *commands) readsDataFolder() bool {
	return c.Data != "" && c.Store == "" && c.File == "" && !c.readsThroughHub()
}
