// Package archive keeps pruned events in sealed, compressed segments, in a folder or an S3 bucket.
// docs/retention.md describes the format.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/archive/declaration"
	"sitehub/internal/archive/location"
	"sitehub/internal/audit"
)

// files are where an archive keeps its segments.
type files interface {
	// prepare makes a folder, or checks that a bucket answers.
	prepare(ctx context.Context) error
	// put makes or replaces a file, whole or not at all. It is durable once put returns.
	put(ctx context.Context, name string, data []byte) error
	// get returns fs.ErrNotExist for a file that is not there.
	get(ctx context.Context, name string) ([]byte, error)
	list(ctx context.Context) ([]string, error)
	// tidy deletes what was left by any put that was cut short.
	tidy() error
}

// An Archive holds the segments of one or more hubs.
type Archive struct {
	where string
	files files
}

// Open returns the archive in a folder, or at an s3:// URL. It does not touch it yet.
func Open(where string) (_ *Archive, err error) {
	if !location.IsURL(where) {
		if where, err = filepath.Abs(where); err != nil {
			return nil, err
		}
	}
	at, err := location.Parse(where)
	if err != nil {
		return nil, err
	}
	if at.Folder != "" {
		return &Archive{where, folder(at.Folder)}, nil
	}
	bucket, err := openBucket(at)
	if err != nil {
		return nil, err
	}
	return &Archive{where, bucket}, nil
}

func (a *Archive) String() string { return a.where }

// Prepare comes before the first Put to a new archive. It finds a wrong location even when there is nothing to put there yet.
func (a *Archive) Prepare(ctx context.Context) error {
	if err := a.files.prepare(ctx); err != nil {
		return fmt.Errorf("the archive %s cannot be written: %w", a, err)
	}
	return nil
}

// Put stores a segment, then reads it back and verifies it. It returns its size.
func (a *Archive) Put(ctx context.Context, segment *Segment) (size int, err error) {
	data, err := segment.encode()
	if err != nil {
		return 0, err
	}
	if err := a.files.put(ctx, segment.SegmentName(), data); err != nil {
		return 0, fmt.Errorf("the archive %s cannot be written: %w", a, err)
	}
	stored, err := a.Get(ctx, segment.SegmentName())
	if err == nil && stored.Seal != segment.Seal {
		err = fmt.Errorf("the archive %s did not keep the segment that it was given", a)
	}
	return len(data), err
}

// Get returns a segment whose events agree with its seal. One that does not is an audit.Finding.
func (a *Archive) Get(ctx context.Context, name string) (*Segment, error) {
	data, err := a.files.get(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("the archive %s cannot be read: %w", a, err)
	}
	segment, err := decode(data)
	if errors.Is(err, errLaterFormat) {
		return nil, fmt.Errorf("segment %s: %w", name, err)
	}
	if err == nil && segment.SegmentName() != name {
		err = errors.New("it is another segment, under this one's name")
	}
	if err != nil {
		return nil, audit.Finding(fmt.Sprintf("segment %s: %v", name, err))
	}
	return segment, nil
}

// Erase rewrites a hub's segments with the events that erase has changed, and returns how many those were.
// It goes by what the archive holds, so it also reaches a segment that a pruning wrote and never declared.
func (a *Archive) Erase(ctx context.Context, hubID string, erase func(*events.Event) bool) (erased int, err error) {
	names, err := a.files.list(ctx)
	if err == nil {
		err = a.files.tidy()
	}
	if err != nil {
		return 0, fmt.Errorf("the archive %s cannot be reached: %w", a, err)
	}
	var failures []error // one damaged segment must not keep the others from being erased
	for _, name := range names {
		if !strings.HasSuffix(name, declaration.SegmentSuffix) {
			continue
		}
		count, err := a.eraseIn(ctx, name, hubID, erase)
		if _, damaged := errors.AsType[audit.Finding](err); damaged {
			failures = append(failures, err)
		} else if err != nil {
			return erased, err
		}
		erased += count
	}
	return erased, errors.Join(failures...)
}

func (a *Archive) eraseIn(ctx context.Context, name, hubID string, erase func(*events.Event) bool) (int, error) {
	segment, err := a.Get(ctx, name)
	if err != nil || segment.Hub != hubID {
		return 0, err
	}
	erased := segment.Erase(erase)
	if erased == 0 {
		return 0, nil
	}
	if _, err := a.Put(ctx, segment); err != nil {
		return 0, err
	}
	return erased, nil
}

// Locations returns the archives that a log's prunings have written to.
func Locations(ctx context.Context, source audit.Source) (locations []string, _ error) {
	err := eachPruning(ctx, source, func(pruned events.Pruned) error {
		if pruned.Archive != "" && !slices.Contains(locations, pruned.Archive) {
			locations = append(locations, pruned.Archive)
		}
		return nil
	})
	return locations, err
}

func eachPruning(ctx context.Context, source audit.Source, take func(events.Pruned) error) error {
	for event, err := range source.Read(ctx, events.Query{Categories: []string{events.Prunings}}) {
		if err != nil {
			return err
		}
		body, err := event.Decode()
		if pruned, ok := body.(events.Pruned); ok {
			err = take(pruned)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// find returns a segment from the first archive that has it.
func find(ctx context.Context, archives []*Archive, name string) (*Segment, error) {
	for _, a := range archives {
		segment, err := a.Get(ctx, name)
		if !errors.Is(err, fs.ErrNotExist) {
			return segment, err
		}
	}
	return nil, audit.Finding(fmt.Sprintf("segment %s, which the log declares, is in no archive that was given", name))
}
