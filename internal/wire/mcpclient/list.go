package mcpclient

import (
	"context"
	"errors"
	"fmt"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// A List is one of the lists that a server gives in pages.
type List struct {
	Method string
	Member string // of the result, which holds the entries
}

// The lists of a server.
var (
	Tools             = List{mcpwire.MethodListTools, "tools"}
	Resources         = List{"resources/list", "resources"}
	ResourceTemplates = List{"resources/templates/list", "resourceTemplates"}
	Prompts           = List{"prompts/list", "prompts"}
)

// ErrEndlessList comes with the entries that a server gave before its pages began to repeat.
var ErrEndlessList = errors.New("the pages of its list go round in a circle")

// maxIdlePages in a row that bring nothing new are a circle too, whatever their cursors.
const maxIdlePages = 100

// ListTools is List for the tools.
func (s *Session) ListTools(ctx context.Context, most int) ([]rawjson.Value, error) {
	return s.List(ctx, Tools, nil, most)
}

// List returns the distinct entries on every page, stopping once it has more
// than most. A server that does not have the list has no entries.
func (s *Session) List(ctx context.Context, list List, meta rawjson.Object, most int) ([]rawjson.Value, error) {
	var entries []rawjson.Value
	var params rawjson.Object
	seenEntries := map[string]bool{}
	seenCursors := map[string]bool{}
	for idlePages := 0; idlePages < maxIdlePages; idlePages++ {
		result, err := s.request(ctx, list.Method, params, &exchange{meta: meta})
		failure, refused := errors.AsType[*mcpwire.Error](err)
		switch {
		case refused && failure.Code == mcpwire.CodeMethodNotFound:
			return entries, nil
		case refused && string(params.Get("cursor")) == `""`: // by an empty cursor it meant the end
			return entries, nil
		case err != nil:
			return nil, err
		}
		page, next, err := readPage(result, list)
		if err != nil {
			return nil, fmt.Errorf("its list of %s cannot be read: %w", list.Member, err)
		}
		for _, entry := range page {
			if !seenEntries[string(entry)] {
				seenEntries[string(entry)] = true
				entries = append(entries, entry)
				idlePages = 0
			}
		}

		// Only 2026-07-28 says that an empty cursor is one like any other.
		if next == nil || *next == "" && !s.stateless() || len(entries) > most {
			return entries, nil
		}
		if seenCursors[*next] {
			break
		}
		seenCursors[*next] = true
		params = params.With("cursor", rawjson.String(*next))
	}
	return entries, ErrEndlessList
}

func readPage(result rawjson.Value, list List) (entries []rawjson.Value, next *string, err error) {
	members, err := rawjson.ParseObject(result)
	if err != nil {
		return nil, nil, err
	}
	if cursor := members.Get("nextCursor"); !rawjson.IsAbsent(cursor) {
		text, isText := rawjson.Text(cursor)
		if !isText {
			return nil, nil, errors.New("its nextCursor is not a string")
		}
		next = &text
	}
	if listed := members.Get(list.Member); !rawjson.IsAbsent(listed) {
		entries, err = rawjson.Decode[[]rawjson.Value](listed)
	}
	return entries, next, err
}
