// Package location reads the text that says where an archive is.
package location

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	maxBytes        = 1000
	defaultEndpoint = "https://s3.amazonaws.com"
)

// A Location is a folder, or a bucket and a prefix in it.
type Location struct {
	Folder string

	Endpoint               *url.URL
	Bucket, Prefix, Region string
}

// IsURL reports whether text is meant as a URL rather than a path.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// Parse reads an absolute path, or s3://BUCKET/PREFIX?endpoint=URL&region=NAME.
// Its errors do not repeat the text, in case that holds a secret.
func Parse(text string) (Location, error) {
	if len(text) > maxBytes || strings.ContainsFunc(text, unicode.IsControl) {
		return Location{}, errors.New("archive must be one line of at most 1,000 bytes")
	}
	if filepath.IsAbs(text) {
		return Location{Folder: text}, nil
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "s3" || address.Host == "" {
		return Location{}, errors.New("archive must be the absolute path of a folder, or a URL such as s3://bucket/prefix")
	}
	options, err := url.ParseQuery(address.RawQuery)
	endpoint, badEndpoint := url.Parse(strings.TrimSuffix(cmp.Or(options.Get("endpoint"), defaultEndpoint), "/"))
	if address.User != nil || badEndpoint == nil && endpoint.User != nil {
		return Location{}, errors.New("archive must hold no password, because it is logged; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if badEndpoint != nil || !isServer(endpoint) {
		return Location{}, errors.New("archive must have an endpoint such as https://s3.example.com:9000, with no path")
	}
	found := Location{Endpoint: endpoint, Bucket: address.Host, Region: options.Get("region")}
	options.Del("endpoint")
	options.Del("region")
	if err != nil || len(options) > 0 || address.Fragment != "" {
		return Location{}, errors.New("archive must have no options but endpoint and region")
	}
	if prefix := strings.Trim(address.Path, "/"); prefix != "" {
		found.Prefix = prefix + "/"
	}
	return found, nil
}

func isServer(address *url.URL) bool {
	isWeb := address.Scheme == "https" || address.Scheme == "http"
	return isWeb && address.Host != "" && address.String() == address.Scheme+"://"+address.Host
}
