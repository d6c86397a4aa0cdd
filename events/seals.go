package events

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Sealed is the event of the seals stream: a signed Merkle checkpoint over the
// log's first Count events, one leaf per header.
type Sealed struct {
	fact
	Checkpoint string `json:"checkpoint"` // a signed note
	Tree
	// Stream and Revision name the last leaf, for the next seal to go on from.
	Stream   string `json:"stream"`
	Revision int64  `json:"revision"`
}

// Tree is an RFC 6962 Merkle tree that keeps only what it needs to grow.
type Tree struct {
	Count int64 `json:"count"`
	// Frontier holds the roots of the complete subtrees, largest first.
	Frontier []Hash `json:"frontier"`
}

// Add appends the leaf for a header's hash.
func (t *Tree) Add(header Hash) { t.Graft(Leaf(header)) }

// Graft appends a subtree, whose size must divide the tree's.
func (t *Tree) Graft(subtree Subtree) {
	node := subtree.Root
	for count := t.Count / subtree.Size; count&1 == 1; count >>= 1 {
		last := len(t.Frontier) - 1
		node = nodeHash(t.Frontier[last], node)
		t.Frontier = t.Frontier[:last]
	}
	t.Count += subtree.Size
	t.Frontier = append(t.Frontier, node)
}

// Root returns the root of a tree with at least one leaf.
func (t *Tree) Root() Hash {
	root := tlog.Hash(t.Frontier[len(t.Frontier)-1])
	for _, left := range slices.Backward(t.Frontier[:len(t.Frontier)-1]) {
		root = tlog.NodeHash(tlog.Hash(left), root)
	}
	return Hash(root)
}

// Seal appends a checkpoint over the whole log, unless nothing but seals has
// been added since the last one. It returns a checkpoint over every other event
// that was logged before the call. Any node may call it.
func (l *Log) Seal(ctx context.Context, by Cause, sign func(count int64, root Hash) (string, error)) (string, error) {
	for {
		// Another node's seal may get in first, and cover less.
		note, err := l.trySeal(ctx, by, sign)
		if !errors.Is(err, ErrConflict) {
			return note, err
		}
	}
}

func (l *Log) trySeal(ctx context.Context, by Cause, sign func(count int64, root Hash) (string, error)) (string, error) {
	last, revision, after, err := l.lastSeal(ctx)
	if err != nil {
		return "", err
	}
	next, fresh := last, false
	for event, err := range l.store.Read(ctx, Query{After: after, NoBodies: true}) {
		if err != nil {
			return "", err
		}
		next.Add(event.Hash())
		next.Stream, next.Revision, fresh = event.Stream, event.Revision, fresh || event.Stream != Seals
	}
	if !fresh {
		return last.Checkpoint, nil
	}
	if next.Checkpoint, err = sign(next.Count, next.Root()); err != nil {
		return "", err
	}
	return next.Checkpoint, l.Append(Seals, revision, Encode(by, next))
}

// lastSeal returns the newest seal, its revision, and the position of its last leaf.
func (l *Log) lastSeal(ctx context.Context) (sealed Sealed, revision int64, leaf Position, err error) {
	event, err := l.store.Last(ctx, Seals)
	if err != nil || event.Revision == 0 {
		return sealed, 0, 0, err
	}
	body, err := event.Decode()
	if err != nil {
		return sealed, 0, 0, err
	}
	if sealed, _ = body.(Sealed); sealed.Count > 0 && len(sealed.Frontier) == bits.OnesCount64(uint64(sealed.Count)) {
		for last, err := range l.store.ReadStream(ctx, sealed.Stream, sealed.Revision-1) {
			return sealed, event.Revision, last.Position, err
		}
	}
	return sealed, 0, 0, fmt.Errorf("seal %d does not fit the log; run `replay verify`", event.Revision)
}

// HasSeal reports whether the log has the seal over count events with this root.
// It searches back from the newest seal, so a recent one costs a read or two.
func HasSeal(ctx context.Context, store Store, count int64, root Hash) (bool, error) {
	newest, err := store.Last(ctx, Seals)
	if err != nil {
		return false, err
	}
	low, high := int64(1), newest.Revision
	for stride := int64(1); low <= high; stride = min(2*stride, newest.Revision) {
		revision := max(high-stride+1, (low+high)/2)
		sealed, err := sealAt(ctx, store, revision)
		switch {
		case err != nil:
			return false, err
		case sealed.Count == count:
			return sealed.Root() == root, nil
		case sealed.Count < count:
			low = revision + 1
		default:
			high = revision - 1
		}
	}
	return false, nil
}

func sealAt(ctx context.Context, store Store, revision int64) (Sealed, error) {
	for event, err := range store.ReadStream(ctx, Seals, revision-1) {
		if err != nil {
			return Sealed{}, err
		}
		body, err := event.Decode()
		if sealed, _ := body.(Sealed); err != nil || len(sealed.Frontier) > 0 {
			return sealed, err
		}
		break
	}
	return Sealed{}, fmt.Errorf("seal %d does not fit the log; run `replay verify`", revision)
}
