package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// choose decides how each join is run and each relation is read.
func (o *optimizer) choose(n plan.Node) plan.Node {
	o.step()
	below, conds := unfiltered(n)
	if get, ok := below.(*plan.Get); ok {
		if members := o.lookUpMembers(get, conds); members != nil {
			return members
		}
		return filter(o.bounded(get, conds), conds...)
	}
	switch n := n.(type) {
	case *plan.Join:
		if n.Kind == plan.Inner {
			return o.orderJoins(n)
		}
		if n.Kind == plan.Semi {
			return o.chooseSemiJoin(n)
		}
		return o.keyed(n.Kind, o.choose(n.Left), o.choose(n.Right), n.On)
	case *plan.Let:
		o.remember(n)
	case *plan.TopK:
		// OFFSET 0 has kept conditions out until now, as it does in PostgreSQL.
		if (n.Limit == nil || isNull(n.Limit)) && (n.Offset == nil || expr.Equal(n.Offset, bigint(0))) && len(n.Order) == 0 {
			return o.choose(n.Input)
		}
	}
	return overInputs(n, o.choose)
}

// equalitiesOf lists the positions of the conditions that can be keys of a join with this right side.
func equalitiesOf(right plan.Node, on []expr.Expr) []int {
	cols := setOf(right.Columns())
	return indexesWhere(len(on), func(i int) bool {
		eq, ok := cols.equalityAcross(on[i])
		return ok && !readsNothing(eq.left)
	})
}

// keyed builds a join of two finished sides, with its keys and perhaps an index.
func (o *optimizer) keyed(kind plan.JoinKind, left, right plan.Node, on []expr.Expr) plan.Node {
	j := join(kind, left, right, on...)
	if p := o.probeOf(left, right, on); kind != plan.Full && p.index != nil && o.worthProbing(left, right, on) {
		j.Right, j.On, j.Index = p.get, p.conds, p.index
		return withKeys(j, p.keys)
	}
	if kind == plan.Full && !o.Maintained && o.rows(right) > o.rows(left) {
		j.Left, j.Right = right, left
	}
	// A key is computed for every row of its side, so those that can fail are the last resort.
	waiting, keys := partition(equalitiesOf(j.Right, on), func(i int) bool { return o.mustWait(on[i]) })
	if len(keys) == 0 {
		waiting, keys = partition(waiting, func(i int) bool { return slices.ContainsFunc(on[i].Operands(), o.mustWait) })
	}
	if len(keys) == 0 && len(waiting) > 0 && len(waiting) == len(on) && !atMostOne(j.Left) && !atMostOne(j.Right) {
		return o.withWaitingKey(j)
	}
	return withKeys(j, keys)
}

// withWaitingKey makes a key of a new join's first condition, though an operand
// must wait. A nested loop would evaluate it for every row too, unless the other
// side were empty, so that is all that it waits for.
func (o *optimizer) withWaitingKey(j *plan.Join) plan.Node {
	eq, _ := setOf(j.Right.Columns()).equalityAcross(j.On[0])
	waits, other := &j.Right, &j.Left
	if !o.mustWait(eq.right) && j.Kind == plan.Inner {
		waits, other = other, waits
	} else if o.mustWait(eq.left) || j.Kind == plan.Full {
		return j
	}
	return o.once(*other, func(original *plan.Ref) plan.Node {
		*waits, *other = join(plan.Semi, *waits, o.again(original)), original
		return withKeys(j, []int{0})
	})
}

// withKeys turns the conditions at some positions of a new join into its keys.
func withKeys(j *plan.Join, keys []int) plan.Node {
	cols := setOf(j.Right.Columns())
	equalities := mapEach(keys, func(i int) equality {
		eq, _ := cols.equalityAcross(j.On[i])
		return eq
	})
	var leftKeys, rightKeys []*expr.Column
	j.Left, leftKeys = withColumns(j.Left, "key", mapEach(equalities, func(eq equality) expr.Expr { return bare(eq.left) })...)
	j.Right, rightKeys = withColumns(j.Right, "key", mapEach(equalities, func(eq equality) expr.Expr { return bare(eq.right) })...)
	for i, eq := range equalities {
		j.Keys = append(j.Keys, plan.JoinKey{Left: leftKeys[i], Right: rightKeys[i], NullsMatch: eq.nullsMatch, Identical: eq.identical})
	}
	j.On = pick(j.On, indexesWhere(len(j.On), func(i int) bool { return !slices.Contains(keys, i) }))
	return j
}
