package cluster_test

import (
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/internal/testkit/esdbtest"
	"sitehub/internal/testkit/need"
	"sitehub/test/rig"
)

// compose is what `docker-compose config` makes of the file.
type compose struct {
	Services map[string]struct {
		Command     []string          `json:"command"`
		Environment map[string]string `json:"environment"`
		Volumes     []mount           `json:"volumes"`
		Configs     []mount           `json:"configs"`
		Ports       []struct {
			HostIP string `json:"host_ip"`
		} `json:"ports"`
	} `json:"services"`
	Configs map[string]struct {
		Content string `json:"content"`
	} `json:"configs"`
}

type mount struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

// A stage runs the file's services as plain processes: each container's
// address becomes a loopback port, and each volume a folder.
type stage struct {
	compose
	t         *testing.T
	dir       string
	addresses map[string]string
}

func (s *stage) command(service string, instead ...string) *exec.Cmd {
	spec := s.Services[service]
	pairs := []string{"$$", "$", "127.0.0.1:8080", s.addresses["proxy:8080"]}
	for inside, outside := range s.addresses {
		pairs = append(pairs, inside, outside)
		if host, port, _ := net.SplitHostPort(inside); host == service {
			pairs = append(pairs, "0.0.0.0:"+port, outside)
		}
	}
	for _, m := range append(spec.Volumes, spec.Configs...) {
		pairs = append(pairs, m.Target, filepath.Join(s.dir, m.Source))
	}
	move := strings.NewReplacer(pairs...).Replace
	for _, m := range spec.Volumes {
		if err := os.MkdirAll(move(m.Target), 0o700); err != nil {
			s.t.Fatal(err)
		}
	}
	for _, m := range spec.Configs {
		rig.WriteFile(s.t, move(m.Target), move(s.Configs[m.Source].Content))
	}

	if instead == nil {
		instead = spec.Command
	}
	hub := rig.Command(s.t, "hub", "serve")
	command := exec.Command("sh", "-c", `exec "$@"`, "sh") // so that the program is looked up in the new PATH
	for _, word := range instead {
		command.Args = append(command.Args, move(word))
	}
	command.Env = append(hub.Env, "PATH="+filepath.Dir(hub.Path)+":"+os.Getenv("PATH")) //nolint:gocritic // hub is not run
	for name, value := range spec.Environment {
		command.Env = append(command.Env, name+"="+move(value))
	}
	return command
}

func TestTheComposeFileRunsAsPlainProcesses(t *testing.T) {
	t.Parallel()
	need.Program(t, "haproxy")
	config := exec.Command(need.Program(t, "docker-compose"), "--file", filepath.Join(rig.Root(), "docker-compose.yml"), "config", "--format", "json")
	s := &stage{compose: rig.Decode[compose](t, []byte(rig.Must(t, config))), t: t, dir: t.TempDir(), addresses: map[string]string{}}
	for name, service := range s.Services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
	}
	database, err := url.Parse(esdbtest.Start(t).URL())
	if err != nil {
		t.Fatal(err)
	}
	s.addresses["kurrentdb:2113"] = database.Host
	for _, inside := range []string{"hub1:8080", "hub1:7000", "hub2:8080", "hub2:7000", "proxy:8080"} {
		s.addresses[inside] = rig.FreeAddress(t)
	}

	rig.Start(t, s.command("hub1")).Await("the hub is ready")
	rig.Start(t, s.command("hub2")).Await("the hub is ready")
	rig.Start(t, s.command("proxy"))
	rig.Eventually(t, "enrol succeeds", func() bool { return rig.Try(t, s.command("enrol")).Status == 0 }) // it restarts on failure
	for _, site := range []string{"east-shop", "north-shop", "west-shop"} {
		rig.Start(t, s.command(site)).Await("connected to the hub")
	}

	token := rig.Must(t, s.command("hub1", "hub", "token", "create", "ana"))
	for _, node := range []string{"hub1", "hub2"} {
		rig.Eventually(t, "all three sites answer through "+node, func() bool {
			answer := rig.Must(t, s.command(node, "hub", "call", "--token", token, "--json", "get_zone_status", `{"tag":"Shops"}`))
			return strings.Contains(strings.Join(strings.Fields(answer), ""), `"done":3`)
		})
	}
}
