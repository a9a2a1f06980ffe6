package persist

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/storage/blob/blobtest"
	"github.com/mzlite/mzlite/internal/storage/consensus/consensustest"
)

// A row is a key, a text, and a column that is added later. Zero and the empty text stand for NULL.
type row struct {
	key   int64
	text  string
	added int64
}

// filled is what the added column holds in rows that were stored without it.
const filled = 7

var rowTypes = []*repr.Type{repr.Int8, repr.Text, repr.Int8}

func fill(column, rows int) repr.Vector {
	return repr.Repeat(rowTypes[column], repr.IntDatum(filled), rows)
}

var wholeRows = Read{Columns: []int{0, 1, 2}, Fill: fill}

type update struct {
	row
	diff int64
}

func batchOf(width int, updates ...update) repr.Batch {
	b := repr.NewBatch(rowTypes[:width], len(updates))
	for _, u := range updates {
		b.AppendRow(u.diff, repr.Datum{Word: u.key, Null: u.key == 0},
			repr.Datum{Bytes: []byte(u.text), Null: u.text == ""}, repr.Datum{Word: u.added, Null: u.added == 0})
	}
	return b
}

func small(key, diff int64) update { return update{row{key, "small", filled}, diff} }

// large is an update that cannot ride inline.
func large(key, diff int64) update { return update{row{key, longText, filled}, diff} }

var longText = strings.Repeat("long ", inlineBytes/4)

// counts is a multiset of rows, in which the columns that were not read are zero.
type counts map[row]int64

func (c counts) add(r row, diff int64) {
	if c[r] += diff; c[r] == 0 {
		delete(c, r)
	}
}

func countsOf(updates ...update) counts {
	c := counts{}
	for _, u := range updates {
		c.add(u.row, u.diff)
	}
	return c
}

func (c counts) String() string {
	var lines []string
	for r, n := range c {
		lines = append(lines, fmt.Sprintf("(%d %.8q %d)x%d", r.key, r.text, r.added, n))
	}
	slices.Sort(lines)
	return fmt.Sprintf("%d rows %v", len(lines), lines[:min(len(lines), 12)])
}

// collect is an emitter that keeps the updates of a read of some columns.
func collect(columns []int, into *[]update) emitter {
	return func(b repr.Batch) error {
		if b.Len() == 0 || b.Len() > repr.ChunkRows || len(b.Cols) != len(columns) {
			return fmt.Errorf("a chunk has %d rows of %d columns", b.Len(), len(b.Cols))
		}
		for i, diff := range b.Diffs {
			var d [3]repr.Datum
			for c, column := range columns {
				if d[column] = b.Cols[c].Datum(i); !d[column].Null && d[column].Word == 0 && len(d[column].Bytes) == 0 {
					return errors.New("a NULL has become a zero")
				}
			}
			*into = append(*into, update{row{d[0].Word, string(d[1].Bytes), d[2].Word}, diff})
		}
		return nil
	}
}

var errInjected = errors.New("injected failure")

// A rig is a blob store and a consensus store that outlive the Stores made on them.
type rig struct {
	*testing.T
	blobs blobtest.Memory
	log   consensustest.Memory
	// around, if set, stands between a Store and both.
	around func(method string, call func() error) error
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) store(o Options) *Store {
	around := func(method string, call func() error) error {
		if r.around == nil {
			return call()
		}
		return r.around(method, call)
	}
	return NewStore(blobtest.Faulty{Store: &r.blobs, Around: around}, consensustest.Faulty{Store: &r.log, Around: around}, o)
}

// open is the group as a new process finds it.
func (r *rig) open(o Options) *Group {
	r.Helper()
	g, err := r.store(o).OpenGroup(r.Context(), "group")
	r.must(err)
	return g
}

func (r *rig) staged(s *Shard, updates ...update) *Draft {
	r.Helper()
	d := s.Draft()
	r.must(d.Add(r.Context(), batchOf(3, updates...)))
	r.must(d.Stage(r.Context()))
	return d
}

func (r *rig) try(s *Shard, at repr.Time, updates ...update) error {
	d := r.staged(s, updates...)
	defer d.Discard()
	return s.group.CompareAndAppend(r.Context(), Append{Expect: s.group.Upper(), Upper: at + 1, Writes: []Write{{at, d}}})
}

func (r *rig) write(s *Shard, at repr.Time, updates ...update) {
	r.Helper()
	r.must(r.try(s, at, updates...))
}

// settle compacts until nothing is left to do, and returns how many rounds that took.
func (r *rig) settle(s *Shard, since repr.Time) (rounds int) {
	r.Helper()
	s.AllowSince(since)
	for c := s.PlanCompaction(repr.EndOfTime); c != nil; c = s.PlanCompaction(repr.EndOfTime) {
		r.must(c.Run(r.Context(), fill))
		if rounds++; rounds > 20 {
			r.Fatal("compaction does not settle")
		}
	}
	return rounds
}

func (r *rig) scan(v *Version, at repr.Time) (counts, error) {
	var got []update
	err := v.Scan(r.Context(), at, wholeRows, collect(wholeRows.Columns, &got))
	return countsOf(got...), err
}

func (r *rig) expectAt(v *Version, at repr.Time, want ...update) {
	r.Helper()
	if got, err := r.scan(v, at); err != nil || !maps.Equal(got, countsOf(want...)) {
		r.Fatalf("at %d the shard has %v, %v; want %v", at, got, err, countsOf(want...))
	}
}

func (r *rig) expect(s *Shard, want ...update) {
	r.Helper()
	v := s.Version()
	defer v.Release()
	r.expectAt(v, v.Upper()-1, want...)
}

func leases(held ...Lease) func() ([]Lease, error) {
	return func() ([]Lease, error) { return held, nil }
}

// expectBlobs collects garbage, and counts what is left.
func (r *rig) expectBlobs(s *Store, want int, held ...Lease) {
	r.Helper()
	r.must(s.CollectGarbage(r.Context(), leases(held...)))
	if keys := r.blobs.Keys(); len(keys) != want {
		r.Fatalf("there are %d blobs, want %d", len(keys), want)
	}
}

// expectNoOrphans collects garbage, and checks that the blobs are those that the group names.
func (r *rig) expectNoOrphans(g *Group) {
	r.Helper()
	r.must(g.store.CollectGarbage(r.Context(), leases()))
	var named []string
	for _, s := range g.allShards() {
		for _, p := range partsOf(s.state.Load().runs) {
			if p.key != "" {
				named = append(named, p.key)
			}
		}
	}
	if slices.Sort(named); !slices.Equal(named, r.blobs.Keys()) {
		r.Fatalf("the state names %d parts, and blob holds %d", len(named), len(r.blobs.Keys()))
	}
}
