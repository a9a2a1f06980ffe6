package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// innerJoins tidies a tree of inner joins, and moves above it the projections that are in its way.
func (t *tidier) innerJoins(j *plan.Join) plan.Node {
	r := regionOf(j)
	_, leaves := partition(mapEach(r.leaves, t.tidy), isUnit)
	conds := mapEach(r.conds, t.aliases.expr)
	switch {
	case len(leaves) == 0:
		return filter(plan.Unit(), conds...)
	case slices.ContainsFunc(leaves, isEmpty):
		return empty(innerJoinOf(leaves, nil))
	}
	var cols []*expr.Column
	var exprs []expr.Expr
	for i, leaf := range leaves {
		if p := t.liftable(leaf, conds); p != nil {
			leaves[i], cols, exprs = p.Input, append(cols, plan.Defined(p)...), append(exprs, computedBy(p)...)
		}
	}
	return extend(innerJoinOf(leaves, conds), cols, exprs)
}

func (t *tidier) otherJoin(j *plan.Join) plan.Node {
	switch {
	case isEmpty(j.Left) && j.Kind == plan.Full:
		return padded(j.Right, j.Left.Columns())
	case isEmpty(j.Left), isEmpty(j.Right) && j.Kind == plan.Semi:
		return empty(j)
	case isEmpty(j.Right) && j.Kind == plan.Anti:
		return j.Left
	case isEmpty(j.Right):
		return padded(j.Left, j.Right.Columns())
	case j.Kind == plan.Left:
		return t.liftRight(j)
	}
	return j
}

// liftRight moves a projection from the right side of a left join to above it,
// if a column that the condition needs shows which rows matched.
func (t *tidier) liftRight(j *plan.Join) plan.Node {
	p := t.liftable(j.Right, j.On)
	if p == nil || t.o.probeOf(j.Left, p.Input, j.On).index == nil {
		return j
	}
	at := slices.IndexFunc(p.Cols, func(col *expr.Column) bool { return slices.ContainsFunc(j.On, columnSet{col: true}.rejectedBy) })
	if at < 0 {
		return j
	}
	j.Right = p.Input
	return extend(j, plan.Defined(p), mapEach(computedBy(p), func(e expr.Expr) expr.Expr { return when(notNull(p.Cols[at]), e) }))
}

// liftable is the projection at the top of a join's side, if the conditions do
// not need it and it keeps the join from reordering its input or using an index.
func (t *tidier) liftable(side plan.Node, on []expr.Expr) *plan.Project {
	p, ok := side.(*plan.Project)
	if !ok || nodeIsVolatile(p) || slices.ContainsFunc(on, setOf(plan.Defined(p)).touches) {
		return nil
	}
	below, _ := unfiltered(p.Input)
	if get, ok := below.(*plan.Get); ok && len(t.o.indexes(get)) > 0 || isInnerJoin(below) {
		return p
	}
	return nil
}
