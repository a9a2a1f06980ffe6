package plan

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

// Relation is what a plan knows of a table, source, materialized view, sink or
// system relation. Plain views are expanded by the binder.
type Relation struct {
	ID   repr.ID
	Name string
	// NotNull lists the positions that never hold NULL.
	NotNull []int
	// Keys are sets of positions in which no two rows are equal, unless one is NULL.
	Keys [][]int
}

// Index is an arrangement of a relation, sorted by the columns at Positions.
type Index struct {
	ID        repr.ID
	Name      string
	Positions []int
}

// Get reads a relation.
type Get struct {
	Relation *Relation
	// Cols[i] is the column that the relation's rows hold at Positions[i].
	Cols      []*expr.Column
	Positions []int
	// Ranges come from the optimizer, and repeat what a Filter above demands:
	// a reader may leave out a row that is outside any one of them.
	Ranges []Range
	// Index, if set, serves the first len(Ranges) or fewer of its columns:
	// Ranges[i] is on Index.Positions[i] for i below Seek, and all but the last
	// of those list Values.
	Index *Index
	Seek  int
}

// Range bounds one column with expressions that read no column and are not
// Volatile. Their types have the same keys as the column's. NULL is in no range.
type Range struct {
	Position int
	// Values, if set, are the only values wanted.
	Values []expr.Expr
	// Low and High may be nil.
	Low, High         expr.Expr
	LowOpen, HighOpen bool
}
