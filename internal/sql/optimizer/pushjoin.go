package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

func (o *optimizer) pushJoin(j *plan.Join, conds []expr.Expr) plan.Node {
	j = withoutNeedlessPadding(j, conds)
	switch {
	case j.Lateral:
		return o.pushLateral(j, conds)
	case j.Kind == plan.Inner:
		return o.pushRegion(j, conds)
	case j.Kind == plan.Full:
		return filter(join(plan.Full, o.push(j.Left, nil), o.push(j.Right, nil), o.conditions(j.On)...), conds...)
	}
	toLeft, above := partition(conds, o.movesTo(j.Left))
	toRight, on := partition(o.conditions(j.On), o.movesTo(j.Right))
	if j.Kind == plan.Semi {
		var own []expr.Expr
		own, on = partition(on, o.movesTo(j.Left))
		toLeft = append(toLeft, own...)
		toLeft = append(toLeft, implied(j.Left, on, knownOf(j.Right), toRight)...)
	}
	left := o.push(j.Left, toLeft)
	right := o.push(j.Right, append(toRight, implied(j.Right, on, knownOf(left))...))
	if anti, rest := asAntiJoin(j.Kind, right, on, above); anti {
		return filter(padded(join(plan.Anti, left, o.cloneInto(right, on), on...), right.Columns()), rest...)
	}
	return filter(join(j.Kind, left, right, on...), above...)
}

// asAntiJoin reports whether conditions above a left join keep only the rows
// that found no match, and returns those of them that still say something.
func asAntiJoin(kind plan.JoinKind, right plan.Node, on, above []expr.Expr) (bool, []expr.Expr) {
	if kind != plan.Left || len(above) == 0 {
		return false, above
	}
	cols := setOf(right.Columns())
	unmatched, rest := partition(above, func(cond expr.Expr) bool {
		args := callOf(cond, builtin.NameIsNull)
		if args == nil {
			return false
		}
		col := bareColumn(args[0])
		return cols[col] && (neverNull(right, col) || slices.ContainsFunc(on, columnSet{col: true}.rejectedBy))
	})
	return len(unmatched) > 0, rest
}

// cloneInto copies a side of a join, and edits the conditions to read the copy.
func (o *optimizer) cloneInto(side plan.Node, on []expr.Expr) plan.Node {
	copied, names := o.clone(side)
	copy(on, mapEach(on, names.expr))
	return copied
}

// movesTo tells the conditions that may be applied to one side of a join, before it.
func (o *optimizer) movesTo(side plan.Node) func(expr.Expr) bool {
	mobile := mobileOver(side)
	return func(cond expr.Expr) bool {
		return mobile(cond) && !o.mustWait(cond) && (!readsNothing(cond) || !canFail(cond))
	}
}

// withoutNeedlessPadding narrows an outer join whose padded rows the conditions
// reject, or that always finds a match.
func withoutNeedlessPadding(j *plan.Join, conds []expr.Expr) *plan.Join {
	rejects := func(side plan.Node) bool {
		return len(conds) > 0 && slices.ContainsFunc(conds, setOf(side.Columns()).rejectedBy)
	}
	narrowed := *j
	if j.Kind == plan.Full && rejects(j.Right) {
		narrowed.Kind, narrowed.Left, narrowed.Right = plan.Left, j.Right, j.Left
	} else if j.Kind == plan.Full && rejects(j.Left) {
		narrowed.Kind = plan.Left
	}
	if narrowed.Kind == plan.Left && (rejects(narrowed.Right) || len(j.On) == 0 && exactlyOne(narrowed.Right)) {
		narrowed.Kind = plan.Inner
	}
	return &narrowed
}

// pushLateral filters the left side, so that the right is computed for fewer rows.
func (o *optimizer) pushLateral(j *plan.Join, conds []expr.Expr) plan.Node {
	pushed := *j
	pushed.On = o.conditions(j.On)
	if j.Kind == plan.Inner {
		conds, pushed.On = append(pushed.On, conds...), nil
	}
	toLeft, above := partition(conds, o.movesTo(j.Left))
	pushed.Left, pushed.Right = o.push(j.Left, toLeft), o.push(j.Right, nil)
	return filter(&pushed, above...)
}

// region is a tree of inner joins, flattened.
type region struct {
	leaves []plan.Node
	conds  []expr.Expr
}

func isInnerJoin(n plan.Node) bool {
	j, ok := n.(*plan.Join)
	return ok && j.Kind == plan.Inner && !j.Lateral
}

// gather adds n to the region. A volatile condition, which must see the rows
// that it was written for, ends the region.
func (r *region) gather(n plan.Node) {
	below, conds := unfiltered(n)
	if !isInnerJoin(below) || slices.ContainsFunc(conds, isVolatile) {
		r.leaves = append(r.leaves, n)
		return
	}
	j := below.(*plan.Join)
	if volatile, stable := partition(j.On, isVolatile); len(volatile) > 0 {
		r.leaves = append(r.leaves, filter(join(plan.Inner, j.Left, j.Right, stable...), volatile...))
	} else {
		r.gather(j.Left)
		r.gather(j.Right)
		r.conds = append(r.conds, j.On...)
	}
	r.conds = append(r.conds, conds...)
}

// innerJoinOf joins leaves in the given order, under conditions on any of them.
// The tree is balanced, since listing a join's columns costs its depth.
func innerJoinOf(leaves []plan.Node, conds []expr.Expr) plan.Node {
	if len(leaves) == 1 {
		return filter(leaves[0], conds...)
	}
	half := len(leaves) / 2
	return join(plan.Inner, innerJoinOf(leaves[:half], nil), innerJoinOf(leaves[half:], nil), conds...)
}

// regionOf flattens an inner join.
func regionOf(j *plan.Join) region {
	var r region
	r.gather(j.Left)
	r.gather(j.Right)
	r.conds = append(r.conds, j.On...)
	return r
}

// pushRegion gives each leaf its own conditions, and leaves the others on the topmost join.
func (o *optimizer) pushRegion(j *plan.Join, conds []expr.Expr) plan.Node {
	r := regionOf(j)
	conds = o.conditions(append(r.conds, conds...))
	mobile, stuck := partition(conds, mobileOver(j))
	known := slices.Concat(mapEach(r.leaves, knownOf)...)
	bounds := newBounds(slices.Concat(mobile, known))
	for i, leaf := range r.leaves {
		var own []expr.Expr
		own, mobile = partition(mobile, o.movesTo(leaf))
		r.leaves[i] = o.push(leaf, slices.Concat(own, bounds.on(leaf), fromDisjunctions(leaf, mobile)))
	}
	return filter(innerJoinOf(r.leaves, mobile), stuck...)
}
