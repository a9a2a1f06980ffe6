package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// hoister lifts the conditions that read outer columns to the top of a plan,
// where they can become those of a join.
type hoister struct {
	outer columnSet
	total *plan.Reduce
	// regrouped is set once a condition has passed a node that groups.
	regrouped bool
}

// hoist returns a plan that reads no outer column, and conditions that make it
// n. The plan has n's columns and those that the conditions read.
func (h *hoister) hoist(n plan.Node) (plan.Node, []expr.Expr, bool) {
	if !h.outer.readBy(n) {
		return n, nil, true
	}
	switch n := n.(type) {
	case *plan.Filter:
		input, conds, ok := h.hoist(n.Input)
		lifted, kept := partition(n.Conditions, h.outer.touches)
		return filter(input, kept...), append(conds, lifted...), ok
	case *plan.Join:
		return h.hoistJoin(n)
	case *plan.Let:
		body, conds, ok := h.hoist(n.Body)
		return &plan.Let{Binding: n.Binding, Value: n.Value, Body: body}, conds, ok && !h.outer.readBy(n.Value)
	}
	if len(n.Inputs()) != 1 || byPosition(n) || slices.ContainsFunc(plan.Exprs(n), h.outer.touches) {
		return n, nil, false
	}
	input, conds, ok := h.hoist(n.Inputs()[0])
	if !ok {
		return n, nil, false
	}
	switch n := n.(type) {
	case *plan.Project:
		_, hidden := partition(setOf(input.Columns()).among(columnsRead(conds...)), setOf(n.Cols).has)
		p := &plan.Project{Input: input, Cols: slices.Concat(n.Cols, hidden), Exprs: slices.Concat(n.Exprs, expr.OfColumns(hidden))}
		return p, conds, !nodeCanFail(n)
	case *plan.FlatMap:
		return withInput(n, input), conds, !nodeCanFail(n)
	}
	return h.hoistGrouped(n, input, conds)
}

func (h *hoister) hoistJoin(j *plan.Join) (plan.Node, []expr.Expr, bool) {
	lifted, kept := partition(j.On, h.outer.touches)
	if j.Kind == plan.Full || j.Kind != plan.Inner && (len(lifted) > 0 || h.outer.readBy(j.Right)) {
		return j, nil, false
	}
	left, fromLeft, leftOK := h.hoist(j.Left)
	right, fromRight, rightOK := h.hoist(j.Right)
	return join(j.Kind, left, right, kept...), slices.Concat(fromLeft, fromRight, lifted), leftOK && rightOK
}

// hoistGrouped makes what the conditions equate to outer values into more keys of n.
func (h *hoister) hoistGrouped(n, input plan.Node, conds []expr.Expr) (plan.Node, []expr.Expr, bool) {
	h.regrouped = true
	inner := setOf(input.Columns())
	var keys []*expr.Column
	for i, cond := range conds {
		if !inner.touches(cond) {
			continue
		}
		eq, ok := inner.equalityAcross(cond)
		if !ok || eq.identical {
			return n, nil, false
		}
		key := bareColumn(eq.right)
		if key == nil {
			key = &expr.Column{Name: "key", T: eq.right.Type()}
			input = extend(input, []*expr.Column{key}, []expr.Expr{eq.right})
			conds[i] = equality{left: eq.left, right: key, nullsMatch: eq.nullsMatch}.condition()
		}
		keys = append(keys, key)
	}
	switch n := withInput(n, input).(type) {
	case *plan.TopK:
		n.Keys = slices.Concat(n.Keys, keys)
		return n, conds, true
	case *plan.Window:
		n.Partition = slices.Concat(n.Partition, keys)
		return n, conds, true
	}
	reduce := n.(*plan.Reduce)
	grouped := *reduce
	grouped.Input, grouped.Keys = input, distinct(slices.Concat(reduce.Keys, keys))
	return &grouped, conds, (len(reduce.Keys) > 0 || reduce == h.total) && (!reduce.Identical || every(keys, isPlain))
}
