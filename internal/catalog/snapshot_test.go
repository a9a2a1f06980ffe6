package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// The objects of sample.
const (
	public repr.ID = iota + 1
	table
	source
	view
	materialized
	function
	sink
	index
	fresh
)

func functionOf(id repr.ID, arg *repr.Type, uses ...repr.ID) *Item {
	return &Item{ID: id, Kind: KindFunction, Schema: public, Name: "f", Uses: uses, Function: &Function{Args: []repr.Field{{Type: arg}}}}
}

func viewOf(id repr.ID, name string, uses ...repr.ID) *Item {
	return &Item{ID: id, Kind: KindView, Schema: public, Name: name, Uses: uses, Query: &Definition{}}
}

func sample() *Snapshot {
	return Empty().With(SystemSchemas()...).With(
		&Item{ID: public, Kind: KindSchema, Name: "public"},
		&Item{ID: table, Kind: KindTable, Schema: public, Name: "t", Shard: "st"},
		&Item{ID: source, Kind: KindSource, Schema: public, Name: "s", Shard: "ss"},
		viewOf(view, "v", table, table),
		&Item{ID: materialized, Kind: KindMaterializedView, Schema: public, Name: "m", Shard: "sm", Query: &Definition{}, Uses: []repr.ID{view}},
		functionOf(function, repr.Int4, source),
		&Item{ID: sink, Kind: KindSink, Schema: public, Name: "k", Shard: "sk", Query: &Definition{}, Uses: []repr.ID{materialized, function, view}},
		&Item{ID: index, Kind: KindIndex, Schema: public, Name: "i", Owner: table, Index: &Index{}},
	)
}

func renamed(item *Item, name string) *Item {
	c := item.Clone()
	c.Name = name
	return c
}

func expectNames(t *testing.T, what string, items []*Item, want string) {
	t.Helper()
	var names []string
	for _, item := range items {
		names = append(names, item.Name)
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		t.Errorf("%s: got %q, want %q", what, names, want)
	}
}

func TestDependencies(t *testing.T) {
	s := sample()
	expectNames(t, "Dependents", s.Dependents(table), "i v")
	expectNames(t, "Dependents of a schema", s.Dependents(public), "f i k m s t v")
	expectNames(t, "Indexes", s.Indexes(table), "i")
	expectNames(t, "Above", s.Above(view), "k m")
	expectNames(t, "Inputs", s.Inputs(s.Item(sink)), "m s t")
	expectNames(t, "Origins", s.Origins(s.Item(sink)), "s t")
}

func TestASnapshotNeverChanges(t *testing.T) {
	base := sample()
	left := base.With(renamed(base.Item(view), "w"), viewOf(fresh, "x", table)).Without(index)
	right := base.With(viewOf(fresh, "y", table))
	expectNames(t, "base", base.Dependents(table), "i v")
	expectNames(t, "left", left.Dependents(table), "w x")
	expectNames(t, "right", right.Dependents(table), "i v y")
	expectNames(t, "the old name", slices.Concat(base.Named(Relations, public, "v"), left.Named(Relations, public, "v")), "v")

	want := []Change{{Old: base.Item(view), New: left.Item(view)}, {Old: base.Item(index)}, {New: left.Item(fresh)}}
	if got := left.ChangesSince(base); !slices.Equal(got, want) || len(base.With().ChangesSince(base)) > 0 {
		t.Errorf("the changes are %v, want %v", got, want)
	}
}

func TestRebase(t *testing.T) {
	base := sample()
	for name, c := range map[string]struct {
		one, other *Snapshot
		conflict   bool
	}{
		"different names":        {base.With(viewOf(fresh, "a", table)), base.With(viewOf(fresh+1, "b", table)), false},
		"one name":               {base.With(viewOf(fresh, "a")), base.With(renamed(base.Item(table), "a")), true},
		"one name in two spaces": {base.With(viewOf(fresh, "a")), base.With(renamed(base.Item(function), "a")), false},
		"different overloads":    {base.With(functionOf(fresh, repr.Text)), base.With(functionOf(fresh+1, repr.Int8)), false},
		"one overload":           {base.With(functionOf(fresh, repr.Text)), base.With(functionOf(fresh+1, repr.Text)), true},
		"two alterations":        {base.With(renamed(base.Item(sink), "a")), base.With(renamed(base.Item(sink), "b")), true},
		"two drops":              {base.Without(sink), base.Without(sink), true},
		"a drop and a use":       {base.Without(sink), base.With(viewOf(fresh, "a", sink)), true},
		"a cascade and a stranger": {
			base.Without(view, materialized, sink), base.With(viewOf(fresh, "a", table)), false,
		},
		"a swap of names": {base.With(renamed(base.Item(table), "s"), renamed(base.Item(source), "t")), base.Without(sink), false},
	} {
		// Whichever commits first, the outcome is the same.
		one, err := c.one.Rebase(c.other.ChangesSince(base))
		other, otherErr := c.other.Rebase(c.one.ChangesSince(base))
		switch {
		case c.conflict && sqlerr.Is(err, sqlerr.SerializationFailure) && sqlerr.Is(otherErr, sqlerr.SerializationFailure):
		case c.conflict || err != nil || otherErr != nil:
			t.Errorf("%s: got %v and %v", name, err, otherErr)
		case len(one.ChangesSince(other)) > 0 || !slices.Equal(one.ChangesSince(c.one), c.other.ChangesSince(base)):
			t.Errorf("%s: the results differ", name)
		}
	}
}
