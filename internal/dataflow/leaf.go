package dataflow

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// get emits the changes of a relation.
type get struct {
	flow *Flow
	node *plan.Get
}

func (g get) step(emit Emit) error { return g.flow.inputs.Changes(g.node, emit) }

// values emits a list of rows, in the first step.
type values struct {
	scope *scope
	node  *plan.Values
}

func (v values) step(emit Emit) error {
	if !v.scope.starting() {
		return nil
	}
	for rows := range slices.Chunk(v.node.Rows, repr.ChunkRows) {
		b := repr.Batch{Cols: make([]repr.Vector, len(v.node.Cols)), Diffs: repr.Ones(len(rows))}
		for c, col := range v.node.Cols {
			b.Cols[c] = repr.NewVector(col.T, len(rows))
		}
		var failures []expr.Failure
		for i, row := range rows {
			for c, e := range row {
				value, err := expr.Scalar(e, v.scope.env())
				if err != nil {
					failures = append(failures, expr.Failure{Row: int32(i), Err: sqlerr.From(err)})
				}
				b.Cols[c].Append(value)
			}
		}
		if err := v.scope.emitSound(b, failures, emit); err != nil {
			return err
		}
	}
	return nil
}
