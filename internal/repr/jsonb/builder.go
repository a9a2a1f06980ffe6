package jsonb

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/mzlite/mzlite/internal/repr/numeric"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

var (
	errTooDeep = sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested too deeply").
			WithDetail("Arrays and objects may be nested %d deep.", MaxDepth)
	errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "jsonb value is too large").
			WithDetail("A value may take at most %d bytes.", MaxSize)
)

// Builder writes a Value at the end of a slice, part by part. In an object, Key
// comes before each value; keys may come in any order, and of equal keys the
// last one counts. A Builder keeps its working memory from value to value.
type Builder struct {
	data []byte
	// base is where the value starts in data.
	base int
	// ends holds where each slot of the open containers ends in data.
	ends []int
	open []container
	err  error

	members []member
	moved   []byte
}

// A container is one that is still open.
type container struct {
	// start is the place in data of its first slot, and slot that slot's in ends.
	start, slot int
}

// A member is the places of an object's key and value in data.
type member struct{ key, value, end int }

// Start begins a value at the end of dst.
func (b *Builder) Start(dst []byte) {
	b.data, b.base, b.ends, b.open, b.err = dst, len(dst), b.ends[:0], b.open[:0], nil
}

// Finish returns dst with the value appended, unless it passed a limit.
func (b *Builder) Finish() ([]byte, error) {
	data := b.data
	if b.data = nil; b.err != nil {
		return nil, b.err
	}
	return data, nil
}

// endSlot takes data, which is b.data with one more slot.
func (b *Builder) endSlot(data []byte) {
	if len(data)-b.base > MaxSize {
		b.err = errTooLarge
	}
	if b.err == nil {
		b.data, b.ends = data, append(b.ends, len(data))
	}
}

// Null adds a null.
func (b *Builder) Null() { b.endSlot(append(b.data, byte(Null))) }

// Bool adds a boolean.
func (b *Builder) Bool(truth bool) {
	tag := byte(Bool)
	if truth {
		tag |= 1 << kindBits
	}
	b.endSlot(append(b.data, tag))
}

// Number adds a finite number.
func (b *Builder) Number(n numeric.Number) { b.endSlot(n.AppendEncoded(append(b.data, byte(Number)))) }

// String adds a string.
func (b *Builder) String(s []byte) { b.endSlot(append(append(b.data, byte(String)), s...)) }

// Key adds the key of the next value.
func (b *Builder) Key(key []byte) { b.endSlot(append(b.data, key...)) }

// Value adds a copy of a whole value.
func (b *Builder) Value(v Value) {
	switch {
	case b.err != nil:
	case len(b.data)-b.base+len(v) > MaxSize:
		b.err = errTooLarge
	case v.deeperThan(MaxDepth - len(b.open)):
		b.err = errTooDeep
	default:
		b.endSlot(append(b.data, v...))
	}
}

// Open begins an Array or an Object.
func (b *Builder) Open(kind Kind) {
	if len(b.open) == MaxDepth {
		b.err = errTooDeep
	}
	if b.err == nil {
		b.data = append(b.data, byte(kind))
		b.open = append(b.open, container{start: len(b.data), slot: len(b.ends)})
	}
}

// Close ends the container that was opened last.
func (b *Builder) Close() {
	if b.err != nil {
		return
	}
	c := b.open[len(b.open)-1]
	b.open = b.open[:len(b.open)-1]
	count := len(b.ends) - c.slot
	if Kind(b.data[c.start-1]) == Object {
		count = b.sortMembers(c)
	}
	width := 4
	switch size := len(b.data) - c.start; {
	case size <= math.MaxUint8:
		width = 1
	case size <= math.MaxUint16:
		width = 2
	}
	data := b.data
	data[c.start-1] |= byte(width) << kindBits
	for _, end := range b.ends[c.slot:] {
		data = appendOffset(data, end-c.start, width)
	}
	b.ends = b.ends[:c.slot]
	b.endSlot(appendOffset(data, count, width))
}

func appendOffset(dst []byte, offset, width int) []byte {
	switch width {
	case 1:
		return append(dst, byte(offset))
	case 2:
		return binary.LittleEndian.AppendUint16(dst, uint16(offset))
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(offset))
}

// sortMembers puts an object's members in order, and counts those that remain.
func (b *Builder) sortMembers(c container) int {
	data, members := b.data, b.members[:0]
	byKey := func(x, y member) int { return compareKeys(data[x.key:x.value], data[y.key:y.value]) }
	sorted := true
	for slot, start := c.slot, c.start; slot < len(b.ends); slot += 2 {
		m := member{start, b.ends[slot], b.ends[slot+1]}
		sorted = sorted && (slot == c.slot || byKey(members[len(members)-1], m) < 0)
		members, start = append(members, m), m.end
	}
	if b.members = members; sorted {
		return len(members)
	}
	slices.SortFunc(members, func(x, y member) int {
		if order := byKey(x, y); order != 0 {
			return order
		}
		return cmp.Compare(x.key, y.key)
	})
	moved, ends := b.moved[:0], b.ends[:c.slot]
	for i, m := range members {
		if i+1 == len(members) || byKey(m, members[i+1]) != 0 {
			shift := c.start + len(moved) - m.key
			moved, ends = append(moved, data[m.key:m.end]...), append(ends, m.value+shift, m.end+shift)
		}
	}
	b.data, b.ends, b.moved = append(data[:c.start], moved...), ends, moved
	return (len(ends) - c.slot) / 2
}
