package repr

import "slices"

// RowSet numbers distinct rows. A row's id is small and dense, so whatever
// else is known of the row lives in plain slices beside the set; the id of a
// deleted row is used again. Nothing in it is a pointer. The zero RowSet is
// empty, and takes its shape from the first rows inserted.
type RowSet struct {
	cols []Vector
	// slots is an open-addressed table of (hash << 32 | id + 1), at most half full.
	slots   []uint64
	hashes  []uint32
	free    []int32
	garbage int
	scratch []uint64
	// fetched keeps the compiler from dropping reads whose only use is to warm the cache.
	fetched uint64
}

// Len is the number of rows.
func (s *RowSet) Len() int { return len(s.hashes) - len(s.free) }

// Bound is one more than the largest id ever given out.
func (s *RowSet) Bound() int { return len(s.hashes) }

// Columns holds the rows, indexed by id. It is valid until the set changes.
func (s *RowSet) Columns() []Vector { return s.cols }

// Rows is the rows with the given ids. The caller may keep them.
func (s *RowSet) Rows(ids []int32) []Vector { return Gather(s.cols, ids) }

// Footprint is the memory that the set keeps alive.
func (s *RowSet) Footprint() int {
	size := 8*cap(s.slots) + 4*cap(s.hashes) + 4*cap(s.free)
	for c := range s.cols {
		size += s.cols[c].Footprint()
	}
	return size
}

// Insert adds those of the first n rows that are new, and puts each row's id in ids.
func (s *RowSet) Insert(ids []int32, cols []Vector, n int) []int32 {
	if s.cols == nil {
		s.cols = emptyLike(cols)
	}
	ids = slices.Grow(ids[:0], n)[:n]
	s.hash(cols, n)
	for i, hash := range s.scratch {
		if 2*s.Len() >= len(s.slots) {
			s.grow()
		}
		slot, id := s.probe(uint32(hash), cols, i)
		if id < 0 {
			id = s.store(uint32(hash), cols, i)
			s.slots[slot] = hash<<32 | uint64(id+1)
		}
		ids[i] = id
	}
	return ids
}

// Find puts in ids the id of each of the first n rows, or -1 for an absent one.
func (s *RowSet) Find(ids []int32, cols []Vector, n int) []int32 {
	ids = slices.Grow(ids[:0], n)[:n]
	if s.Len() == 0 {
		for i := range ids {
			ids[i] = -1
		}
		return ids
	}
	s.hash(cols, n)
	for i, hash := range s.scratch {
		_, ids[i] = s.probe(uint32(hash), cols, i)
	}
	return ids
}

// cachedSlots is how large a table may be expected to stay in the processor's cache.
const cachedSlots = 1 << 15

// hash puts the rows' hashes in scratch, and reads their slots of a large table
// in a loop with no branches, so that the cache misses overlap.
func (s *RowSet) hash(cols []Vector, n int) {
	s.scratch = Hash(s.scratch, cols, n)
	if len(s.slots) <= cachedSlots {
		return
	}
	mask, sum := uint64(len(s.slots)-1), uint64(0)
	for _, hash := range s.scratch {
		sum += s.slots[hash&mask]
	}
	s.fetched = sum
}

// Delete removes a row that the set holds.
func (s *RowSet) Delete(id int32) {
	mask := uint32(len(s.slots) - 1)
	hole := s.hashes[id] & mask
	for uint32(s.slots[hole]) != uint32(id+1) {
		hole = (hole + 1) & mask
	}
	// Pull later entries back over the hole, so that no probe stops short.
	for next := (hole + 1) & mask; s.slots[next] != 0; next = (next + 1) & mask {
		home := uint32(s.slots[next]>>32) & mask
		if (next-home)&mask >= (next-hole)&mask {
			s.slots[hole], hole = s.slots[next], next
		}
	}
	s.slots[hole] = 0
	s.free = append(s.free, id)
	s.releaseBytes(id)
}

func (s *RowSet) releaseBytes(id int32) {
	held := 0
	for c := range s.cols {
		if col := &s.cols[c]; col.Varlen {
			s.garbage += len(col.Bytes(int(id)))
			held += len(col.Data)
			col.Words[id] = 0
		}
	}
	// Compacting visits every id, so it waits for garbage in proportion.
	if s.garbage <= held/2+s.Bound() {
		return
	}
	for c := range s.cols {
		if s.cols[c].Varlen {
			s.cols[c] = s.cols[c].Compact()
		}
	}
	s.garbage = 0
}

func (s *RowSet) probe(hash uint32, cols []Vector, row int) (slot uint32, id int32) {
	mask := uint32(len(s.slots) - 1)
	for slot = hash & mask; ; slot = (slot + 1) & mask {
		entry := s.slots[slot]
		id = int32(uint32(entry)) - 1
		if entry == 0 || uint32(entry>>32) == hash && Identical(s.cols, int(id), cols, row) {
			return slot, id
		}
	}
}

func (s *RowSet) store(hash uint32, cols []Vector, row int) int32 {
	if last := len(s.free) - 1; last >= 0 {
		id := s.free[last]
		s.free, s.hashes[id] = s.free[:last], hash
		for c := range s.cols {
			s.cols[c].Set(int(id), cols[c].Datum(row))
		}
		return id
	}
	s.hashes = append(Reserve(s.hashes, 1), hash)
	for c := range s.cols {
		col, from := &s.cols[c], &cols[c]
		if col.Varlen || col.Nulls != nil || from.Nulls != nil {
			value := from.Datum(row)
			col.Reserve(1, len(value.Bytes))
			col.Append(value)
		} else {
			col.Words = append(Reserve(col.Words, 1), from.Words[row])
		}
	}
	return int32(len(s.hashes) - 1)
}

func (s *RowSet) grow() {
	old := s.slots
	s.slots = make([]uint64, max(8, 2*len(old)))
	mask := uint32(len(s.slots) - 1)
	for _, entry := range old {
		if entry == 0 {
			continue
		}
		slot := uint32(entry>>32) & mask
		for s.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		s.slots[slot] = entry
	}
}
