package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/webhook"
	"sitehub/internal/rawjson"
	"sitehub/internal/when"
)

type webhookCommands struct {
	Add    webhookAdd    `cmd:"" help:"Add a webhook, and print its signing secret." example:"hub webhook add ops --url https://hooks.example.com/sitehub --on site.offline --on site.online --after 10m"`
	List   webhookList   `cmd:"" help:"List the webhooks, and how delivery to each stands." example:"hub webhook list"`
	Test   webhookTest   `cmd:"" help:"Send a webhook a test message." example:"hub webhook test ops"`
	Remove webhookRemove `cmd:"" help:"Remove a webhook." example:"hub webhook remove ops"`
}

type namedWebhook struct {
	Name string `arg:"" help:"The webhook's name."`
}

type webhookAdd struct {
	namedWebhook
	Receiver  string               `placeholder:"URL" help:"Where to post. Without this flag, a --url after add says it."`
	On        []events.WebhookKind `required:"" placeholder:"KIND" help:"What to tell it of; may be repeated: site.offline, site.online, site.unhealthy, approval.requested, rollout.halted, rollout.ended, tool.changed, lockdown, or event for the whole record."`
	After     when.Duration        `placeholder:"DURATION" help:"How long a site must be offline or unhealthy (default 1m)."`
	Shape     events.WebhookFormat `name:"format" default:"json" enum:"json,slack" help:"json or slack."`
	AllowHTTP bool                 `name:"allow-http" help:"Allow plain HTTP to a receiver that is not on the hub's machine."`
	cli.Format
}

// withReceiverFlag lets --url after "webhook add" mean the receiver's URL. Everywhere else
// it is the hub's, and kong gives a flag only one meaning.
func withReceiverFlag(arguments []string) []string {
	isFlag := func(name string) func(string) bool {
		return func(argument string) bool { return argument == name || strings.HasPrefix(argument, name+"=") }
	}
	command := slices.Index(arguments, "webhook")
	if command < 0 || !slices.Contains(arguments[command:], "add") || slices.ContainsFunc(arguments, isFlag("--receiver")) {
		return arguments
	}
	arguments = slices.Clone(arguments)
	for i := command + slices.Index(arguments[command:], "add"); i < len(arguments); i++ {
		if isFlag("--url")(arguments[i]) {
			arguments[i] = "--receiver" + strings.TrimPrefix(arguments[i], "--url")
		}
	}
	return arguments
}

func (c *webhookAdd) Run(ctx context.Context, hub *commands) error {
	if c.Receiver == "" {
		return cli.UsageError("say where to post, with --url URL after add")
	}
	wanted := webhook.Request{
		Name: c.Name, URL: c.Receiver, Kinds: c.On, Format: c.Shape, AfterSeconds: c.After.Seconds(), AllowHTTP: c.AllowHTTP,
	}
	created, err := request[webhook.Created](ctx, hub, http.MethodPost, path("webhooks"), rawjson.Encode(wanted))
	if err != nil {
		return err
	}
	if c.JSON {
		return cli.PrintJSON(created)
	}
	cli.Note("Webhook %s is told of %s. This is its signing secret, which is shown only now:", created.Name, toldOf(created.View))
	_, err = fmt.Fprintln(cli.Stdout, created.Secret)
	return err
}

func toldOf(w webhook.View) string {
	var kinds []string
	for _, kind := range w.Kinds {
		kinds = append(kinds, string(kind))
	}
	if w.AfterSeconds == 0 {
		return strings.Join(kinds, ", ")
	}
	return fmt.Sprintf("%s (after %v)", strings.Join(kinds, ", "), w.After())
}

type webhookList struct{ cli.Format }

func (c *webhookList) Run(ctx context.Context, hub *commands) error {
	const headings = "NAME\tTO\tFORMAT\tON\tLAST DELIVERED\tWAITING\tSTATE"
	return list(ctx, hub, "webhooks", c.Format, headings, func(w webhook.View) []string {
		state := "ok"
		if w.Failure != "" {
			state = fmt.Sprintf("failing since %s: %s", moment(w.FailingSince), w.Failure)
		}
		return []string{w.Name, w.Origin, string(w.Format), toldOf(w), moment(w.LastDelivered), strconv.Itoa(w.Waiting), state}
	})
}

type webhookTest struct{ namedWebhook }

func (c *webhookTest) Run(ctx context.Context, hub *commands) error {
	tested, err := request[webhook.Tested](ctx, hub, http.MethodPost, path("webhooks", c.Name, "test"), nil)
	if err != nil {
		return err
	}
	if !tested.Delivered {
		return errors.New(tested.Failure)
	}
	cli.Println("The receiver took a test message.")
	return nil
}

type webhookRemove struct{ namedWebhook }

func (c *webhookRemove) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("webhooks", c.Name), nil)
}
