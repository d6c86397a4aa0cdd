package hubhttp

import "testing"

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{
		"http://127.0.0.1:8080": true, "http://[::1]/": true, "http://LocalHost/mcp": true, "https://hub.invalid": true,
		"http://hub.invalid": false, "http://localhost.invalid": false, "http://localhost@hub.invalid": false,
	} {
		if _, err := New(address, Options{}); (err == nil) != allowed {
			t.Errorf("%q: %v", address, err)
		}
		if _, err := New(address, Options{InsecureHTTP: true}); err != nil {
			t.Errorf("%q with --insecure-http: %v", address, err)
		}
	}
}
