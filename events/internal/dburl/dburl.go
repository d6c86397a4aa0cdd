// Package dburl takes the password out of a database's URL. Drivers quote URLs
// in their errors, and cannot quote what they were never given.
package dburl

import (
	"errors"
	"net/url"
	"strings"
)

var errMalformed = errors.New("the store's URL is malformed: write scheme://user:password@host?name=value, and percent-encode any of @ / ? # & % inside a password or value")

// Split returns text without its password, and the password decoded. It does
// not use url.Parse, which rejects a list of hosts.
func Split(text string) (bare, password string, err error) {
	scheme, rest, found := strings.Cut(text, "://")
	end := strings.IndexAny(rest+"/", "/?")
	authority, tail := rest[:end], rest[end:]
	// Past the hosts, an @ most likely ends a password that has a / or ? in it.
	if !found || strings.ContainsAny(scheme, ":=@ ") || strings.Contains(tail, "@") || strings.Contains(rest, "#") {
		return "", "", errMalformed
	}
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		user, encoded, _ := strings.Cut(authority[:at], ":")
		if password, err = url.PathUnescape(encoded); err != nil {
			return "", "", errMalformed
		}
		authority = user + authority[at:]
	}

	path, query, _ := strings.Cut(tail, "?")
	bare, separator := scheme+"://"+authority+path, "?"
	for setting := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, encoded, found := strings.Cut(setting, "=")
		value, err := url.PathUnescape(encoded)
		switch {
		case !found || err != nil:
			return "", "", errMalformed
		case strings.EqualFold(name, "password"):
			password = value
		default:
			bare, separator = bare+separator+setting, "&"
		}
	}
	return bare, password, nil
}
