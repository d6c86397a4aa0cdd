package hubhttp

import (
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"testing"
)

func TestAnUpgradeThatIsDroppedBehindTLSNamesWhoReadIt(t *testing.T) {
	client := &Client{URL: "https://localhost"}
	for via, want := range map[string]string{
		"":             "a proxy or load balancer in front of the hub dropped the Upgrade header",
		"1.1 filter-7": `the proxy "1.1 filter-7" dropped the Upgrade header`,
	} {
		response := &http.Response{StatusCode: http.StatusUpgradeRequired, Header: http.Header{"Via": {via}}, TLS: &tls.ConnectionState{}}
		err := client.NotUpgraded(response, errors.New("expected 101"))
		if !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "TLS inspection") || !MayPass(err) {
			t.Errorf("Via %q: %v", via, err)
		}
	}
}
