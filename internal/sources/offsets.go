package sources

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/repr"
)

// Offsets is how far each partition has been read. It is the one place that
// tells the last offset read from the next to read. The zero Offsets is the
// beginning, and a value never changes.
type Offsets struct{ next map[int32]int64 }

// Next is the first offset of a partition that has not been read.
func (o Offsets) Next(partition int32) int64 { return o.next[partition] }

// Until is the offsets once a partition has been read up to next, exclusive.
func (o Offsets) Until(partition int32, next int64) Offsets {
	moved := make(map[int32]int64, len(o.next)+1)
	maps.Copy(moved, o.next)
	moved[partition] = next
	return Offsets{moved}
}

// Through is the offsets once a partition has been read up to last, inclusive.
func (o Offsets) Through(partition int32, last int64) Offsets { return o.Until(partition, last+1) }

// Total is the sum over the partitions, as the statistics show a position.
func (o Offsets) Total() int64 {
	var total int64
	for _, next := range o.next {
		total += next
	}
	return total
}

// Equal reports whether two positions are the same.
func (o Offsets) Equal(other Offsets) bool { return maps.Equal(o.next, other.next) }

// String lists partition:next.
func (o Offsets) String() string {
	var parts []string
	for _, row := range o.rows() {
		parts = append(parts, fmt.Sprintf("%d:%d", row[0].Word, row[1].Word))
	}
	return strings.Join(parts, ",")
}

func (o Offsets) rows() [][]repr.Datum {
	var rows [][]repr.Datum
	for _, partition := range slices.Sorted(maps.Keys(o.next)) {
		rows = append(rows, []repr.Datum{repr.IntDatum(int64(partition)), repr.IntDatum(o.next[partition])})
	}
	return rows
}

func offsetsOf(rows [][]repr.Datum) Offsets {
	next := map[int32]int64{}
	for _, row := range rows {
		next[int32(row[0].Word)] = row[1].Word
	}
	return Offsets{next}
}
