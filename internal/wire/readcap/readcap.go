// Package readcap cuts a tool result down to the Read Cap.
package readcap

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"sitehub/internal/rawjson"
)

// The members of a cut result's _meta.
const (
	MetaCut       = "sitehub/cut"
	MetaFullBytes = "sitehub/fullBytes"
)

// Envelope is the room that a cut leaves for the resultType member, which the
// endpoint adds for some assistants.
const Envelope = len(`,"resultType":"complete"`)

// Cut returns result itself if it is within readCap, and otherwise a valid
// result that is.
func Cut(result rawjson.Value, readCap int) rawjson.Value {
	if len(result) <= readCap {
		return result
	}
	return Fit(result, readCap-Envelope, readCap)
}

// Note is the sentence that ends a cut result.
func Note(readCap, fullBytes int) string {
	return fmt.Sprintf("This answer was cut to fit the Hub's Read Cap (bytes) of %d; its full size is %d bytes.", readCap, fullBytes)
}

// Fit cuts result, a JSON object, to at most limit bytes, or to the bare note
// if even that is longer. Text is cut; anything else is kept or dropped whole.
func Fit(result rawjson.Value, limit, readCap int) rawjson.Value {
	members, _ := rawjson.ParseObject(result)
	blocks, _ := rawjson.Decode[[]rawjson.Value](members.Get("content"))
	meta := members.Object("_meta")
	c := cutter{readCap: readCap, fullBytes: len(result), isError: members.IsTrue("isError")}
	if full, err := strconv.Atoi(string(meta.Get(MetaFullBytes))); err == nil && len(blocks) > 0 {
		// It has been cut before, and one note is enough.
		note, _ := rawjson.ParseObject(blocks[len(blocks)-1])
		if _, dropped, named := strings.Cut(note.Text("text"), leftOut); named {
			c.drop(strings.Split(strings.TrimSuffix(dropped, "."), ", ")...)
		}
		c.fullBytes, blocks = full, blocks[:len(blocks)-1]
	}
	c.room = limit - len(c.result()) - min(droppedRoom, limit/4)

	for _, block := range blocks {
		c.addBlock(block)
	}
	for _, m := range members.Without("content", "isError", "_meta", "resultType") {
		if c.take(memberSize(m), m.Name) {
			c.members = append(c.members, m)
		}
	}
	for _, m := range meta.Without(MetaCut, MetaFullBytes) {
		if c.take(memberSize(m), "_meta") {
			c.meta = append(c.meta, m)
		}
	}
	for len(c.dropped) > 0 && len(c.result()) > limit {
		c.dropped = c.dropped[:len(c.dropped)-1]
	}
	c.fill(limit)
	return c.result()
}

const (
	droppedRoom = 160 // kept free for naming what was dropped
	maxNamed    = 8
	leftOut     = " Left out whole: "
)

type cutter struct {
	readCap, fullBytes int
	isError            bool
	room               int

	// The first text that does not fit is the last: later text would read as if nothing were missing before it.
	long   rawjson.Object
	longAt int // among the blocks

	blocks        []rawjson.Value
	members, meta rawjson.Object
	dropped       []string
}

func memberSize(m rawjson.Member) int { return len(rawjson.String(m.Name)) + len(m.Value) + 2 }

// take claims room for a part, or notes that the part is dropped.
func (c *cutter) take(size int, name string) bool {
	if size <= c.room {
		c.room -= size
		return true
	}
	c.drop(name)
	return false
}

func (c *cutter) drop(names ...string) {
	for _, name := range names {
		if name = rawjson.Prefix(name, 40); len(c.dropped) < maxNamed && !slices.Contains(c.dropped, name) {
			c.dropped = append(c.dropped, name)
		}
	}
}

func (c *cutter) addBlock(raw rawjson.Value) {
	block, _ := rawjson.ParseObject(raw)
	kind := cmp.Or(block.Text("type"), "unknown")
	switch {
	case kind != "text":
		if c.take(len(raw)+1, kind+" content") {
			c.blocks = append(c.blocks, raw)
		}
	case c.long != nil:
	case len(raw) < c.room:
		c.room -= len(raw) + 1
		c.blocks = append(c.blocks, raw)
	default:
		c.long, c.longAt = block, len(c.blocks)
		c.room /= 2 // the parts after it may have that, and it gets all that they leave
	}
}

// fill adds as much of the long text as there is room for.
func (c *cutter) fill(limit int) {
	room := limit - len(c.result()) - len(c.long.With("text", nil).JSON()) - 1
	if text := longestPrefix(c.long.Text("text"), room); text != "" {
		c.blocks = slices.Insert(c.blocks, c.longAt, c.long.With("text", rawjson.String(text)).JSON())
	}
}

// longestPrefix returns as much of text as takes room bytes as a JSON string.
func longestPrefix(text string, room int) string {
	tooLong := sort.Search(max(0, min(len(text), room)+1), func(n int) bool {
		return len(rawjson.String(rawjson.Prefix(text, n))) > room
	})
	return rawjson.Prefix(text, max(0, tooLong-1))
}

func (c *cutter) result() rawjson.Value {
	note := Note(c.readCap, c.fullBytes)
	if len(c.dropped) > 0 {
		note += leftOut + strings.Join(c.dropped, ", ") + "."
	}
	noteBlock := rawjson.Object{{Name: "type", Value: rawjson.String("text")}, {Name: "text", Value: rawjson.String(note)}}
	result := rawjson.Object{{Name: "content", Value: rawjson.Encode(append(slices.Clip(c.blocks), noteBlock.JSON()))}}
	if c.isError {
		result = result.With("isError", rawjson.Encode(true))
	}
	meta := c.meta.With(MetaCut, rawjson.Encode(true)).With(MetaFullBytes, rawjson.Encode(c.fullBytes))
	return append(result, c.members...).With("_meta", meta.JSON()).JSON()
}
