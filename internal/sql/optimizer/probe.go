package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// probe is a way to join to a relation through an index.
type probe struct {
	get   *plan.Get
	index *plan.Index
	// conds are the join's and the relation's. Those at keys match the index's leading columns.
	conds []expr.Expr
	keys  []int
}

// probeOf finds the index that serves most of a join's equalities, if target is a filtered Get.
func (o *optimizer) probeOf(source, target plan.Node, on []expr.Expr) probe {
	below, own := unfiltered(target)
	get, ok := below.(*plan.Get)
	if !ok || len(o.indexes(get)) == 0 || slices.ContainsFunc(own, isVolatile) {
		return probe{}
	}
	best := probe{get: &plan.Get{Relation: get.Relation, Cols: get.Cols, Positions: get.Positions}, conds: slices.Concat(on, own)}
	cols, bestScore := setOf(get.Cols), 0
	for _, index := range o.indexes(get) {
		var keys []int
		for _, position := range index.Positions {
			at := slices.IndexFunc(best.conds, func(cond expr.Expr) bool {
				eq, ok := cols.equalityAcross(cond)
				// PostgreSQL too evaluates a scalar subquery before it searches an index with it.
				return ok && !eq.identical && bareColumn(eq.right) != nil && bareColumn(eq.right) == columnAt(get, position) &&
					(!o.mustWait(eq.left) || exactlyOne(source))
			})
			if at < 0 {
				break
			}
			keys = append(keys, at)
		}
		joins := slices.ContainsFunc(keys, func(at int) bool { return at < len(on) })
		if score := pointScore(get, index, len(keys)); joins && score > bestScore {
			best.index, best.keys, bestScore = index, keys, score
		}
	}
	return best
}

// worthProbing reports whether to look up each row of left, rather than read a
// filtered Get. A relation that is small now may be large when the plan runs,
// and lookups can only lose by a constant factor.
func (o *optimizer) worthProbing(left, right plan.Node, on []expr.Expr) bool {
	if o.Maintained {
		return true
	}
	below, conds := unfiltered(right)
	get, lookups := o.bounded(below.(*plan.Get), conds), o.rows(left)
	if get.Seek > 0 && get.Ranges[0].Values != nil {
		return lookups < o.rows(right)
	}
	cost := lookups * lookupCost
	if !matchesAtMostOne(join(plan.Inner, left, right, on...)) {
		cost *= fanOut
	}
	return lookups <= fewRows || cost <= o.rows(below) || !plan.Contains(left, isStored)
}

func isStored(n plan.Node) bool {
	switch n.(type) {
	case *plan.Get, *plan.Ref:
		return true
	}
	return false
}

// canLookUp reports whether the rows of target that match source are best found through an index.
func (o *optimizer) canLookUp(source, target plan.Node, on []expr.Expr) bool {
	return o.probeOf(source, target, on).index != nil && o.worthProbing(source, target, on)
}

// chooseSemiJoin turns the join around if a small right side can look the left rows up.
func (o *optimizer) chooseSemiJoin(j *plan.Join) plan.Node {
	if sunk := o.sinkSemiJoin(j); sunk != nil {
		return o.choose(sunk)
	}
	keys := equalitiesOf(j.Right, j.On)
	if len(keys) < len(j.On) || slices.ContainsFunc(j.On, o.mustWait) {
		return o.keyed(plan.Semi, o.choose(o.narrowed(j.Left, j.Right, j.On)), o.choose(j.Right), j.On)
	}
	if o.Maintained || !o.canLookUp(j.Right, j.Left, j.On) || slices.ContainsFunc(j.On, isIdentity) {
		return o.keyed(plan.Semi, o.choose(j.Left), o.choose(j.Right), j.On)
	}
	right, cols := o.choose(j.Right), setOf(j.Right.Columns())
	var wanted []*expr.Column
	on := mapEach(j.On, func(cond expr.Expr) expr.Expr {
		eq, _ := cols.equalityAcross(cond)
		var key []*expr.Column
		right, key = withColumns(right, "key", bare(eq.right))
		eq.right, wanted = key[0], append(wanted, key[0])
		return eq.condition()
	})
	turned := o.keyed(plan.Inner, &plan.Reduce{Input: right, Keys: distinct(wanted)}, o.choose(j.Left), on)
	o.expect(turned, o.rows(j))
	return turned
}

// isIdentity reports whether a condition compares values by bits, and not as SQL would.
func isIdentity(cond expr.Expr) bool {
	eq, _ := asEquality(cond)
	return eq.identical || eq.left != nil && !eq.left.Type().Comparable()
}

// narrowed is left without the rows that meet no row of right on the
// equalities among on, if an index can find the others. Otherwise it is left.
func (o *optimizer) narrowed(left, right plan.Node, on []expr.Expr) plan.Node {
	_, equalities := partition(pick(on, equalitiesOf(right, on)), o.mustWait)
	if o.Maintained || !o.canLookUp(right, left, equalities) || !isRepeatable(right) {
		return left
	}
	return join(plan.Semi, left, o.cloneInto(right, equalities), equalities...)
}

// isRepeatable reports whether two copies of a plan give the same rows, however each is pruned.
func isRepeatable(root plan.Node) bool {
	return !plan.Contains(root, func(n plan.Node) bool {
		switch n.(type) {
		case *plan.TopK, *plan.Window:
			return true
		}
		return nodeIsVolatile(n)
	})
}
