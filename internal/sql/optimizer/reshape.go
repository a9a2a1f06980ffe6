package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// The rewrites here let a plan that runs once start from its smallest input,
// though an outer join or a semi-join stands among its inner joins.

// liftLeftJoin does a left join after the inner joins around it, if they do not
// read its right side and a smaller leaf may thin its left side out. It returns
// nil if there is no such join.
func (o *optimizer) liftLeftJoin(leaves []plan.Node, conds []expr.Expr) plan.Node {
	for i, leaf := range leaves {
		j, ok := leaf.(*plan.Join)
		if !ok || j.Kind != plan.Left || o.Maintained || slices.ContainsFunc(j.On, isVolatile) ||
			slices.ContainsFunc(conds, setOf(j.Right.Columns()).touches) {
			continue
		}
		if slices.ContainsFunc(leaves, func(other plan.Node) bool { return o.rows(other) < o.rows(j.Left) }) {
			leaves = slices.Clone(leaves)
			leaves[i] = j.Left
			return join(plan.Left, innerJoinOf(leaves, conds), j.Right, j.On...)
		}
	}
	return nil
}

// sinkSemiJoin does a semi-join before the inner joins below it, if it reads one
// leaf and no filter leaves fewer rows of another. Otherwise it returns nil.
func (o *optimizer) sinkSemiJoin(j *plan.Join) plan.Node {
	var r region
	if r.gather(j.Left); len(r.leaves) < 2 || o.Maintained || !every(j.On, isHarmless) {
		return nil
	}
	for i, leaf := range r.leaves {
		sunk := join(plan.Semi, leaf, j.Right, j.On...)
		if !every(j.On, setOf(slices.Concat(leaf.Columns(), j.Right.Columns())).covers) {
			continue
		}
		if slices.ContainsFunc(r.leaves, func(other plan.Node) bool { return o.rows(other) < min(o.rows(sunk), o.rowsRead(other)) }) {
			return nil
		}
		r.leaves[i] = sunk
		return innerJoinOf(r.leaves, r.conds)
	}
	return nil
}
