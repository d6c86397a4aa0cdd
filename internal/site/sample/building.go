package sample

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"sitehub/internal/atomicfile"
	"sitehub/internal/rawjson"
)

// A building is the sample's state: a small alarm system.
type building struct {
	mu     sync.Mutex
	file   string // where it is saved, if anywhere
	energy energyUse

	Zones    []zone    `json:"zones"`
	Users    []user    `json:"users"`
	Restarts int       `json:"restarts"`
	Changed  time.Time `json:"changed,omitzero"`
}

type zone struct {
	Name      string `json:"name"`
	State     string `json:"state"`
	ChangedBy string `json:"changedBy,omitzero"`
	// SiteRoles, if set, are the only ones besides administrators that may see or set the zone.
	SiteRoles []string `json:"siteRoles,omitempty"`

	doorOpen bool
}

type user struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

// newBuilding makes a building that depends on seed, so that a fleet of samples differs a little.
func newBuilding(seed, file string) (*building, error) {
	b := &building{file: file, Users: []user{{"installer", "admin"}}, Zones: []zone{
		{Name: "lobby", State: "armed"},
		{Name: "warehouse", State: "armed"},
		{Name: "server-room", State: "armed", SiteRoles: []string{"operator"}},
		{Name: "vault", State: "armed", SiteRoles: []string{"security"}},
	}}
	hash := fnv.New32a()
	if hash.Write([]byte(seed)); seed != "" && hash.Sum32()%4 == 0 {
		b.Zones[1].State = "disarmed"
	}
	b.energy.KWh = float64(800+hash.Sum32()%4000) / 10
	saved, err := os.ReadFile(file)
	if file == "" || errors.Is(err, fs.ErrNotExist) {
		return b, nil
	} else if err == nil {
		err = rawjson.DecodeInto(saved, b)
	}
	if err != nil {
		return nil, fmt.Errorf("the state in %s cannot be read: %w", file, err)
	}
	return b, nil
}

func (b *building) leaveOpen(zones []string) {
	for i := range b.Zones {
		if z := &b.Zones[i]; slices.Contains(zones, z.Name) {
			z.State = "disarmed"
			z.doorOpen = true
		}
	}
}

func (b *building) save() error {
	if b.Changed = time.Now().UTC(); b.file == "" {
		return nil
	}
	return atomicfile.WriteFile(b.file, rawjson.Indent(rawjson.Encode(b)), 0o600)
}

func (z *zone) permits(who caller) bool {
	return who.Administrator || z.SiteRoles == nil || slices.Contains(z.SiteRoles, who.SiteRole)
}

// zonesFor returns copies of the zones that a caller may see.
func (b *building) zonesFor(who caller) []zone {
	return slices.DeleteFunc(slices.Clone(b.Zones), func(z zone) bool { return !z.permits(who) })
}

func (b *building) zone(name string, who caller) (*zone, error) {
	i := slices.IndexFunc(b.Zones, func(z zone) bool { return strings.EqualFold(z.Name, name) })
	if i < 0 {
		return nil, fmt.Errorf("not_found: there is no zone '%s'; get_zone_status lists them", name)
	}
	if !b.Zones[i].permits(who) {
		return nil, fmt.Errorf("permission_denied: the site role '%s' has no permission for the zone '%s'", who.SiteRole, name)
	}
	return &b.Zones[i], nil
}
