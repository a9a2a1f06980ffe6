package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/sources"
	"github.com/mzlite/mzlite/internal/sources/format"
)

var (
	lines  = catalog.Format{Name: format.Text}
	headed = catalog.Format{Name: format.CSV, Header: true, Fields: []string{"a", "b"}}
)

// A rig reads the file f as the runtime would, and notes each record with its line.
type rig struct {
	*testing.T
	path      string
	connector sources.Connector
	reader    sources.Reader
	position  sources.Position
	records   []string
	last      *sources.Piece
}

func run(t *testing.T, f catalog.Format, tail bool, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		folder, err := NewFolder(t.TempDir(), t.TempDir())
		must(t, err)
		source := &catalog.Source{File: &catalog.FileSource{Path: "f", Tail: tail}, Format: &f}
		test(&rig{T: t, path: filepath.Join(folder.root, "f"), connector: folder.Connector(source)})
	})
}

func (r *rig) write(contents string) { must(r.T, os.WriteFile(r.path, []byte(contents), 0o600)) }

// replace puts another file at the path, as an editor does.
func (r *rig) replace(contents string) {
	must(r.T, os.WriteFile(r.path+".new", []byte(contents), 0o600))
	must(r.T, os.Rename(r.path+".new", r.path))
}

// next takes one piece. After an error, the following call starts from the position.
func (r *rig) next() (err error) {
	ctx, cancel := context.WithTimeout(r.Context(), time.Second)
	defer cancel()
	if r.reader == nil {
		r.reader, err = r.connector.Open(ctx, r.position)
		must(r.T, err)
	}
	piece, err := r.reader.Next(ctx)
	if err != nil {
		if !errors.Is(err, context.DeadlineExceeded) {
			r.reader = nil
		}
		return err
	}
	n, before := piece.Records.Len(), r.position.Offsets.Total()
	for i := range min(n, 10) {
		r.records = append(r.records, strings.Fields(piece.Where(i))[1]+":"+string(piece.Records.Bytes(i)))
	}
	var size int64
	if r.position, size = piece.After(n); size > sources.MaxPiece || n > maxFrames || before+size != r.position.Offsets.Total() {
		r.Fatalf("a piece of %d bytes and %d records leads from %d to %s", size, n, before, r.position.Offsets)
	}
	r.last = piece
	return nil
}

// drain reads until the reader finishes, waits or fails.
func (r *rig) drain() error {
	for {
		if err := r.next(); errors.Is(err, context.DeadlineExceeded) {
			return nil
		} else if err != nil || r.last.Finished {
			return err
		}
	}
}

func (r *rig) expect(want ...string) {
	r.Helper()
	if err := r.drain(); err != nil || !slices.Equal(r.records, want) {
		r.Fatalf("got %.40q and %v, want %.40q", r.records, err, want)
	}
}

func (r *rig) fails(want string) {
	r.Helper()
	for range 2 {
		if err := r.drain(); !strings.Contains(fmt.Sprint(err), want) {
			r.Fatalf("got %v, want %s", err, want)
		}
	}
}

func TestAFileThatGrowsByteByByteGivesTheSameRecords(t *testing.T) {
	const contents = "\xef\xbb\xbf\r\n\"a\",b\r\n1,\"x\r\n\"\"y\"\r\n\n2,é\n3,z\r\n"
	for _, restarts := range []bool{false, true} {
		run(t, headed, true, func(r *rig) {
			for n := range len(contents) + 1 {
				if r.write(contents[:n]); restarts {
					r.reader = nil
				}
				if must(t, r.drain()); !r.last.SnapshotDone || r.last.Finished || r.last.Known != int64(n) {
					r.Fatalf("after %d bytes the piece is %+v", n, r.last)
				}
			}
			r.expect("3:1,\"x\r\n\"\"y\"", "6:2,é", "7:3,z")
			if string(r.last.Header) != `"a",b` || r.position.Offsets.Total() != int64(len(contents)) {
				r.Fatalf("the header is %q, and the offset %s", r.last.Header, r.position.Offsets)
			}
		})
	}
}

func TestWithoutTailEveryByteIsRead(t *testing.T) {
	for contents, want := range map[string][]string{
		"": nil, "\xef\xbb\xbf": nil, "a,b": nil, "a,b\n1,2\n\n": {"2:1,2"}, "a,b\r1,2\r3,4": {"2:1,2", "3:3,4"},
		strings.Repeat("\n", 2*maxFrames) + "a,b\n1,2": {fmt.Sprint(2*maxFrames+2, ":1,2")},
	} {
		run(t, headed, false, func(r *rig) {
			r.write(contents)
			if r.expect(want...); !r.last.Finished || r.position.Offsets.Total() != int64(len(contents)) {
				r.Fatalf("%.40q is read up to %s", contents, r.position.Offsets)
			}
		})
	}
}

func TestAHeaderThatDoesNotFitCanBeMended(t *testing.T) {
	run(t, headed, true, func(r *rig) {
		r.write("\nb,")
		r.expect()
		r.write("\nb,c\n1,2\n")
		r.fails(`line 2 of "f": the header has no column "a"`)
		r.write("\nb,a\n1,2\n")
		r.expect("3:1,2")
	})
}

func TestPiecesAndRecordsAreBounded(t *testing.T) {
	longest := strings.Repeat("x", sources.MaxPiece-1)
	run(t, lines, false, func(r *rig) {
		r.write("a\n" + longest + "\n" + longest + "y\nb\n")
		r.fails(`line 3 of "f": the record is longer than 8000000 bytes`)
		if r.last.SnapshotDone {
			r.Fatal("the snapshot is done before the file is")
		}
		r.write("a\n" + longest + "\n" + longest + "\nb\n")
		r.expect("1:a", "2:"+longest, "3:"+longest, "4:b")
	})
}

func TestOnlyTheSameBytesAreFollowed(t *testing.T) {
	long := strings.Repeat("x", 3*edgeSize)
	original := long + "\n"
	changed := func(at int) string { return original[:at] + "!" + original[at+1:] + "more\n" }
	for name, c := range map[string]struct {
		change func(*rig)
		want   string
	}{
		"truncated":              {func(r *rig) { r.write("") }, "has shrunk to 0 bytes, but 769 have been read"},
		"rewritten at its start": {func(r *rig) { r.write(changed(0)) }, "has been replaced"},
		"rewritten at its end":   {func(r *rig) { r.write(changed(len(long) - 1)) }, "has been replaced"},
		"rotated":                {func(r *rig) { r.replace("new\n") }, "has been replaced"},
		"edited in its middle":   {func(r *rig) { r.replace(changed(len(long) / 2)) }, "has been replaced"},
		"deleted":                {func(r *rig) { must(r.T, os.Remove(r.path)) }, "does not exist"},
		"swapped for a link that leads outside": {func(r *rig) {
			outside := filepath.Join(r.TempDir(), "f")
			must(r.T, errors.Join(os.WriteFile(outside, []byte(original+"secret\n"), 0o600), os.Remove(r.path), os.Symlink(outside, r.path)))
		}, "permission denied"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, lines, true, func(r *rig) {
				r.write(original)
				r.expect("1:" + long)
				c.change(r)
				r.fails(c.want)
				r.replace(original + "next\n")
				r.expect("1:"+long, "2:next")
			})
		})
	}
}

func TestThePositionBeforeEachRecordResumesAtIt(t *testing.T) {
	want := []string{"2:1,\"x\ny\"", "5:2,z", "6:3,"}
	for n := range want {
		run(t, headed, false, func(r *rig) {
			r.write("\xef\xbb\xbfa,b\n1,\"x\ny\"\n\n2,z\r\n3,")
			r.expect(want...)
			r.position, _ = r.last.After(n)
			r.reader, r.records = nil, nil
			r.expect(want[n:]...)
		})
	}
}
