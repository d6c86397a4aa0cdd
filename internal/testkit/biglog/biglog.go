// Package biglog makes the log of a hub that has been busy for days, far faster than a hub could.
// The log verifies, and a hub starts on it and writes its admin.token.
package biglog

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// Shape is what to make. A longer log has more days, which are all alike.
type Shape struct {
	Events       int // at least this many
	EventsPerDay int
	Sites        int // labelled site-0000 and so on; a job calls them all
	People       int // named person-00 and so on, with a grant at every site
}

// Log tells what was made.
type Log struct {
	Events      int
	First, Last time.Time // the log ends about an hour ago
	Jobs        []string  // their ids, oldest first; one starts each day
}

// Site returns the label of a site.
func Site(number int) string { return fmt.Sprintf("site-%04d", number) }

// Person returns the name of a person.
func Person(number int) string { return fmt.Sprintf("person-%02d", number) }

const (
	role      = "Operators"
	run       = "0a1b2c3d4e5f6071"
	sealEvery = 500
)

// Write makes keys in a data folder, and a log in the empty store at storeURL or, if that is "", in the folder.
// One call in five is a write. The log has no search index yet.
func Write(t testing.TB, dataDir, storeURL string, shape Shape) Log {
	t.Helper()
	keysDir := filepath.Join(dataDir, "keys")
	must(t, keyring.Create(keysDir))
	keys, err := keyring.Open(keysDir)
	must(t, err)
	store, err := stores.In(dataDir, storeURL).Open(t.Context())
	must(t, err)
	defer store.Close()

	step := (24 * time.Hour / time.Duration(shape.EventsPerDay)).Truncate(time.Microsecond)
	most := shape.Events + 2*shape.Sites + shape.People + 10
	first := time.Now().UTC().Add(-time.Hour - step*time.Duration(most)).Truncate(time.Second)
	h := hub{writer: newWriter(t, store, keys, first, step), random: rand.NewChaCha8([32]byte{})}
	h.found(shape)
	made := Log{First: first}
	for sealed := 0; h.count() < shape.Events; {
		switch {
		case h.count() >= len(made.Jobs)*shape.EventsPerDay:
			made.Jobs = append(made.Jobs, h.job())
		case h.count()-sealed >= sealEvery:
			h.seal()
			sealed = h.count()
		case h.choose(5) == 0:
			h.write(h.call("set_schedule"))
		default:
			h.read(h.call("get_zone_status"))
		}
	}
	h.seal()
	h.flush()
	made.Events, made.Last = h.count(), h.now
	return made
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type hub struct {
	*writer
	random        *rand.ChaCha8
	sites, people []events.Ref
}

func (h *hub) choose(among int) int { return int(h.random.Uint64() % uint64(among)) }

func (h *hub) found(shape Shape) {
	add := func(body events.Body) { h.add(events.Directory, events.ByHub(run), body) }
	add(events.HubCreated{RootKey: h.keys.Root, Defaults: projections.NewHubSettings()})
	add(events.KeysCertified{Number: h.keys.Current().Number, Certificate: h.keys.Current().Certificate})
	add(events.PersonAdded{Person: h.newRef("admin"), Profile: events.Profile{Console: events.Administrator, Enabled: true}})
	add(events.RoleCreated{Role: role})
	add(events.GrantGiven{Role: role, Tag: projections.AllSites})
	for i := range shape.Sites {
		h.sites = append(h.sites, h.newRef(Site(i)))
		add(events.SiteRegistered{Site: h.sites[i], DisplayName: Site(i)})
	}
	for i := range shape.People {
		h.people = append(h.people, h.newRef(Person(i)))
		add(events.PersonAdded{Person: h.people[i], Profile: events.Profile{Role: role, Enabled: true}})
	}
}

func (h *hub) newRef(name string) events.Ref { return events.Ref{ID: uuid.NewString(), Name: name} }

// call begins one by anyone to any site. Its id is a UUID of version 7, dated by the log's clock.
func (h *hub) call(tool string) events.Call {
	id := uuid.New()
	id[6] = 0x70 | id[6]&0x0f
	for i := range 6 {
		id[i] = byte(h.now.UnixMilli() >> (40 - 8*i))
	}
	return events.Call{ID: id.String(), Person: h.people[h.choose(len(h.people))], Site: h.sites[h.choose(len(h.sites))], Tool: tool}
}

// mac stands for a keyed hash, and is as hard to compress.
func (h *hub) mac() string { return h.keys.MAC("made up", fmt.Append(nil, h.random.Uint64())) }

func (h *hub) request(call events.Call, class statement.Class) events.Request {
	arguments := fmt.Sprintf(`{"site":%q,"zone":"zone-%d"}`, call.Site.Name, h.choose(100))
	return events.Request{
		Role: role, Access: events.ReadWrite, Class: string(class), Definition: statement.Digest([]byte(call.Tool)),
		DirectoryRevision: h.heads[events.Directory].revision, Arguments: arguments, ArgumentsBytes: len(arguments), ArgumentsMAC: h.mac(),
	}
}

func (h *hub) finished(call events.Call) events.CallFinished {
	return events.CallFinished{
		Call: call, Outcome: events.Done, Microseconds: int64(500 + h.choose(9000)), AnswerBytes: 100 + h.choose(900), AnswerMAC: h.mac(),
	}
}

func causeOf(call events.Call) events.Cause { return events.ByPerson(call.Person, "k3xw6qd2mzpa") }

func (h *hub) read(call events.Call) {
	finished := h.finished(call)
	finished.Request = h.request(call, statement.Read)
	h.add(events.CallsStream(run, h.now), causeOf(call), finished)
}

func (h *hub) write(call events.Call) {
	started := events.CallStarted{Call: call, Request: h.request(call, statement.Write), Run: run, SentAt: h.now.UnixMilli()}
	h.add(events.CallStream(call.ID), causeOf(call), started)
	h.add(events.CallStream(call.ID), causeOf(call), h.finished(call))
}

func (h *hub) job() (id string) {
	job := h.call("get_zone_status")
	job.Site = events.Ref{}
	request := h.request(job, statement.Read)
	request.Tag = projections.AllSites
	total := len(h.sites)
	h.add(events.JobStream(job.ID), causeOf(job), events.JobStarted{
		Call: job, Request: request, Total: total, Concurrency: 16, LifeSeconds: 600, Run: run,
	})
	for _, site := range h.sites {
		part := h.call(job.Tool)
		part.Parent, part.Person, part.Site = job.ID, job.Person, site
		h.read(part)
	}
	tally := events.JobTally{Finished: total, Counts: map[events.Outcome]int{events.Done: total}}
	h.add(events.JobStream(job.ID), events.ByHub(run), events.JobEnded{Call: job, State: events.JobDone, JobTally: tally})
	return job.ID
}
