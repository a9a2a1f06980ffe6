package dataflow

import (
	"bytes"
	"encoding/binary"

	"github.com/mzlite/mzlite/internal/dataflow/arrange"
	"github.com/mzlite/mzlite/internal/repr"
)

// prunedTopK is a TopK with an order that runs once. It buffers rows, and each
// time the buffer has doubled, sorts it and drops those that cannot be kept.
type prunedTopK struct {
	quotas
	input    operator
	ordering arrange.Ordering

	// The buffer's keys begin with the row's group.
	buffer sortBuffer
	// cutoffs has, for each group that is full, its last row in the buffer.
	cutoffs []int32
	pruned  int
}

const groupKeySize = 4

func (t *prunedTopK) step(emit Emit) error {
	if err := t.reset(); err != nil || t.wantsNothing() {
		return err
	}
	t.buffer, t.cutoffs, t.pruned = sortBuffer{}, nil, 0
	if err := t.input.step(t.add); err != nil {
		return err
	}
	var out selection
	err := t.walk(func(group, row int32, position int64, kept span) error {
		return out.push(t.buffer.rows.Cols, row, kept.overlap(position, t.buffer.rows.Diffs[row]), emit)
	})
	if err != nil {
		return err
	}
	return out.flush(t.buffer.rows.Cols, emit)
}

func (t *prunedTopK) add(b repr.Batch) error {
	groups, err := t.assign(b)
	if err != nil {
		return err
	}
	t.cutoffs = arrange.Extend(t.cutoffs, t.groups.Bound(), arrange.None)
	keys := &t.buffer.keys
	var contenders []int32
	for row, group := range groups {
		held := len(keys.Data)
		data := t.ordering.AppendKey(binary.BigEndian.AppendUint32(keys.Data, uint32(group)), b.Cols, row)
		if cutoff := t.cutoffs[group]; cutoff != arrange.None && t.loses(data[held:], b.Cols, row, int(cutoff)) {
			keys.Data = data[:held]
			continue
		}
		if err := t.buffer.addKey(data); err != nil {
			return err
		}
		contenders = append(contenders, int32(row))
	}
	t.buffer.rows.Accumulate(b.Gather(contenders))
	if t.buffer.rows.Len() < 2*t.pruned+repr.ChunkRows {
		return nil
	}
	return t.prune()
}

func (t *prunedTopK) loses(key []byte, cols []repr.Vector, row, cutoff int) bool {
	order := bytes.Compare(key, t.buffer.keys.Bytes(cutoff))
	return order > 0 || order == 0 && !t.node.WithTies && repr.CompareBits(cols, row, t.buffer.rows.Cols, cutoff) >= 0
}

func (t *prunedTopK) prune() error {
	var rows []int32
	err := t.walk(func(group, row int32, position int64, kept span) error {
		if t.buffer.rows.Diffs[row] >= kept.hi-position {
			t.cutoffs[group] = int32(len(rows))
		}
		rows = append(rows, row)
		return nil
	})
	var pruned sortBuffer
	pruned.rows.AppendBatch(t.buffer.rows.Gather(rows))
	keys := t.buffer.keys.Gather(rows)
	pruned.keys = keys.Compact()
	t.buffer, t.pruned = pruned, len(rows)
	return err
}

// walk visits in order the rows that begin before the end of their group's
// span, which it stretches over ties.
func (t *prunedTopK) walk(visit func(group, row int32, position int64, kept span) error) error {
	order, err := t.buffer.order(t.scope.pace())
	if err != nil {
		return err
	}
	var (
		group    = arrange.None
		position int64
		kept     span
		last     []byte
	)
	for _, row := range order {
		key := t.buffer.keys.Bytes(int(row))
		if g := int32(binary.BigEndian.Uint32(key[:groupKeySize])); g != group {
			group, position, kept = g, 0, t.spans[g]
		}
		end := saturatingAdd(position, t.buffer.rows.Diffs[row])
		if t.node.WithTies && kept.lo < kept.hi && (position < kept.hi || bytes.Equal(key, last)) {
			kept.hi = max(kept.hi, end)
		}
		if position >= kept.hi {
			continue
		}
		if err := visit(group, row, position, kept); err != nil {
			return err
		}
		position, last = end, key
	}
	return nil
}

func (t *prunedTopK) held() (rows, bytes int) {
	return t.buffer.rows.Len(), t.buffer.rows.Size() + t.buffer.keys.Footprint() + t.groups.Footprint()
}
