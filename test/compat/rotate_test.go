package compat

import (
	"testing"

	"sitehub/test/rig"
)

func TestARotationThatEitherReleaseCannotMakeLeavesTheSiteWorking(t *testing.T) {
	t.Parallel()
	for says, pair := range map[string]struct{ hub, site build }{
		"too old to take up a new key":   {today, released},
		"too old to rotate a site's key": {released, today},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			hub := newHub(t, pair.hub)
			site := newSite(hub, hub.URL, pair.site, rig.SampleServer+rig.MapOperators)
			rig.Contains(t, rig.Try(t, site.Command("rotate-key")).Stderr, says)
			rig.Contains(t, hub.Assistant("ana").Call("get_zone_status", atLab).Text(), "lobby")
			rig.Contains(t, rig.Must(t, pair.site(t, site.Command("check"))), "it knows this site as lab")
		})
	}
}
