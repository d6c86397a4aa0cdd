package field

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/internal/testkit/need"
	"sitehub/test/rig"
)

// squidHost is known only to Squid. Go sends no request for localhost through a proxy.
const squidHost = "hub.invalid"

// squid is one Squid with a port for each policy.
type squid struct{ open, closed, wantsPassword string }

// Every name is in the hosts file, and every socket on loopback.
const squidSettings = `
http_port %[2]s name=open
http_port %[3]s name=closed
http_port %[4]s name=password
auth_param basic program %[1]s/passwords
auth_param basic children 1
acl open myportname open
acl password myportname password
acl known proxy_auth REQUIRED
acl hub dstdomain -n hub.invalid
http_access deny !hub
http_access allow open
http_access allow password known
http_access deny all
hosts_file %[1]s/hosts
dns_nameservers 127.0.0.1
udp_incoming_address 127.0.0.1
visible_hostname squid.invalid
pinger_enable off
cache deny all
cache_mem 0
max_filedescriptors 256
access_log none
cache_log /dev/null
netdb_filename none
pid_filename none
shutdown_lifetime 0 seconds
`

func startSquid(t *testing.T) squid {
	program := need.Program(t, "squid")
	// Started as root, Squid becomes a user who cannot enter a test's own folders.
	dir, err := os.MkdirTemp("", "squid") //nolint:usetesting // see above
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	s := squid{rig.FreeAddress(t), rig.FreeAddress(t), rig.FreeAddress(t)}
	for name, text := range map[string]string{
		"squid.conf": fmt.Sprintf(squidSettings, dir, s.open, s.closed, s.wantsPassword),
		"hosts":      "127.0.0.1 " + squidHost + "\n",
		"passwords":  "#!/bin/sh\nwhile read -r given; do [ \"$given\" = 'lab sesame' ] && echo OK || echo ERR; done\n",
	} {
		must(t, os.Chmod(rig.WriteFile(t, filepath.Join(dir, name), text), 0o755))
	}
	service := fmt.Sprint("sitehub", os.Getpid())
	process := rig.Start(t, exec.Command(program, "-N", "-d", "1", "-n", service, "-f", filepath.Join(dir, "squid.conf")))
	rig.Eventually(t, "Squid listens", func() bool { return strings.Count(process.Log(), "Accepting HTTP") == 3 || process.Exited() })
	if process.Exited() {
		t.Fatal("Squid did not start")
	}
	t.Cleanup(process.Stop) // killed, it would leave its shared memory behind
	return s
}

func TestSquidsRefusalsNameItAndTheRemedy(t *testing.T) {
	t.Parallel()
	proxy := startSquid(t)
	hub := rig.NewHub(t, "--behind-proxy")
	hub.Apply("sites: [{label: lab, tags: [East]}]")
	caFile, certificate := privateAuthority(t, squidHost)
	front := httptest.NewUnstartedServer(proxyTo(hub))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	front.StartTLS()
	t.Cleanup(front.Close)
	named := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return squidHost + ":" + port
	}
	secure := named(front.Listener.Addr().String())
	plain := named(strings.TrimPrefix(hub.URL, "http://"))
	site := &rig.Site{Hub: hub, Label: "lab", Dir: t.TempDir()}
	through := func(proxy string, args ...string) *exec.Cmd {
		return withEnv(site.Command(args...), "HTTPS_PROXY=http://"+proxy, "HTTP_PROXY=http://"+proxy, "NO_PROXY=", "no_proxy=")
	}
	invitation := hub.Do("invite", "lab")
	join := func(proxy, hubURL string) rig.Output {
		flags := []string{"join", "--hub", hubURL, "--invite", invitation, "--role", "Operators=viewer", "--ca-file", caFile, "--insecure-http"}
		return rig.Try(t, through(proxy, flags...))
	}

	fails(t, join(proxy.closed, "https://"+secure), 1,
		"the proxy "+proxy.closed+" answered CONNECT to "+secure+" with HTTP 403", "ask whoever runs it to allow that", "NO_PROXY")
	fails(t, join(proxy.closed, "http://"+plain), 1, "the proxy "+proxy.closed+" answered a request for", "HTTP 403")
	fails(t, join(proxy.wantsPassword, "https://"+secure), 1, "HTTP 407", "USER:PASSWORD@"+proxy.wantsPassword)
	wrong := join("lab:barley@"+proxy.wantsPassword, "https://"+secure)
	fails(t, wrong, 1, "the proxy "+proxy.wantsPassword, "check the user and password")
	if strings.Contains(wrong.Stderr, "barley") {
		t.Errorf("the password is shown: %s", wrong.Stderr)
	}
	fails(t, join(proxy.open, "https://"+named(rig.FreeAddress(t))), 1, "HTTP 503", "it cannot reach that host itself")
	gone := rig.FreeAddress(t)
	fails(t, join(gone, "https://"+secure), 1, "the proxy "+gone+" cannot be reached", "HTTPS_PROXY")

	fails(t, join(proxy.open, "http://"+plain), 0, "Joined")
	fails(t, rig.Try(t, through(proxy.open, "check")), 1, "the proxy "+proxy.open+" dropped the Upgrade header", "https://")

	site.Process = rig.Start(t, through("lab:sesame@"+proxy.wantsPassword, "run"))
	fails(t, join(proxy.open, "https://"+secure), 0, "Joined")
	site.AwaitConnected()
	rig.Contains(t, hub.Assistant("ana").Call("get_zone_status", atLab).Text(), "lobby")
}
