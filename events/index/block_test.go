package index

import (
	"errors"
	"testing"

	"sitehub/events"
)

func FuzzShard(f *testing.F) {
	term := NewTerm('s', "east-lab")
	sound := newBlock(100)
	for _, position := range []events.Position{101, 102, 400} {
		sound.add(&events.Event{Position: position}, []Term{term})
	}
	f.Add(sound.Shards[term.shard()])
	f.Fuzz(func(t *testing.T, shard []byte) {
		block := sound
		block.Shards[term.shard()] = shard
		found, err := block.find([]Term{term})
		if err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
		last := block.After
		for _, position := range found {
			if position <= last || position > block.Through {
				t.Fatalf("it found %v", found)
			}
			last = position
		}
	})
}
