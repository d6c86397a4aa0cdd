package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kardianos/service"

	"sitehub/internal/atomicfile"
	"sitehub/internal/cli"
	"sitehub/internal/site/connector"
)

type serviceCommands struct {
	Install   serviceInstall   `cmd:"" help:"Start the site now and at every boot, and again if it fails." example:"site service install --dir C:\\sitehub\\east-lab --env HTTPS_PROXY=http://proxy:3128"`
	Uninstall serviceUninstall `cmd:"" help:"Stop the site's service and remove it. The site's folder stays." example:"site service uninstall --dir C:\\sitehub\\east-lab"`
	Status    serviceStatus    `cmd:"" help:"Say whether the site's service is running, and exit 1 unless it is." example:"site service status --dir C:\\sitehub\\east-lab"`
	Run       serviceRun       `cmd:"" hidden:"" help:"Be what Windows starts." example:"site service run --dir C:\\sitehub\\east-lab"`
}

var errUseSystemd = errors.New("`site service` is for Windows and macOS; on Linux, enable the unit sitehub-site@NAME, " +
	"which comes with the package and the archive")

// serviceConfig names the service after the site's folder, as the systemd unit is.
func (f folder) serviceConfig() *service.Config {
	name := filepath.Base(f.Dir)
	return &service.Config{
		Name:        "sitehub-site-" + name,
		DisplayName: "Sitehub connector for " + name,
		Description: "Connects this site's MCP servers to a Sitehub hub.",
	}
}

func openService(config *service.Config) (service.Service, error) {
	if runtime.GOOS != "windows" && runtime.GOOS != "darwin" {
		return nil, errUseSystemd
	}
	return service.New(nil, config) // with no program, since it is only to be controlled
}

type serviceInstall struct {
	folder
	Env      []string `sep:"none" placeholder:"NAME=VALUE" help:"A variable for the service, such as HTTPS_PROXY; may be repeated."`
	Account  string   `help:"The account to run as. By default LocalSystem on Windows, and root on macOS."`
	Password string   `help:"The account's password, on Windows."`
}

func (c *serviceInstall) config() (*service.Config, error) {
	config := c.serviceConfig()
	config.UserName = c.Account
	config.EnvVars = map[string]string{}
	for _, variable := range c.Env {
		name, value, found := strings.Cut(variable, "=")
		if !found || name == "" {
			return nil, cli.UsageError("--env takes NAME=VALUE")
		}
		config.EnvVars[name] = value
	}
	if runtime.GOOS == "windows" {
		config.Arguments = []string{"service", "run", "--dir", c.Dir}
		config.Option = service.KeyValue{"Password": c.Password, "OnFailure": "restart", "OnFailureDelayDuration": "10s"}
	} else {
		config.Arguments = []string{"run", "--dir", c.Dir}
		config.Option = service.KeyValue{"RunAtLoad": true, "KeepAlive": true, "LogDirectory": c.Dir}
	}
	return config, nil
}

func (c *serviceInstall) Run() error {
	config, err := c.config()
	if err != nil {
		return err
	}
	installed, err := openService(config)
	if err != nil {
		return err
	}
	if _, err := connector.LoadIdentity(c.Dir); err != nil {
		return err
	}
	if _, err := installed.Status(); err == nil {
		return fmt.Errorf("the service %s is installed already; to change it, uninstall it first", config.Name)
	}
	// Whoever can edit site.yaml can run any command as the service's account.
	if err := atomicfile.RestrictFolder(c.Dir); err != nil {
		return fmt.Errorf("%s cannot be closed to other accounts: %w", c.Dir, err)
	}
	if err := installed.Install(); err != nil {
		return serviceError("installed", config, err)
	}
	if err := installed.Start(); err != nil {
		return fmt.Errorf("the service %s is installed, but did not start: %w", config.Name, err)
	}
	cli.Note("The service %s is installed and started.", config.Name)
	return nil
}

func serviceError(verb string, config *service.Config, err error) error {
	if errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w; run this as an administrator", err)
	}
	return fmt.Errorf("the service %s cannot be %s: %w", config.Name, verb, err)
}

type serviceUninstall struct{ folder }

func (c *serviceUninstall) Run() error {
	config := c.serviceConfig()
	installed, err := openService(config)
	if err != nil {
		return err
	}
	status, err := installed.Status()
	if errors.Is(err, service.ErrNotInstalled) {
		cli.Note("Nothing to change: the service %s is not installed.", config.Name)
		return nil
	}
	if status == service.StatusRunning {
		err = installed.Stop()
	}
	if err == nil {
		err = installed.Uninstall()
	}
	if err != nil {
		return serviceError("removed", config, err)
	}
	cli.Note("The service %s is removed.", config.Name)
	return nil
}

type serviceStatus struct{ folder }

func (c *serviceStatus) Run() error {
	config := c.serviceConfig()
	installed, err := openService(config)
	if err != nil {
		return err
	}
	status, err := installed.Status()
	switch {
	case errors.Is(err, service.ErrNotInstalled):
		cli.Println("not installed")
	case err != nil:
		return serviceError("looked at", config, err)
	case status == service.StatusRunning:
		cli.Println("running")
		return nil
	default:
		cli.Println("stopped")
	}
	return cli.ErrReported
}

type serviceRun struct{ runCommand }

func (c *serviceRun) Run(ctx context.Context) error {
	return runAsService(ctx, c.serviceConfig().Name, c.runCommand.Run)
}
