package index

import (
	"bytes"
	"slices"
	"sort"

	"github.com/mzlite/mzlite/internal/repr"
)

// View is the contents of an index at one time, or the sum of several such.
type View struct {
	Shape  Shape
	layers []layer
}

type layer struct {
	runs []*run
	at   repr.Time
}

// With is the view plus an index's contents at a time.
func (v View) With(x *Index, at repr.Time) View {
	v.layers = append(slices.Clip(v.layers), layer{x.current(), at})
	return v
}

// Interval is a stretch of keys. Each end is the start of a key: that of one or
// more leading columns. An open end leaves out the keys that start with it.
// Only Errors holds the rows that are errors.
type Interval struct {
	Low, High         []byte
	LowOpen, HighOpen bool
}

// Point is the keys that start with a prefix.
func Point(prefix []byte) Interval { return Interval{Low: prefix, High: prefix} }

// Errors is where the rows that are errors lie.
func Errors() Interval { return Point(errorKey) }

// search is the first row, from lo on, whose key starts with the prefix or,
// with past, is beyond all that do.
func (r *run) search(prefix []byte, past bool, lo int) int {
	reached := func(i int) bool {
		key := r.keys.Bytes(lo + i)
		order := bytes.Compare(key[:min(len(key), len(prefix))], prefix)
		return order > 0 || order == 0 && !past
	}
	// The end of an interval is usually just after its start.
	n := r.Len() - lo
	if past && n > 1 && reached(1) {
		n = 1
	}
	return lo + sort.Search(n, reached)
}

// Read gives some columns of the rows in each of n intervals. Every diff is
// positive, and which[i] is the interval in which row i lies.
func (v View) Read(n int, interval func(i int) Interval, columns []int, emit func(which []int32, rows repr.Batch) error) error {
	// Retractions cancel on the columns read, tagged with the interval.
	var owed *repr.Multiset
	err := v.each(n, interval, columns, true, func(tagged repr.Batch) error {
		if owed == nil {
			owed = &repr.Multiset{}
		}
		owed.Add(tagged)
		return nil
	})
	if err != nil {
		return err
	}
	return v.each(n, interval, columns, false, func(tagged repr.Batch) error {
		if owed != nil {
			if tagged = owed.Cancel(tagged); tagged.Len() == 0 {
				return nil
			}
		}
		which := make([]int32, tagged.Len())
		for i, tag := range tagged.Cols[len(columns)].Words {
			which[i] = int32(tag)
		}
		return emit(which, repr.Batch{Cols: tagged.Cols[:len(columns):len(columns)], Diffs: tagged.Diffs})
	})
}

// each gives the updates of one sign, with their interval as a last column.
func (v View) each(n int, interval func(int) Interval, columns []int, retractions bool, emit func(repr.Batch) error) error {
	for _, l := range v.layers {
		for _, r := range l.runs {
			if retractions && !r.retracts {
				continue
			}
			var rows []int32
			var tags []int64
			for i := range n {
				in := interval(i)
				if len(in.High) == 0 && !in.HighOpen {
					in.High, in.HighOpen = errorKey, true
				}
				lo := r.search(in.Low, in.LowOpen, 0)
				for row, hi := lo, r.search(in.High, !in.HighOpen, lo); row < hi; row++ {
					if r.timeOf(row) > l.at || (r.Diffs[row] < 0) != retractions {
						continue
					}
					if rows, tags = append(rows, int32(row)), append(tags, int64(i)); len(rows) == repr.ChunkRows {
						if err := emit(v.gather(r, columns, rows, tags)); err != nil {
							return err
						}
						rows, tags = rows[:0], nil
					}
				}
			}
			if len(rows) > 0 {
				if err := emit(v.gather(r, columns, rows, tags)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (v View) gather(r *run, columns []int, rows []int32, tags []int64) repr.Batch {
	b := repr.Batch{Diffs: r.Diffs}.Gather(rows)
	b.Cols = make([]repr.Vector, 0, len(columns)+1)
	for _, column := range columns {
		if column < len(r.Cols) {
			b.Cols = append(b.Cols, r.Cols[column].Gather(rows))
		} else {
			b.Cols = append(b.Cols, v.Shape.Fill(column, len(rows)))
		}
	}
	b.Cols = append(b.Cols, repr.Vector{Words: tags})
	return b
}
