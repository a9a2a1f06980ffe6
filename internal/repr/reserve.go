package repr

import (
	"runtime"
	"slices"
)

// copyStep is how many elements of a large slice are copied at once. A copy
// cannot be preempted, and while the garbage collector waits for one, every
// other goroutine may wait too.
const copyStep = 32 << 10

// Reserve makes room in a slice for n more elements. It grows by half, where
// append grows a large slice by a quarter and so copies it twice as often.
func Reserve[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	more := max(n, cap(s)+cap(s)/2-len(s))
	if len(s) <= copyStep {
		return slices.Grow(s, more)
	}
	grown := make([]T, 0, len(s)+more)
	for piece := range slices.Chunk(s, copyStep) {
		grown = append(grown, piece...)
		runtime.Gosched()
	}
	return grown
}

// Reserve makes room for more rows, whose values take some bytes of Data.
func (v *Vector) Reserve(rows, bytes int) {
	v.Words, v.Data = Reserve(v.Words, rows), Reserve(v.Data, bytes)
	if v.Nulls != nil {
		v.Nulls = Reserve(v.Nulls, rows)
	}
}

// Accumulate is AppendBatch for a batch that may grow large.
func (b *Batch) Accumulate(src Batch) {
	for c := range b.Cols {
		b.Cols[c].Reserve(src.Len(), src.Cols[c].Size()-8*src.Len())
	}
	b.Diffs = Reserve(b.Diffs, src.Len())
	b.AppendBatch(src)
}
