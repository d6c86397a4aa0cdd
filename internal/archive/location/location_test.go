package location

import (
	"fmt"
	"strings"
	"testing"
)

func TestLocations(t *testing.T) {
	for text, want := range map[string]string{
		"s3://logs":                       "https://s3.amazonaws.com logs  ",
		"s3://logs/a/b/?region=eu-west-1": "https://s3.amazonaws.com logs a/b/ eu-west-1",
		"s3://logs/a?endpoint=http://minio.example.com:9000/": "http://minio.example.com:9000 logs a/ ",

		"archive":                  "absolute path",
		"https://example.com/logs": "absolute path",
		"s3:///logs":               "absolute path",
		"/var/lib/\narchive":       "one line",
		"s3://key:hunter2@logs":    "no password",
		"s3://logs?endpoint=https://key:hunter2@s3.example.com": "no password",
		"s3://logs?secretKey=hunter2":                           "no options but",
		"s3://logs?endpoint=s3.example.com":                     "must have an endpoint",
		"s3://logs?endpoint=https://s3.example.com/logs":        "with no path",
	} {
		at, err := Parse(text)
		got := fmt.Sprintf("%v %s %s %s", at.Endpoint, at.Bucket, at.Prefix, at.Region)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %q, not %q", text, got, want)
		}
	}
}
