// Package generator is the sources that make up their rows, one tick at a time.
//
// An offset counts ticks. The first tick is the snapshot. Apart from the times
// in them, a tick's rows depend on its number alone.
package generator

import (
	"context"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/sources"
)

// maxTicks is the most that one piece holds, however far behind the generator is.
const maxTicks = 10_000

// Output is one relation that a generator fills.
type Output struct {
	// Name is empty if the rows are the source's own.
	Name    string
	Columns []repr.Field
}

// Kind is one generator.
type Kind struct {
	Outputs []Output
	tick    func(config *catalog.GeneratorSource, n int64, now time.Time, rows []repr.Batch)
}

// Kinds are the generators, by name.
var Kinds = map[string]Kind{
	"counter": {[]Output{{Columns: []repr.Field{{Name: "counter", Type: repr.Int8}}}}, count},
	"auction": {auctionOutputs, auction},
}

func count(config *catalog.GeneratorSource, n int64, _ time.Time, rows []repr.Batch) {
	if limit := config.MaxCardinality; limit > 0 && n >= limit {
		rows[0].AppendRow(-1, repr.IntDatum(n+1-limit))
	}
	rows[0].AppendRow(1, repr.IntDatum(n+1))
}

// Connector runs the generator that a source names.
func Connector(source *catalog.Source) sources.Connector {
	return sources.Connector{Open: func(_ context.Context, from sources.Position) (sources.Reader, error) {
		return &reader{config: source.Generator, offsets: from.Offsets}, nil
	}}
}

type reader struct {
	config  *catalog.GeneratorSource
	offsets sources.Offsets
	// due is when the next tick is, or zero before the first piece.
	due time.Time
}

// Close implements sources.Reader.
func (r *reader) Close() error { return nil }

// Next implements sources.Reader. Ticks that fell while the server was down are not made up.
func (r *reader) Next(ctx context.Context) (*sources.Piece, error) {
	var ticks int64
	first := r.offsets.Next(0)
	if r.due.IsZero() {
		r.due = time.Now().Add(r.config.Tick)
		if first == 0 {
			ticks = 1
		}
	} else {
		select {
		case <-time.After(time.Until(r.due)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		ticks = min(1+int64(max(time.Since(r.due), 0)/r.config.Tick), maxTicks)
		r.due = r.due.Add(time.Duration(ticks) * r.config.Tick)
	}

	kind, now := Kinds[r.config.Name], time.Now()
	rows := make([]repr.Batch, len(kind.Outputs))
	for i, output := range kind.Outputs {
		rows[i] = repr.NewBatch(repr.TypesOf(output.Columns), 0)
	}
	for n := first; n < first+ticks; n++ {
		kind.tick(r.config, n, now, rows)
	}
	var size int64
	for _, b := range rows {
		size += int64(b.Size())
	}
	r.offsets = r.offsets.Through(0, first+ticks-1)
	position := sources.Position{Offsets: r.offsets}
	return &sources.Piece{
		Rows: rows, Known: first + ticks, Snapshot: 1, SnapshotDone: true,
		After: func(int) (sources.Position, int64) { return position, size },
	}, nil
}
