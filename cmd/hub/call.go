package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
)

type callCommand struct {
	Tool      string `arg:"" help:"The tool's name, or tools to list them."`
	Arguments string `arg:"" optional:"" default:"{}" name:"json" help:"Its arguments, or - for standard input."`
	NoForms   bool   `help:"Act as an assistant that cannot ask the person."`
	JSON      bool   `help:"Print the whole MCP result."`
	jobFlags
}

// connect opens an MCP session with a hub.
func connect(ctx context.Context, hub *hubhttp.Client) (*mcpclient.Session, error) {
	headers := http.Header{"Authorization": {"Bearer " + hub.Token}}
	session, err := mcpclient.ConnectHTTP(ctx, hub.HTTP.Transport, hub.URL+"/mcp", headers, mcpclient.Options{Name: "hub-call", Logger: slog.New(slog.DiscardHandler)})
	if refusal, ok := errors.AsType[*mcpwire.Error](err); ok {
		return nil, errors.New(refusal.Message)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach the hub at %s: %w", hub.URL, err)
	}
	return session, nil
}

// session opens an MCP session as the person whose token was given.
func (t *target) session(ctx context.Context) (*mcpclient.Session, error) {
	client, err := t.hub()
	if err != nil {
		return nil, err
	}
	if client.Token == "" {
		return nil, cli.UsageError("give a person's token with HUB_TOKEN or --token; `hub token create PERSON` makes one")
	}
	return connect(ctx, client)
}

// readArguments checks a tool's arguments, which come from standard input for "-".
func readArguments(given string) (_ rawjson.Value, members rawjson.Object, err error) {
	arguments := []byte(given)
	if given == "-" {
		arguments, err = readInput("-")
	}
	if err != nil {
		return nil, nil, err
	}
	members, err = rawjson.ParseObject(arguments)
	if err != nil {
		return nil, nil, cli.UsageError(fmt.Sprintf(`the arguments must be a JSON object, such as '{"name": "value"}': %v`, err))
	}
	if err := rawjson.CheckUnicode(arguments); err != nil {
		return nil, nil, cli.UsageError(fmt.Sprintf("the arguments must be Unicode text in UTF-8, but %v", err))
	}
	return arguments, members, nil
}

func (c *callCommand) Run(ctx context.Context, hub *commands) error {
	arguments, members, err := readArguments(c.Arguments)
	if err != nil {
		return err
	}
	if err := c.checkJobFlags(); err != nil {
		return err
	}
	session, err := hub.session(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	if c.Tool == "tools" {
		return c.listTools(ctx, session)
	}

	var ask asker
	if !c.NoForms {
		ask = terminalAsker()
	}
	var result rawjson.Value
	call := callerOn(ctx, session, ask)
	switch {
	case c.Job:
		result, err = c.runJob(call, c.Tool, members)
	case isSet(c.Answer):
		result, err = c.Answer.askAgain(call, members)
	default:
		result, err = call(c.Tool, arguments)
	}
	if result == nil {
		return err
	}
	return errors.Join(c.print(result), err)
}

// An asker puts a form to the person. It is nil if they cannot be asked.
type asker func(ctx context.Context, form rawjson.Value) (rawjson.Value, error)

func terminalAsker() asker {
	input := bufio.NewScanner(os.Stdin)
	return func(ctx context.Context, form rawjson.Value) (rawjson.Value, error) {
		return askOnTerminal(ctx, input, form)
	}
}

// callerOn shows progress and questions on the terminal.
func callerOn(ctx context.Context, session *mcpclient.Session, ask asker) toolCaller {
	var status cli.Status
	call := mcpclient.Call{Progress: func(params rawjson.Object) { showProgress(&status, params) }}
	if ask != nil {
		call.Ask = func(ctx context.Context, form rawjson.Value) (rawjson.Value, error) {
			status.Clear()
			return ask(ctx, form)
		}
	}
	return func(tool string, arguments rawjson.Value) (rawjson.Value, error) {
		defer status.Clear()
		call.Name, call.Arguments = tool, arguments
		return session.CallTool(ctx, call)
	}
}

func (c *callCommand) listTools(ctx context.Context, session *mcpclient.Session) error {
	tools, err := session.ListTools(ctx, 1<<20)
	if err != nil {
		return err
	}
	return cli.Table(cli.Format{JSON: c.JSON}, tools, "TOOL\tDESCRIPTION", func(definition rawjson.Value) []string {
		tool, _ := rawjson.ParseObject(definition)
		firstLine, _, _ := strings.Cut(tool.Text("description"), "\n")
		return []string{tool.Text("name"), rawjson.Prefix(firstLine, 100)}
	})
}

func showProgress(status *cli.Status, params rawjson.Object) {
	done, _ := strconv.ParseFloat(string(params.Get("progress")), 64)
	total, _ := strconv.ParseFloat(string(params.Get("total")), 64)
	if total <= 0 {
		status.Show("%g %.60s", done, params.Text("message"))
		return
	}
	status.Show("%s %.30s", progressBar(done, total), params.Text("message"))
}

func progressBar(done, total float64) string {
	const width = 30
	filled := int(width * min(1, max(0, done/total)))
	return fmt.Sprintf("[%s%s] %g of %g", strings.Repeat("#", filled), strings.Repeat(".", width-filled), done, total)
}

// print writes a result's text, with JSON laid out, and an error's to standard error.
func (c *callCommand) print(result rawjson.Value) error {
	members, _ := rawjson.ParseObject(result)
	blocks, _ := rawjson.Decode[[]mcpwire.TextBlock](members.Get("content"))
	out, outcome := cli.Stdout, error(nil)
	if members.IsTrue("isError") {
		out, outcome = os.Stderr, cli.ErrReported
	}
	if c.JSON || len(blocks) == 0 {
		return errors.Join(cli.PrintJSON(result), outcome)
	}
	for _, block := range blocks {
		if text := rawjson.Value(block.Text); block.Type != "text" {
			block.Text = fmt.Sprintf("[%s content; --json prints it]", block.Type)
		} else if text.Kind() == '{' && text.IsValid() {
			block.Text = string(rawjson.Indent(text))
		}
		fmt.Fprintln(out, cli.SafeLines(strings.TrimSuffix(block.Text, "\n")))
	}
	return outcome
}
