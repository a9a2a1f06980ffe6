package sources

import (
	"context"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// MaxPiece is the most upstream bytes that one commit takes in.
const MaxPiece = 8_000_000

// Connector is what is particular to one kind of upstream.
type Connector struct {
	// Open starts to read just after a position. It is called again, from the
	// last durable position, after every failure.
	Open func(ctx context.Context, from Position) (Reader, error)
	// Committer may be nil, and offsets are then only logged.
	Committer OffsetCommitter
}

// Position is a point between two records. The zero Position is the beginning.
type Position struct {
	Offsets Offsets
	// State is whatever else the connector needs to go on from here.
	State []byte
}

// Reader gives an upstream's records in order.
type Reader interface {
	// Next returns the next piece, which is valid until the following call. The
	// first call does not wait for records; later ones wait until there is news.
	Next(ctx context.Context) (*Piece, error)
	Close() error
}

// OffsetCommitter tells upstream what it may forget.
type OffsetCommitter interface {
	Commit(ctx context.Context, offsets Offsets) error
}

// Piece is consecutive records, of at most MaxPiece bytes, and perhaps none.
type Piece struct {
	// Records are for the source's format to decode. Header is the record that
	// names their fields, if there is one.
	Records repr.Vector
	Header  []byte
	// Rows takes the place of Records in a source with no format. It has a batch
	// for each subsource or, if there are none, one.
	Rows []repr.Batch

	// After is the position after the first n records, and the upstream bytes
	// from the piece's start to there. With Rows, n is zero.
	After func(n int) (position Position, bytes int64)
	// Where says where record i is, for an error message.
	Where func(i int) string

	// Known is the newest position seen upstream, as Offsets.Total counts.
	Known int64
	// Snapshot is the position at which the snapshot ends, likewise.
	Snapshot int64
	// SnapshotDone is set once all of the snapshot is in this piece or earlier
	// ones, and Finished once all that there will ever be is.
	SnapshotDone, Finished bool
}

// Located is an error that says where upstream it was met.
func Located(where string, err error) error {
	located := *sqlerr.From(err)
	located.Message = where + ": " + located.Message
	return &located
}
