package main

import (
	"errors"
	"flag"
	"net/url"
	"time"
)

// loadOptions are the flags of the load command.
type loadOptions struct {
	endpoint *url.URL
	token    string
	params   paramsTemplate
	workers  int
	duration time.Duration
	maxCalls int64
}

func parseLoadOptions(args []string) (*loadOptions, error) {
	o := &loadOptions{}
	flags := flag.NewFlagSet("load", flag.ExitOnError)
	endpoint := flags.String("url", "", "the MCP endpoint, such as http://127.0.0.1:9000/mcp")
	flags.StringVar(&o.token, "token", "", "bearer token")
	tool := flags.String("tool", "echo", "name of the tool to call")
	arguments := flags.String("args", "{}", "tool arguments as a `JSON` object; a unique text is appended to its \"message\"")
	flags.IntVar(&o.workers, "c", 1, "concurrent sessions, each on its own connection")
	flags.DurationVar(&o.duration, "d", 4*time.Second, "how long to run")
	flags.Int64Var(&o.maxCalls, "n", 2_000_000, "stop early after this many calls")
	_ = flags.Parse(args) // it exits on an error

	var err error
	o.endpoint, err = url.Parse(*endpoint)
	if err != nil || o.endpoint.Scheme != "http" || o.endpoint.Hostname() == "" {
		return nil, errors.New("-url must be an http:// URL")
	}
	if o.workers < 1 || o.duration <= 0 || o.maxCalls < 1 {
		return nil, errors.New("-c, -d and -n must be positive")
	}
	o.params, err = newParamsTemplate(*tool, *arguments)
	return o, err
}
