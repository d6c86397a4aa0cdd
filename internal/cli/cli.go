// Package cli is what the three programs share on the command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"sitehub/internal/version"
)

// Exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
)

// UsageError is a mistake in the command line that only the command can see.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// ErrReported fails a command that has already said why.
var ErrReported = errors.New("failed")

// Program describes a command-line program.
type Program struct {
	Name, Description, Example string
	// EnvPrefix starts the environment variable that each flag also reads.
	EnvPrefix string
}

// Main parses the command line into commands and runs the one chosen. Its Run
// method may take a context, which ends at the first interrupt, and commands itself.
func Main[T any](program Program, commands *T) {
	parser := kong.Must(commands,
		kong.Name(program.Name), kong.Description(program.Description), kong.DefaultEnvars(program.EnvPrefix),
		kong.Vars{"version": program.Name + " " + version.Number},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.Help(helpWithExample(program.Example)), kong.NamedMapper("path", kong.MapperFunc(readPath)),
	)
	command, err := parser.Parse(os.Args[1:])
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok {
		if len(os.Args) == 1 {
			parser.Stdout = os.Stderr
			_ = mistake.Context.PrintUsage(false) // there is nowhere else to say it
			os.Exit(exitUsage)
		}
		command, err = mistake.Context, UsageError(err.Error())
	} else if err == nil {
		err = cmp.Or(refuseBrokenText(os.Args[1:]), refuseRepeatedFlags(command))
	}
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(ctx, stop) // a second interrupt does not wait
		command.BindTo(ctx, (*context.Context)(nil))
		err = command.Run(commands)
	}
	if failure := stdout.failure(); failure != nil && (err == nil || errors.Is(err, ErrReported)) {
		err = failure // what the command reported may be what was lost
	}

	if err != nil && !errors.Is(err, ErrReported) {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program.Name, SafeLines(err.Error()))
	}
	if _, usage := errors.AsType[UsageError](err); usage {
		path := program.Name
		if selected := command.Selected(); selected != nil {
			path = selected.FullPath()
		}
		fmt.Fprintf(os.Stderr, "Run `%s --help` for usage.\n", path)
		os.Exit(exitUsage)
	} else if err != nil {
		os.Exit(exitFailure)
	}
}

var kongsPath = kong.NewRegistry().RegisterDefaults().ForNamedType("path", reflect.TypeFor[string]())

// readPath takes an empty path, as from a variable that is not set, for none. Kong would take it for the current folder.
func readPath(ctx *kong.DecodeContext, target reflect.Value) error {
	if ctx.Scan.Peek().Value == "" {
		ctx.Scan.Pop()
		target.SetZero()
		return nil
	}
	return kongsPath.Decode(ctx, target)
}

// helpWithExample adds the command's example tag or, for a group, its first command's.
func helpWithExample(example string) kong.HelpPrinter {
	return func(options kong.HelpOptions, ctx *kong.Context) error {
		if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
			return err
		}
		if node := ctx.Selected(); node != nil {
			for len(node.Children) > 0 && node.Tag.Get("example") == "" {
				node = node.Children[0]
			}
			example = node.Tag.Get("example")
		}
		_, err := fmt.Fprintf(ctx.Stdout, "\nExample:\n  %s\n", strings.ReplaceAll(example, "\n", "\n  "))
		return err
	}
}

// Logging is the flags of a program that keeps running.
type Logging struct {
	LogLevel  slog.Level `default:"info" help:"Least level to log: debug, info, warn or error."`
	LogFormat string     `default:"text" enum:"text,json" help:"Log as text or json."`
}

// Logger writes to standard error.
func (l Logging) Logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: l.LogLevel}
	if l.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
