package write

import (
	"context"
	"slices"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
)

// An arbiter is one key of ON CONFLICT DO NOTHING, with the values that the statement has met.
type arbiter struct {
	values repr.RowSet
	// taken[id] is whether a row of the table, or one that was kept, has a value.
	taken []bool
	// ids is the value of each row of the present batch, or -1 if it has a NULL.
	ids []int32
}

// Unopposed keeps, in order, the rows that share none of some keys with a row
// of the table or with one kept before. newRow picks the table's row out of each.
// A row that is left out must still be valid by itself.
func (t *Table) Unopposed(ctx context.Context, keys []catalog.Constraint, rows repr.Batch, newRow []int) (repr.Batch, error) {
	proposed := rows.Project(newRow)
	if err := t.Check(proposed); err != nil {
		return rows, err
	}
	if t.arbiters == nil {
		t.arbiters = make([]arbiter, len(keys))
	}
	for i, key := range keys {
		if err := t.meet(ctx, &t.arbiters[i], key, proposed.Project(key.Positions)); err != nil {
			return rows, err
		}
	}
	var kept []int32
	var diffs []int64
	for row, diff := range rows.Diffs {
		if slices.ContainsFunc(t.arbiters, func(a arbiter) bool { return a.ids[row] >= 0 && a.taken[a.ids[row]] }) {
			continue
		}
		for _, a := range t.arbiters {
			if id := a.ids[row]; id >= 0 {
				a.taken[id], diff = true, 1
			}
		}
		kept, diffs = append(kept, int32(row)), append(diffs, diff)
	}
	rows = rows.Gather(kept)
	rows.Diffs = diffs
	return rows, nil
}

func (t *Table) meet(ctx context.Context, a *arbiter, key catalog.Constraint, values repr.Batch) error {
	types := make([]*repr.Type, len(key.Positions))
	for i, position := range key.Positions {
		types[i] = t.table.Columns[position].Type
	}
	a.ids = a.values.Insert(a.ids, repr.Canonical(types, values.Cols), values.Len())
	a.taken = append(a.taken, make([]bool, a.values.Bound()-len(a.taken))...)
	counts, err := t.statement.count(ctx, key.Index, withoutNulls(values))
	for row, id := range a.ids {
		if hasNull(values, row) {
			a.ids[row] = -1
		} else {
			a.taken[id], counts = a.taken[id] || counts[0] > 0, counts[1:]
		}
	}
	return err
}
