package inspect

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/mzlite/mzlite/internal/repr"
)

// writeBytes of lines are written without waiting for a flush.
const writeBytes = 64 << 10

// A printer puts each millisecond's updates in order, and writes them as whole lines.
type printer struct {
	out   io.Writer
	shape *shape
	time  repr.Time
	// held are the updates that wait to be sorted.
	held      repr.Batch
	heldBytes int
	// begun is whether any line has been made for this time.
	begun bool
	lines []byte
}

func (p *printer) begin(time repr.Time) {
	p.time, p.held, p.heldBytes, p.begun = time, repr.Batch{}, 0, false
}

func (p *printer) add(b repr.Batch) error {
	p.held.Accumulate(b)
	if p.heldBytes += b.Size() + 8*b.Len(); p.heldBytes < workBytes {
		return nil
	}
	return p.drain()
}

// drain prints the updates that are held.
func (p *printer) drain() error {
	held := p.held
	if p.held, p.heldBytes = (repr.Batch{}), 0; held.Len() == 0 {
		return nil
	}
	p.begun = true
	for _, row := range sorted(p.shape.types, held) {
		line, err := p.shape.appendLine(p.lines, held, int(row), p.time)
		if err != nil {
			return err
		}
		if p.lines = line; len(p.lines) >= writeBytes {
			if err := p.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *printer) flush() error {
	if len(p.lines) == 0 {
		return nil
	}
	_, err := p.out.Write(p.lines)
	p.lines = p.lines[:0]
	return err
}

// sorted is the rows' order: retractions first, then as SQL sorts them, then by their bits.
func sorted(types []*repr.Type, b repr.Batch) []int32 {
	var keyTypes []*repr.Type
	var keyCols []repr.Vector
	for c, t := range types {
		if t.Comparable() {
			keyTypes, keyCols = append(keyTypes, t), append(keyCols, b.Cols[c])
		}
	}
	keys, order := repr.Keys(keyTypes, nil, keyCols, b.Len()), make([]int32, b.Len())
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(x, y int32) int {
		i, j := int(x), int(y)
		if (b.Diffs[i] < 0) != (b.Diffs[j] < 0) {
			return cmp.Compare(b.Diffs[i], b.Diffs[j])
		}
		if byValue := bytes.Compare(keys.Bytes(i), keys.Bytes(j)); byValue != 0 {
			return byValue
		}
		return repr.CompareBits(b.Cols, i, b.Cols, j)
	})
	return order
}
