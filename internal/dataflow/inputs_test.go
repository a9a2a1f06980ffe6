package dataflow

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

var testEnv = &expr.Env{Style: repr.DefaultStyle}

type table struct {
	cols    []*expr.Column
	changes []repr.Batch
	// contents includes the changes.
	contents repr.Multiset
}

// tables implements Inputs.
type tables map[string]*table

// declare adds a table from the words "name column:type ...".
func (in tables) declare(line string) *table {
	words, t := strings.Fields(line), &table{}
	for _, word := range words[1:] {
		name, kind, _ := strings.Cut(word, ":")
		t.cols = append(t.cols, &expr.Column{Name: name, T: repr.TypeNamed(kind)})
	}
	in[words[0]] = t
	return t
}

func (t *table) newBatch() repr.Batch { return repr.NewBatch(expr.Types(t.cols), 0) }

func (t *table) change(b repr.Batch) {
	t.changes = append(t.changes, b)
	t.contents.Add(b)
}

func (t *table) changeRow(diff int64, values ...string) {
	row := make([]repr.Datum, len(values))
	for c, text := range values {
		if row[c] = repr.Null; text != "null" {
			row[c] = must(t.cols[c].T.Parse(text, repr.DefaultStyle))
		}
	}
	b := t.newBatch()
	b.AppendRow(diff, row...)
	t.change(b)
}

// snapshot has the contents as its changes, in order of their bits.
func (in tables) snapshot() tables {
	fresh := tables{}
	for name, t := range in {
		fresh[name] = &table{cols: t.cols}
		b := t.contents.Batch()
		order := rowNumbers(0, b.Len())
		slices.SortFunc(order, func(i, j int32) int { return repr.CompareBits(b.Cols, int(i), b.Cols, int(j)) })
		fresh[name].change(b.Gather(order))
	}
	return fresh
}

func (in tables) Changes(get *plan.Get, emit Emit) error {
	for _, b := range in[get.Relation.Name].changes {
		if err := b.Emit(emit); err != nil {
			return err
		}
	}
	return nil
}

func (in tables) Lookup(get *plan.Get, index *plan.Index, keys []repr.Vector, n int, emit func([]int32, repr.Batch) error) error {
	held := in[get.Relation.Name].contents.Batch()
	if held.Len() == 0 {
		return nil
	}
	var types []*repr.Type
	for _, position := range index.Positions {
		types = append(types, get.Cols[position].T)
	}
	wanted, present := repr.Keys(types, nil, keys, n), repr.Keys(types, nil, held.Project(index.Positions).Cols, held.Len())
	var probes, rows []int32
	for row := range held.Len() {
		for probe := range n {
			if bytes.Equal(wanted.Bytes(probe), present.Bytes(row)) {
				probes, rows = append(probes, int32(probe)), append(rows, int32(row))
			}
		}
	}
	return emit(probes, held.Gather(rows))
}

// A tally is rows and errors as text, each with a count that is not zero.
type tally map[string]int64

func (t tally) add(text string, diff int64) {
	if t[text] += diff; t[text] == 0 {
		delete(t, text)
	}
}

func (t tally) addAll(other tally) {
	for text, diff := range other {
		t.add(text, diff)
	}
}

func (t tally) hasErrors() bool { return strings.Contains(t.String(), " error ") }

func (t tally) String() string {
	var out strings.Builder
	for _, text := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&out, "%+d %s\n", t[text], text)
	}
	return out.String()
}

func rowText(cols []*expr.Column, b repr.Batch, row int) string {
	values := make([]string, len(cols))
	for c, value := range b.Row(row) {
		if values[c] = "null"; !value.Null {
			values[c] = string(cols[c].T.AppendText(nil, value, repr.DefaultStyle))
		}
	}
	return strings.Join(values, " ")
}

// step runs a flow on the pending changes, and checks what it promises of each chunk.
func (in tables) step(t *testing.T, f *Flow, root plan.Node) (tally, error) {
	t.Helper()
	var chunks []repr.Batch
	updates, err := f.Step(context.Background(), in, func(b repr.Batch) error {
		chunks = append(chunks, b)
		return nil
	})
	// The chunks are read only now, to show that none has changed since.
	out, cols := tally{}, root.Columns()
	for _, b := range chunks {
		if b.Len() == 0 || b.Len() > repr.ChunkRows || f.options.Once && slices.Min(b.Diffs) <= 0 {
			t.Fatalf("emitted a chunk with the diffs %v", b.Diffs)
		}
		for row, diff := range b.Diffs {
			out.add(rowText(cols, b, row), diff)
		}
	}
	for _, update := range updates {
		out.add(errorText(&update.Err), update.Diff)
	}
	for _, table := range in {
		table.changes = nil
	}
	return out, err
}

func errorText(err error) string { return fmt.Sprintf("error %s %v", sqlerr.From(err).Code, err) }
