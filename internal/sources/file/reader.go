package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sources"
	"github.com/mzlite/mzlite/internal/sources/format"
)

const (
	// usualPiece is small enough for views to work on one piece while the next is read.
	usualPiece = sources.MaxPiece / 2
	// maxFrames bounds the memory of a piece whose lines are very short.
	maxFrames = 1 << 18
	// firstLook is how much is read to find the first record.
	firstLook = 64 << 10
	// A followed file is looked at often while it grows, and less so at rest.
	firstPoll = 5 * time.Millisecond
	lastPoll  = 100 * time.Millisecond
)

// Connector reads the file that a source names.
func (f *Folder) Connector(source *catalog.Source) sources.Connector {
	return sources.Connector{Open: func(_ context.Context, from sources.Position) (sources.Reader, error) {
		r := &reader{folder: f, source: source, offset: from.Offsets.Next(0), mark: mark{Snapshot: -1}}
		if len(from.State) > 0 {
			return r, json.Unmarshal(from.State, &r.mark)
		}
		return r, nil
	}}
}

// First checks that a source's file can be read, and returns its first record
// that is not blank, or nil if it has none yet.
func (f *Folder) First(source *catalog.Source) ([]byte, error) {
	file, err := f.Open(source.File.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, failure(source.File.Path, err)
	}
	record, _, _, err := (&reader{source: source}).first(file, info.Size())
	return record, err
}

type reader struct {
	folder *Folder
	source *catalog.Source
	offset int64
	mark   mark
	// header is nil until it has been read, and headerEnd is the offset after it.
	header    []byte
	headerEnd int64
	// seen is the file as it was when the reader last reached its end.
	seen   fs.FileInfo
	buffer []byte
}

// Close implements sources.Reader. The file is open only while a piece is read.
func (r *reader) Close() error { return nil }

// Next implements sources.Reader.
func (r *reader) Next(ctx context.Context) (*sources.Piece, error) {
	name := r.source.File.Path
	if err := r.awaitChange(ctx); err != nil {
		return nil, err
	}
	file, err := r.folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, failure(name, err)
	}
	before, err := r.mark.recognise(name, file, info, r.offset)
	if err != nil {
		return nil, err
	}
	if r.mark.Inode = inodeOf(info); r.mark.Snapshot < 0 || !r.source.File.Tail {
		r.mark.Snapshot = info.Size()
	}
	if r.source.Format.Header && r.header == nil {
		if err := r.findHeader(file, info.Size()); err != nil {
			return nil, err
		}
	}
	data, frames, err := r.read(file, r.offset, r.mark.Lines, info.Size(), usualPiece)
	if err != nil {
		return nil, err
	}
	if r.seen = nil; r.offset+int64(len(data)) >= info.Size() {
		r.seen = info
	}
	return r.piece(data, frames, before, info.Size()), nil
}

func (r *reader) awaitChange(ctx context.Context) error {
	path := filepath.Join(r.folder.root, r.source.File.Path)
	for delay := firstPoll; r.seen != nil; delay = min(2*delay, lastPoll) {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
		now, err := os.Stat(path)
		if err != nil || !os.SameFile(now, r.seen) || now.Size() != r.seen.Size() || !now.ModTime().Equal(r.seen.ModTime()) {
			break
		}
	}
	return ctx.Err()
}

// read takes about want bytes, or more to finish one record, and frames them.
// It starts at an offset, which some lines come before.
func (r *reader) read(file *os.File, offset, lines, size int64, want int) ([]byte, []format.Frame, error) {
	name := r.source.File.Path
	for ; ; want = sources.MaxPiece {
		n := int(min(int64(want), size-offset))
		if cap(r.buffer) < n || cap(r.buffer) > 16*n {
			r.buffer = make([]byte, n)
		}
		data, atEnd := r.buffer[:n], offset+int64(n) == size
		if _, err := file.ReadAt(data, offset); errors.Is(err, io.EOF) {
			return nil, nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q has shrunk while it was read", name)
		} else if err != nil {
			return nil, nil, failure(name, err)
		}
		framer := format.NewFramer(r.source.Format, data, atEnd && !r.source.File.Tail)
		if offset == 0 {
			if err := framer.Begin(); err != nil {
				return nil, nil, sources.Located(r.where(1), err)
			}
		}
		frames := make([]format.Frame, 0, min(bytes.Count(data, []byte{'\n'})+1, maxFrames))
		for frame, ok := framer.Next(); ok; frame, ok = framer.Next() {
			if frames = append(frames, frame); len(frames) == maxFrames {
				return data[:frame.Next], frames, nil
			}
		}
		switch {
		case len(frames) > 0 || atEnd:
			return data, frames, nil
		case want == sources.MaxPiece:
			return nil, nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "%s: the record is longer than %d bytes", r.where(lines+1), want).
				WithHint("Check the line's quotes, and that it ends.")
		}
	}
}

// first finds the first record that is not blank, its line, and the offset after it.
func (r *reader) first(file *os.File, size int64) (record []byte, line, end int64, err error) {
	for offset, lines := int64(0), int64(0); ; {
		data, frames, err := r.read(file, offset, lines, size, firstLook)
		if len(frames) == 0 {
			return nil, 0, 0, err
		}
		for _, frame := range frames {
			if record := data[frame.Start:frame.End]; len(bytes.TrimSpace(record)) > 0 {
				return bytes.Clone(record), lines + 1, offset + int64(frame.Next), nil
			}
			lines += int64(frame.Lines)
		}
		offset += int64(frames[len(frames)-1].Next)
	}
}

// findHeader refuses a header that does not fit before it counts as read, so that it can be mended.
func (r *reader) findHeader(file *os.File, size int64) error {
	header, line, end, err := r.first(file, size)
	if header == nil {
		return err
	}
	if _, err := format.Match(r.source.Format.Fields, header); err != nil {
		return sources.Located(r.where(line), err)
	}
	r.header, r.headerEnd = header, end
	return nil
}

func (r *reader) where(line int64) string {
	return fmt.Sprintf("line %d of %q", line, r.source.File.Path)
}

// piece describes the records among the frames, and moves the reader past them all.
func (r *reader) piece(data []byte, frames []format.Frame, before edges, size int64) *sources.Piece {
	start := *r
	isRecord := func(frame format.Frame) bool {
		return !frame.Blank && (!start.source.Format.Header || start.header != nil && start.offset+int64(frame.Next) > start.headerEnd)
	}
	records := repr.Vector{Words: make([]int64, 0, len(frames)), Data: data, Varlen: true}
	for _, frame := range frames {
		if isRecord(frame) {
			records.AppendWord(repr.Span(frame.Start, frame.End-frame.Start))
		}
	}
	// upTo is the bytes and the lines that come before record n.
	upTo := func(n int) (length int, lines int64) {
		for _, frame := range frames {
			if isRecord(frame) {
				if n--; n < 0 {
					break
				}
			}
			length, lines = frame.Next, lines+int64(frame.Lines)
		}
		return length, lines
	}
	length, lines := upTo(records.Len())
	r.offset, r.mark = r.offset+int64(length), r.mark.advanced(before, data[:length], lines)

	return &sources.Piece{
		Records: records, Header: r.header, Known: size, Snapshot: r.mark.Snapshot,
		SnapshotDone: r.seen != nil || r.offset >= r.mark.Snapshot,
		Finished:     r.seen != nil && !r.source.File.Tail,
		After: func(n int) (sources.Position, int64) {
			length, lines := upTo(n)
			state, _ := json.Marshal(start.mark.advanced(before, data[:length], lines)) //nolint:errchkjson // It holds only numbers.
			return sources.Position{Offsets: sources.Offsets{}.Until(0, start.offset+int64(length)), State: state}, int64(length)
		},
		Where: func(i int) string {
			_, lines := upTo(i)
			return start.where(start.mark.Lines + lines + 1)
		},
	}
}
