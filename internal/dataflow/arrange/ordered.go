package arrange

import (
	"bytes"
	"math"

	"github.com/mzlite/mzlite/internal/repr"
)

// Ordered keeps the rows of each group sorted, and finds them by position in
// logarithmic time. A group's staged changes take effect in three moves, Link,
// Apply and Sweep, between which the same rows can be read with their old
// counts and with their new ones. Settle makes all three.
type Ordered struct {
	forest
	rows     Rows
	ordering Ordering
	keys     Store
	key      [1]repr.Vector
	changed  []int32
	pace     *Pace
}

// NewOrdered makes an empty Ordered.
func NewOrdered(ordering Ordering, pace *Pace) *Ordered {
	return &Ordered{ordering: ordering, pace: pace, key: [1]repr.Vector{{Words: []int64{0}, Varlen: true}}}
}

// Stage notes a chunk of updates, whose row i is in groups[i]. Identical rows
// must be in one group.
func (o *Ordered) Stage(groups []int32, b repr.Batch) error {
	if err := o.rows.Stage(groups, b); err != nil {
		return err
	}
	o.nodes = Extend(o.nodes, len(o.rows.Entries), node{})
	key := &o.key[0]
	for _, id := range o.rows.Fresh {
		key.Data = o.ordering.AppendKey(key.Data[:0], o.Columns(), int(id))
		if err := repr.CheckSize(len(key.Data)); err != nil {
			return err
		}
		key.Words[0] = repr.Span(0, len(key.Data))
		o.keys.Put(id, o.key[:], 0)
		o.nodes[id].head = abbreviate(key.Data)
	}
	return nil
}

// abbreviate never orders two keys against their bytes. It spends only two bits
// on the first byte, which tells NULL from a value.
func abbreviate(key []byte) uint64 {
	switch {
	case len(key) == 0:
		return 0
	case key[0] > 3:
		return math.MaxUint64
	}
	return uint64(key[0])<<62 | wordAt(key, 1)>>2
}

// Link appends to ids the rows of a group that change, and gives the new ones
// their places, with no copies yet. An empty group is loaded in bulk.
func (o *Ordered) Link(ids []int32, group int32) ([]int32, error) {
	start := len(ids)
	ids, err := o.rows.Take(ids, group, o.pace)
	if err != nil || len(ids) == start {
		return ids, err
	}
	if o.roots = Extend(o.roots, int(group)+1, None); o.roots[group] == None {
		if err := Sort(ids[start:], &o.keys.Cols[0], o.Columns(), o.pace); err != nil {
			return nil, err
		}
		o.roots[group] = ids[start+(len(ids)-start)/2]
		return ids, o.build(ids[start:], None)
	}
	for _, id := range ids[start:] {
		if o.rows.Entries[id].Count == 0 {
			o.insert(group, id)
		}
		if err := o.pace.Tick(); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// build makes a balanced tree of sorted rows, whose root is the middle one.
func (o *Ordered) build(ids []int32, parent int32) error {
	middle := len(ids) / 2
	n := &o.nodes[ids[middle]]
	*n = node{child: [2]int32{None, None}, parent: parent, size: int32(len(ids)), head: n.head}
	for side, half := range [2][]int32{ids[:middle], ids[middle+1:]} {
		if len(half) == 0 {
			continue
		}
		n.child[side] = half[len(half)/2]
		if err := o.build(half, ids[middle]); err != nil {
			return err
		}
	}
	return o.pace.Tick()
}

func (o *Ordered) insert(group, id int32) {
	head, parent, side := o.nodes[id].head, None, left
	for at := o.roots[group]; at != None; at = o.nodes[at].child[side] {
		parent, side = at, left
		if other := o.nodes[at].head; head > other || head == other && compareRows(&o.keys.Cols[0], o.Columns(), id, at) > 0 {
			side = right
		}
	}
	o.nodes[id] = node{child: [2]int32{None, None}, size: 1, head: head}
	o.attach(parent, side, id)
	o.rebalance(group, parent, id, +1)
}

// Apply gives the rows that Link listed their new counts.
func (o *Ordered) Apply(group int32, changed []int32) error {
	total := o.Total(group)
	for _, id := range changed {
		if !Add(&total, o.rows.Entries[id].Delta) {
			return ErrOverflow
		}
	}
	if int64(len(changed)) == o.Distinct(group) {
		return o.recount(o.root(group))
	}
	for _, id := range changed {
		delta := o.rows.Entries[id].Delta
		for at := id; at != None; at = o.nodes[at].parent {
			o.nodes[at].total += delta
		}
		o.rows.Commit(id)
		if err := o.pace.Tick(); err != nil {
			return err
		}
	}
	return nil
}

// recount commits every row of a subtree.
func (o *Ordered) recount(id int32) error {
	if id == None {
		return nil
	}
	n := &o.nodes[id]
	n.total = o.rows.Commit(id)
	for _, child := range n.child {
		if err := o.recount(child); err != nil {
			return err
		}
		n.total += o.total(child)
	}
	return o.pace.Tick()
}

// Sweep frees those of the changed rows, of any groups, that have no copies left.
func (o *Ordered) Sweep(changed []int32) error {
	for _, id := range changed {
		entry := o.rows.Entries[id]
		if entry.Count != 0 {
			continue
		}
		if o.Total(entry.Group) == 0 {
			o.roots[entry.Group] = None
		} else {
			o.remove(entry.Group, id)
		}
		o.keys.Drop(id)
		o.rows.Release(id)
		if err := o.pace.Tick(); err != nil {
			return err
		}
	}
	if Idle(o.Len(), o.Bound()) {
		o.forest, o.rows, o.keys = forest{}, Rows{}, Store{}
	}
	return nil
}

// Settle makes a group's staged changes take effect.
func (o *Ordered) Settle(group int32) error {
	changed, err := o.Link(o.changed, group)
	if err != nil {
		return err
	}
	o.changed = Recycle(changed)
	if err := o.Apply(group, changed); err != nil {
		return err
	}
	return o.Sweep(changed)
}

// Entry is a row's count and staged change.
func (o *Ordered) Entry(id int32) Entry { return o.rows.Entries[id] }

// Key is the bytes by which a row sorts. Rows with one key are peers.
func (o *Ordered) Key(id int32) []byte { return o.keys.Cols[0].Bytes(int(id)) }

// PeersStart is the position of a row's first peer.
func (o *Ordered) PeersStart(id int32) int64 { return o.searchKey(id, 0) }

// PeersEnd is the position after a row's last peer.
func (o *Ordered) PeersEnd(id int32) int64 { return o.searchKey(id, 1) }

func (o *Ordered) searchKey(id int32, least int) int64 {
	key, head := o.Key(id), o.nodes[id].head
	return o.Search(o.rows.Entries[id].Group, func(other int32) bool {
		if h := o.nodes[other].head; h != head {
			return h > head
		}
		return bytes.Compare(o.Key(other), key) >= least
	})
}

// Columns holds the rows, indexed by id. It is valid until the next Stage, Link or Sweep.
func (o *Ordered) Columns() []repr.Vector { return o.rows.Columns() }

// Len is the number of distinct rows in all groups.
func (o *Ordered) Len() int { return o.rows.Len() }

// Bound is more than every row's id.
func (o *Ordered) Bound() int { return len(o.nodes) }

// Footprint is the memory that the rows and their order keep alive.
func (o *Ordered) Footprint() int {
	return o.rows.Footprint() + o.keys.Footprint() + Bytes(o.nodes) + Bytes(o.roots)
}

// Tagger adds each row's group to it as a last column, for rows that could
// otherwise be identical across groups.
type Tagger struct {
	cols  []repr.Vector
	words []int64
}

// Tag is the batch with the extra column. It is valid until the next Tag.
func (t *Tagger) Tag(groups []int32, b repr.Batch) repr.Batch {
	column := IDColumn(t.words, groups)
	t.words, t.cols = column.Words, append(append(t.cols[:0], b.Cols...), column)
	return repr.Batch{Cols: t.cols, Diffs: b.Diffs}
}
