package audit_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/checkpoint"
	"sitehub/test/rig"
)

// evidence is a stopped hub's log, and what an auditor holds apart from it.
type evidence struct {
	dir, key, kept string
	log            history
}

type history []events.Event

func (h history) Read(context.Context, events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for _, event := range h {
			if !yield(event, nil) {
				return
			}
		}
	}
}

// number returns that of the first event of a type with text in its body. In a new SQLite file it is also the position.
func (h history) number(eventType, text string) int {
	return 1 + slices.IndexFunc(h, func(e events.Event) bool { return e.Type == eventType && bytes.Contains(e.Body, []byte(text)) })
}

// place is how verify names an event that has come to have a number.
func (h history) place(was, now int) string {
	return fmt.Sprintf("event %d (stream %s, revision %d,", now, h[was-1].Stream, h[was-1].Revision)
}

func gather(t *testing.T) evidence {
	hub := rig.NewHub(t)
	site := hub.NewSite("east-lab", newServer(t).Settings())
	ana := hub.Assistant("ana")
	hub.Do("checkpoint")
	mustCall(t, ana, "look", `{"site":"east-lab"}`)
	mustCall(t, ana, "change", `{"site":"east-lab","door":"vault"}`)
	mustCall(t, ana, "change", `{"site":"east-lab","door":"lobby"}`)
	hub.Do("grant", "Visitors", "East")
	hub.Do("revoke", "Visitors", "East")
	kept := witness(hub, site)
	hub.Stop()
	return evidence{hub.Dir, rootKey(hub), kept, readLog(t, stores.In(hub.Dir, ""))}
}

// altered returns the flags for a copy of the stored log to which SQL has been applied.
func (e evidence) altered(t *testing.T, statements string) []string {
	path := filepath.Join(copyDir(t, e.dir), "hub.db")
	db, err := sql.Open("sqlite", path)
	check(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	check(t, err)
	return []string{"--store", "sqlite:" + path}
}

// bundle returns the flags for a bundle of log, numbered and counted as a careful forger would.
func bundle(t *testing.T, log history) []string {
	var text strings.Builder
	_, err := audit.Export(t.Context(), log, &text)
	check(t, err)
	return []string{"--file", save(t, "audit.jsonl", text.String())}
}

func (e evidence) verify(t *testing.T, flags []string) rig.Output {
	return replay(t, append([]string{"verify", "--key", e.key, "--checkpoint", e.kept}, flags...)...)
}

func swapped[T any](items []T, i, j int) []T {
	items = slices.Clone(items)
	items[i], items[j] = items[j], items[i]
	return items
}

func without[T any](items []T, from, to int) []T { return slices.Delete(slices.Clone(items), from, to) }

func swapRows(a, b int) string {
	return fmt.Sprintf(`UPDATE events SET position = -position WHERE position IN (%d, %d); UPDATE events SET position = %d + position WHERE position < 0`, a, b, a+b)
}

func TestTampering(t *testing.T) {
	t.Parallel()
	e := gather(t)
	log := e.log
	vault, lobby := log.number("CallStarted", "vault"), log.number("CallStarted", "lobby")
	grant, revoke := log.number("GrantGiven", "Visitors"), log.number("GrantRevoked", "Visitors")
	vaultEnd := log.number("CallFinished", strings.TrimPrefix(log[vault-1].Stream, "call-"))
	withoutCall := slices.DeleteFunc(slices.Clone(log), func(other events.Event) bool { return other.Stream == log[vault-1].Stream })
	remainder, _ := log[vault-1].Remainder()
	changed := func(number int, change func(*events.Event)) history {
		log := slices.Clone(log)
		change(&log[number-1])
		return log
	}

	t.Run("untouched", func(t *testing.T) {
		sealed := fmt.Sprintf("%d sealed, 0 not yet sealed", len(log)-1)
		expect(t, e.verify(t, []string{"--data", e.dir}), 0, "verifies", sealed, "Receipts     2,")
		expect(t, e.verify(t, bundle(t, log)), 0, "verifies", sealed, "Receipts     2,", "the bodies of credentials")
	})

	for _, c := range []struct {
		name, sql string
		forged    history
		want      []string
	}{{
		"a changed byte of a body",
		fmt.Sprintf(`UPDATE events SET body = CAST(replace(CAST(body AS TEXT), 'vault', 'fault') AS BLOB) WHERE position = %d`, vault),
		changed(vault, func(e *events.Event) { e.Body = bytes.Replace(e.Body, []byte("vault"), []byte("fault"), 1) }),
		[]string{log.place(vault, vault), "has been changed"},
	}, {
		"a changed byte of a header",
		fmt.Sprintf(`UPDATE events SET time = time + 1 WHERE position = %d`, grant),
		changed(grant, func(e *events.Event) { e.Time = e.Time.Add(1000) }),
		[]string{fmt.Sprint("event ", grant)},
	}, {
		"a removed body",
		fmt.Sprintf(`UPDATE events SET body = NULL WHERE position = %d`, grant),
		changed(grant, func(e *events.Event) { e.Body = nil }),
		[]string{log.place(grant, grant), "its body has been removed"},
	}, {
		"a body passed off as erased",
		fmt.Sprintf(`UPDATE events SET salt = NULL, body = x'%x' WHERE position = %d`, remainder.Body, vault),
		changed(vault, func(e *events.Event) { *e = remainder }),
		[]string{log.place(vault, vault), "no signed erasure declares"},
	}, {
		"a grant passed off as erased",
		fmt.Sprintf(`UPDATE events SET salt = NULL, body = '{}' WHERE position = %d`, grant),
		changed(grant, func(e *events.Event) { e.Salt, e.Body = nil, []byte("{}") }),
		[]string{log.place(grant, grant), "no event of its kind is ever erased"},
	}, {
		"a removed event",
		fmt.Sprintf(`DELETE FROM events WHERE position = %d`, grant),
		without(log, grant-1, grant),
		[]string{fmt.Sprintf("event %d (", grant), "removed"},
	}, {
		"two swapped in one stream",
		swapRows(grant, revoke),
		swapped(log, grant-1, revoke-1),
		[]string{log.place(revoke, grant), "removed or moved"},
	}, {
		"two swapped across streams",
		swapRows(vaultEnd, lobby),
		swapped(log, vaultEnd-1, lobby-1),
		[]string{"time first runs backward at event "},
	}, {
		"a removed stream",
		fmt.Sprintf(`DELETE FROM events WHERE stream = '%s'`, log[vault-1].Stream),
		withoutCall,
		[]string{"removed", fmt.Sprintf("after event %d ", lastSealed(t, log[:vault]))},
	}, {
		"every seal removed",
		`DELETE FROM events WHERE stream = 'seals'`,
		slices.DeleteFunc(slices.Clone(log), func(e events.Event) bool { return e.Stream == events.Seals }),
		[]string{"the checkpoint of "},
	}, {
		"a cut tail",
		fmt.Sprintf(`DELETE FROM events WHERE position >= %d`, vault),
		log[:vault-1],
		[]string{fmt.Sprintf("goes past the log's end at event %d", vault-1)},
	}} {
		t.Run(c.name, func(t *testing.T) {
			expect(t, e.verify(t, e.altered(t, c.sql)), 1, c.want...)
			expect(t, e.verify(t, bundle(t, c.forged)), 1, c.want...)
		})
	}

	t.Run("a removed stream is placed exactly in a store", func(t *testing.T) {
		out := e.verify(t, e.altered(t, fmt.Sprintf(`DELETE FROM events WHERE stream = '%s'`, log[vault-1].Stream)))
		expect(t, out, 1, fmt.Sprintf("positions skip just before event %d ", vault))
	})
	t.Run("a grant hidden from the store's index", func(t *testing.T) {
		out := e.verify(t, e.altered(t, fmt.Sprintf(`UPDATE events SET category = 'other' WHERE position = %d`, revoke)))
		expect(t, out, 1, fmt.Sprintf("stream directory, revision %d: the store has it but hides it", log[revoke-1].Revision))
	})
	t.Run("a cut tail shows by the data folder's own checkpoint", func(t *testing.T) {
		flags := e.altered(t, fmt.Sprintf(`DELETE FROM events WHERE position >= %d`, vault))
		expect(t, replay(t, "verify", "--json", "--data", filepath.Dir(strings.TrimPrefix(flags[1], "sqlite:"))), 1, `"verified": false`, "the end was cut")
	})
	t.Run("a backup of a changed log is flagged, and not restored", func(t *testing.T) {
		flags, backup := e.altered(t, fmt.Sprintf(`UPDATE events SET body = '{}' WHERE position = %d`, grant)), filepath.Join(t.TempDir(), "hub.zip")
		expect(t, rig.Try(t, rig.Command(t, "hub", append([]string{"backup", backup, "--data", e.dir}, flags...)...)), 1, "`hub restore` will refuse it")
		expect(t, rig.Try(t, rig.Command(t, "hub", "restore", backup, "--data", t.TempDir())), 1, "cannot be restored", fmt.Sprintf("event %d (", grant))
	})
	t.Run("a log that lacks an event is not copied", func(t *testing.T) {
		flags := e.altered(t, fmt.Sprintf(`DELETE FROM events WHERE position = %d`, grant))
		expect(t, replay(t, append([]string{"copy", "--to", string(stores.In(t.TempDir(), ""))}, flags...)...), 1, "the copy is incomplete", "the log is damaged")
	})
	t.Run("another hub's key", func(t *testing.T) {
		other := filepath.Join(t.TempDir(), "keys")
		check(t, keyring.Create(other))
		expect(t, replay(t, "verify", "--data", e.dir, "--key", filepath.Join(other, "root.pub")), 1, "event 1 ", "not of the key given")
	})

	t.Run("a bundle edited as text", func(t *testing.T) {
		lines := slices.Collect(strings.Lines(replay(t, "export", "--data", e.dir).Stdout)) // lines[n] is event n
		for want, edited := range map[string][]string{
			fmt.Sprintf("line %d holds event %d where event %d belongs", grant+1, grant+1, grant): without(lines, grant, grant+1),
			fmt.Sprintf("line %d holds event %d where event %d belongs", vault+1, lobby, vault):   swapped(lines, vault, lobby),
			fmt.Sprintf("stops after event %d without its last line", vault):                      lines[:vault+1],
			fmt.Sprintf("does not count the %d events", vault):                                    without(lines, vault+1, len(lines)-1),
			fmt.Sprintf("line %d, where event %d belongs", vault+1, vault):                        append(slices.Clone(lines[:vault]), lines[vault][:300]),
		} {
			expect(t, e.verify(t, []string{"--file", save(t, "audit.jsonl", strings.Join(edited, ""))}), 1, want)
		}
	})

	replaced := func(number int, old, text string) history {
		return changed(number, func(e *events.Event) { e.Body = bytes.Replace(e.Body, []byte(old), []byte(text), 1) })
	}
	t.Run("a write's arguments rewritten and resealed", func(t *testing.T) {
		forged := e.reseal(t, replaced(vault, "vault", "broom"))
		expect(t, replay(t, append([]string{"verify"}, bundle(t, forged)...)...), 1, "other arguments than the call was logged with")
	})
	t.Run("a history rewritten and resealed with the hub's own key", func(t *testing.T) {
		forged := e.reseal(t, replaced(vault, "Operators", "Visitors"))
		to := stores.In(t.TempDir(), "")
		store, err := to.Open(t.Context())
		check(t, err)
		_, err = audit.Copy(t.Context(), forged, store, true)
		check(t, err)
		check(t, store.Close())
		for _, flags := range [][]string{{"--store", string(to)}, bundle(t, forged)} {
			expect(t, replay(t, append([]string{"verify", "--key", e.key}, flags...)...), 0, "Give a site's --checkpoint")
			out := e.verify(t, flags)
			expect(t, out, 1, "history was rewritten between events ")
			var from, until int
			_, span, _ := strings.Cut(out.Stderr, "between events ")
			if _, err := fmt.Sscanf(span, "%d and %d", &from, &until); err != nil || vault < from || vault > until {
				t.Errorf("event %d is not in the span named: %s", vault, out.Stderr)
			}
		}
	})
	t.Run("a receipt moved to another call and resealed", func(t *testing.T) {
		receipt := func(number int) []byte {
			return []byte(rig.Decode[events.CallFinished](t, log[number-1].Body).Receipt)
		}
		lobbyEnd := log.number("CallFinished", strings.TrimPrefix(log[lobby-1].Stream, "call-"))
		forged := e.reseal(t, changed(vaultEnd, func(e *events.Event) { e.Body = bytes.Replace(e.Body, receipt(vaultEnd), receipt(lobbyEnd), 1) }))
		expect(t, replay(t, append([]string{"verify"}, bundle(t, forged)...)...), 1, log.place(vaultEnd, vaultEnd), "does not say what its receipt says")
	})
}

func lastSealed(t *testing.T, log history) (count int64) {
	for _, event := range log {
		if event.Stream == events.Seals {
			count = rig.Decode[events.Sealed](t, event.Body).Count
		}
	}
	return count
}

// reseal makes every hash, chain and seal of log right again, as the holder of the hub's keys can.
func (e evidence) reseal(t *testing.T, log history) history {
	ring, err := keyring.Open(filepath.Join(e.dir, "keys"))
	check(t, err)
	heads := map[string]events.Hash{}
	for i := range log {
		event := &log[i]
		if event.Stream == events.Seals {
			sealed := rig.Decode[events.Sealed](t, event.Body)
			old, err := checkpoint.Peek(sealed.Checkpoint)
			check(t, err)
			sealed.Tree = events.Tree{}
			for _, leaf := range log[:old.Count] {
				sealed.Add(leaf.Hash())
			}
			old.Root = tlog.Hash(sealed.Root())
			sealed.Checkpoint, err = old.Sign(ring.Current().Number, ring.Current().Seal)
			check(t, err)
			by, _ := rawjson.Decode[audit.About](event.Body)
			event.Body = events.Encode(by.By, sealed).Body
		}
		event.Previous, event.BodyHash = heads[event.Stream], event.HashBody()
		heads[event.Stream] = event.Hash()
	}
	return log
}
