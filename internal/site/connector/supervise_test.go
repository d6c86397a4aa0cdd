package connector

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
)

// watchListing watches a server that takes its time over every page of its tool list, until the test ends.
func watchListing(t *testing.T, settings siteconfig.Server, takes time.Duration, page string) *server {
	fromClient, input := io.Pipe()
	output, toClient := io.Pipe()
	answer := func(m mcpwire.Message, result string) {
		_, _ = toClient.Write((&mcpwire.Message{ID: m.ID, Result: rawjson.Value(result)}).Line())
	}
	context.AfterFunc(t.Context(), func() { _ = toClient.Close() })
	go func() {
		for lines := bufio.NewScanner(fromClient); lines.Scan(); {
			switch m, _ := mcpwire.Parse([]byte(lines.Text())); m.Method {
			case mcpwire.MethodInitialize:
				answer(m, `{"protocolVersion":"2025-06-18"}`)
			case mcpwire.MethodListTools:
				time.AfterFunc(takes, func() { answer(m, page) })
			}
		}
	}()
	quiet := slog.New(slog.DiscardHandler)
	session, err := mcpclient.ConnectStdio(t.Context(), output, input, mcpclient.Options{Logger: quiet, SkipDiscovery: true})
	mustSucceed(t, err)
	t.Cleanup(session.Close)

	hub, err := hubhttp.New("http://localhost", hubhttp.Options{})
	mustSucceed(t, err)
	c := &Connector{
		Options:   Options{Logger: quiet},
		toolBytes: newDailyAllowance(dailyToolBytes), healthBytes: newDailyAllowance(dailyHealthBytes),
	}
	c.member.Store(&membership{hub: hub})
	s := c.newServer("main", settings)
	s.reconsider = func() *offer { return &offer{} }
	go func() { _ = s.watch(t.Context(), session) }()
	return s
}

func TestAServerHasAMinuteOrItsListTimeoutToListItsTools(t *testing.T) {
	for _, test := range []struct {
		timeoutSeconds int
		takes          time.Duration
		problem        string
	}{
		{0, 55 * time.Second, ""},
		{0, 65 * time.Second, "no tool list came in 1m0s (listTimeoutSeconds in site.yaml)"},
		{120, 115 * time.Second, ""},
		{5, 6 * time.Second, "no tool list came in 5s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := watchListing(t, siteconfig.Server{ListTimeoutSeconds: test.timeoutSeconds}, test.takes, `{"tools":[{}]}`)
			<-s.tried
			for range 2 { // a later list is as slow
				if got := s.status().problem; !strings.Contains(got, test.problem) || (got == "") != (test.problem == "") {
					t.Errorf("%+v: %q", test, got)
				}
				time.Sleep(10 * time.Minute)
			}
		})
	}
}

func TestAServerWhoseCursorRepeatsKeepsItsToolsWithAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := watchListing(t, siteconfig.Server{}, time.Second, `{"tools":[{"name":"a"},{"name":"b"}],"nextCursor":"again"}`)
		<-s.tried
		if state := s.status(); state.problem != "" || len(state.tools) != 2 || !strings.Contains(state.warning, "cursor repeated") {
			t.Errorf("got %+v", state)
		}
	})
}
