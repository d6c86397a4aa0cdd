package events

import (
	"reflect"
	"testing"
)

func omitted(first, last int64) *Omission {
	o := &Omission{First: first}
	for number := first; number <= last; number++ {
		o.Add(Hash{byte(number)})
	}
	return o
}

func TestAnyRunOfEventsCanBeLeftOutOfTheTree(t *testing.T) {
	const size = 21
	var whole Tree
	for number := range int64(size) {
		whole.Add(Hash{byte(number + 1)})
	}
	for first := int64(1); first <= size; first++ {
		for last := first; last <= size; last++ {
			run := omitted(first, last)
			if err := run.Check(); err != nil {
				t.Fatal(err)
			}
			var tree Tree
			for tree.Count < size {
				if tree.Count+1 != first {
					tree.Add(Hash{byte(tree.Count + 1)})
					continue
				}
				for subtree := range run.Subtrees() {
					tree.Graft(subtree)
				}
			}
			if !reflect.DeepEqual(tree, whole) {
				t.Fatalf("the tree differs without events %d to %d", first, last)
			}
			middle := (first + last) / 2
			joined := omitted(first, middle)
			joined.Join(omitted(middle+1, last))
			if !reflect.DeepEqual(joined, run) {
				t.Fatalf("events %d to %d differ when joined after %d", first, last, middle)
			}
		}
	}
}

func TestAnOmissionThatNoLogCouldHaveIsRefused(t *testing.T) {
	for _, o := range []Omission{
		{First: 0, Count: 1, Hashes: make([]Hash, 1)},
		{First: 1, Count: 0},
		{First: 2, Count: 1<<63 - 1, Hashes: make([]Hash, 63)},
		{First: 2, Count: 2, Hashes: make([]Hash, 1)},
	} {
		if o.Check() == nil {
			t.Errorf("%d events from %d passed with %d hashes", o.Count, o.First, len(o.Hashes))
		}
	}
}
