package actors

import (
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sitehub/events"
	"sitehub/events/sqlite"
)

// A pastLog is written under synctest's clock, so that hours pass at once.
type pastLog struct {
	*testing.T
	log *events.Log
}

func (p pastLog) add(stream string, bodies ...events.Body) {
	for _, body := range bodies {
		if err := p.log.Append(stream, events.AnyRevision, events.Encode(events.ByHub("lost"), body)); err != nil {
			p.Fatal(err)
		}
	}
}

func (p pastLog) start(run string) { p.add(events.Nodes, events.RunStarted{Run: run}) }

func (p pastLog) write(id string, then ...events.Body) {
	p.add(events.CallStream(id), append([]events.Body{events.CallStarted{}}, then...)...)
}

func (p pastLog) stayBusy(period time.Duration) {
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(maxPause) {
		p.write(time.Now().Format("150405"), events.CallFinished{})
	}
}

func TestWhichCallsALostRunMayHaveLeftOpen(t *testing.T) {
	for name, test := range map[string]struct {
		history func(pastLog)
		want    []string // newest first
	}{
		"those without a certain outcome": {func(p pastLog) {
			p.write("done", events.CallFinished{})
			p.write("running")
			p.write("in-doubt", events.CallFinished{MayHaveRun: true})
			p.write("settled", events.CallFinished{MayHaveRun: true}, events.CallSettled{})
		}, []string{"in-doubt", "running"}},
		"none from before its start": {func(p pastLog) {
			p.write("earlier")
			p.start("lost")
			p.write("own")
			p.start("other")
		}, []string{"own"}},
		"none older than a call can be": {func(p pastLog) {
			p.write("old")
			p.stayBusy(2 * time.Minute)
			p.write("asking")
			p.stayBusy(70 * time.Minute)
		}, []string{"asking"}},
		"however long every node was down": {func(p pastLog) {
			p.write("running")
			time.Sleep(48 * time.Hour)
			p.start("other")
			p.stayBusy(time.Minute)
		}, []string{"running"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, err := sqlite.Open(filepath.Join(t.TempDir(), "events.db"))
				if err != nil {
					t.Fatal(err)
				}
				defer store.Close()
				past := pastLog{t, events.NewLog(store)}
				defer past.log.Close()
				test.history(past)
				if got, err := openCalls(t.Context(), store, []string{"lost"}); err != nil || !slices.Equal(got, test.want) {
					t.Errorf("got %v, %v; want %v", got, err, test.want)
				}
			})
		})
	}
}
