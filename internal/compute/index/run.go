package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/mzlite/mzlite/internal/repr"
)

// errorKey sorts after every row's key, and is the prefix of none.
var errorKey = []byte{0xff}

// A run is updates in order of key, then of the rows' bits, then of time.
type run struct {
	repr.Batch
	keys repr.Vector
	// times is nil if every update is at time.
	times    []repr.Time
	time     repr.Time
	retracts bool
}

func (r *run) timeOf(i int) repr.Time {
	if r.times == nil {
		return r.time
	}
	return r.times[i]
}

func sorted(shape Shape, at repr.Time, updates repr.Batch) *run {
	n := updates.Len()
	keys := repr.Keys(shape.Types, nil, updates.Project(shape.Positions).Cols, n)
	for i := 0; shape.Errors && i < n; i++ {
		if !updates.Cols[shape.ErrorPosition].IsNull(i) {
			keys.Set(i, repr.Datum{Bytes: errorKey})
		}
	}
	// Most comparisons end at the heads, without a jump to the keys themselves.
	type entry struct {
		head  uint64
		ninth byte
		row   int32
	}
	entries := make([]entry, n)
	for i := range entries {
		var head [9]byte
		copy(head[:], keys.Bytes(i))
		entries[i] = entry{binary.BigEndian.Uint64(head[:]), head[8], int32(i)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if order := cmp.Or(cmp.Compare(a.head, b.head), cmp.Compare(a.ninth, b.ninth)); order != 0 {
			return order
		}
		return compare(&keys, updates.Cols, int(a.row), &keys, updates.Cols, int(b.row))
	})
	order := make([]int32, n)
	for i, e := range entries {
		order[i] = e.row
	}
	return &run{Batch: updates.Gather(order), keys: keys.Gather(order), time: at, retracts: slices.Min(updates.Diffs) < 0}
}

func compare(aKeys *repr.Vector, a []repr.Vector, i int, bKeys *repr.Vector, b []repr.Vector, j int) int {
	if order := bytes.Compare(aKeys.Bytes(i), bKeys.Bytes(j)); order != 0 {
		return order
	}
	return repr.CompareBits(a, i, b, j)
}

// widened is the run with every column that the relation now has. That keeps
// its order, since the added columns come last and are the same in every row.
func (r *run) widened(shape Shape) *run {
	wide := *r
	wide.Cols = slices.Clip(r.Cols)
	for column := len(r.Cols); column < shape.Width; column++ {
		wide.Cols = append(wide.Cols, shape.Fill(column, r.Len()))
	}
	return &wide
}

func merged(shape Shape, older, newer *run, since repr.Time) *run {
	older, newer = older.widened(shape), newer.widened(shape)
	n := older.Len() + newer.Len()
	out := &run{keys: repr.NewVector(repr.Bytea, n), times: make([]repr.Time, 0, n), time: since}
	out.Diffs, out.Cols = make([]int64, 0, n), make([]repr.Vector, len(older.Cols))
	for c := range out.Cols {
		out.Cols[c] = repr.Vector{Words: make([]int64, 0, n), Varlen: older.Cols[c].Varlen}
	}

	// The update in hand is written once the next one turns out to differ.
	var held struct {
		from *run
		row  int
		time repr.Time
		diff int64
	}
	timed := false
	write := func() {
		if held.diff == 0 {
			return
		}
		out.keys.AppendBytes(held.from.keys.Bytes(held.row))
		for c := range out.Cols {
			out.Cols[c].Append(held.from.Cols[c].Datum(held.row))
		}
		out.Diffs, out.times = append(out.Diffs, held.diff), append(out.times, held.time)
		out.retracts, timed = out.retracts || held.diff < 0, timed || held.time != since
	}
	for i, j := 0, 0; i < older.Len() || j < newer.Len(); {
		from, row := newer, j
		if j == newer.Len() || i < older.Len() && compare(&older.keys, older.Cols, i, &newer.keys, newer.Cols, j) <= 0 {
			from, row = older, i
			i++
		} else {
			j++
		}
		t := max(from.timeOf(row), since)
		if held.from == nil || t != held.time || !repr.Identical(from.Cols, row, held.from.Cols, held.row) {
			write()
			held.from, held.row, held.time, held.diff = from, row, t, 0
		}
		held.diff += from.Diffs[row]
	}
	write()
	if !timed {
		out.times = nil
	}
	return out
}
