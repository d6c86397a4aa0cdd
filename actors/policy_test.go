package actors

import (
	"maps"
	"strings"
	"testing"

	"sitehub/internal/wire/tunnel"
)

func TestOnlyAPrefixThatTheNameHasIsKept(t *testing.T) {
	set := &toolset{}
	for _, prefix := range []string{"fs_", "", "db_", "fs_read"} {
		set.noteRuleFacts(tunnel.Tool{Prefix: prefix}, "fs_read", "with "+prefix)
	}
	if !maps.Equal(set.Prefixes, map[string]string{"with fs_": "fs_"}) {
		t.Errorf("got %v", set.Prefixes)
	}
}

func TestTheHubBoundsAPolicyThatTheSiteHasNot(t *testing.T) {
	policy := readPolicy(tunnel.Policy{SiteRoles: []tunnel.SiteRole{{Name: strings.Repeat("x", tunnel.MaxPolicy)}}})
	if policy.SiteRoles != nil || policy.Digest == "" {
		t.Errorf("%d roles are kept, with the digest %q", len(policy.SiteRoles), policy.Digest)
	}
}
