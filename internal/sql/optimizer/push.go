package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// push folds the constants of n, and filters it by conds as near to the leaves as is sound.
//
// A condition that is volatile, holds a subquery or reads an outer column stays
// where it is, so conds never holds one.
func (o *optimizer) push(n plan.Node, conds []expr.Expr) plan.Node {
	o.step()
	if conds = o.conditions(conds); slices.ContainsFunc(conds, neverHolds) {
		return empty(n)
	}
	switch n := n.(type) {
	case *plan.Filter:
		mobile, stuck := partition(o.conditions(n.Conditions), mobileOver(n.Input))
		return filter(o.push(n.Input, append(mobile, conds...)), stuck...)
	case *plan.Get:
		return o.filterGet(n, conds)
	case *plan.Values:
		if isLiteral(n) {
			return filter(n, conds...)
		}
	case *plan.Project:
		return o.pushProject(n, conds)
	case *plan.Join:
		return o.pushJoin(n, conds)
	case *plan.FlatMap:
		if nodeIsVolatile(n) {
			return o.pushPast(n, nil, conds)
		}
		below, above := partition(conds, setOf(n.Input.Columns()).covers)
		return o.pushPast(n, below, above)
	case *plan.Reduce:
		return o.pushGrouped(n, n.Keys, conds)
	case *plan.TopK:
		return o.pushGrouped(n, n.Keys, conds)
	case *plan.Window:
		if top, rest := rankToTopK(n, conds); top != nil {
			return o.push(top, rest)
		}
		return o.pushGrouped(n, n.Partition, conds)
	case *plan.Union:
		return o.pushBranches(n, conds)
	case *plan.SetOp:
		below, above := partition(conds, func(c expr.Expr) bool { return !canFail(c) && !seesSpelling(c) })
		return filter(o.pushBranches(n, below), above...)
	case *plan.Let:
		value := arrange(o.push(n.Value, nil), n.Value.Columns())
		return &plan.Let{Binding: n.Binding, Value: value, Body: o.push(n.Body, conds)}
	case *plan.Recursive:
		return filter(o.pushBranches(n, nil), conds...)
	}
	return o.pushPast(n, nil, conds)
}

// mobileOver tells the conditions on n that push may move.
func mobileOver(n plan.Node) func(expr.Expr) bool {
	cols := setOf(n.Columns())
	return func(cond expr.Expr) bool { return !hasSubquery(cond) && cols.covers(cond) && !isVolatile(cond) }
}

// pushPast sends some conditions to the input of n, and keeps others above it.
func (o *optimizer) pushPast(n plan.Node, below, above []expr.Expr) plan.Node {
	pushed := plan.Mapper{Input: func(input plan.Node) plan.Node { return o.push(input, below) }, Expr: o.fold}.Map(n)
	return filter(pushed, above...)
}

// filterGet puts conditions on a Get, less those that NOT NULL decides.
func (o *optimizer) filterGet(get *plan.Get, conds []expr.Expr) plan.Node {
	decided := false
	conds = mapEach(conds, func(cond expr.Expr) expr.Expr {
		return expr.Rewrite(cond, func(e expr.Expr) expr.Expr {
			if args := callOf(e, builtin.NameIsNull); args != nil && neverNull(get, args[0]) {
				decided = true
				return expr.Bool(false)
			}
			return e
		})
	})
	if decided {
		return o.push(get, conds)
	}
	return filter(get, conds...)
}

func (o *optimizer) pushProject(p *plan.Project, conds []expr.Expr) plan.Node {
	if len(conds) == 0 || nodeIsVolatile(p) {
		return o.pushPast(p, nil, conds)
	}
	var below, above []expr.Expr
	definitions, mobile := substituting(p.Cols, p.Exprs), mobileOver(p.Input)
	for _, cond := range conds {
		renames := every(columnsRead(cond), func(col *expr.Column) bool { return isLeaf(definitions[col]) })
		if inlined := definitions.apply(cond); (renames || isSmall(inlined, maxExprSize)) && mobile(inlined) {
			below = append(below, inlined)
		} else {
			above = append(above, cond)
		}
	}
	return o.pushPast(p, below, above)
}

// pushGrouped moves the conditions that keep or drop whole groups of n.
func (o *optimizer) pushGrouped(n plan.Node, keys []*expr.Column, conds []expr.Expr) plan.Node {
	if len(keys) == 0 {
		return o.pushPast(n, nil, conds)
	}
	// An offset drops whole groups, which the condition would never have seen.
	top, _ := n.(*plan.TopK)
	dropsGroups := top != nil && (top.Offset != nil || !isConst(top.Limit))
	grouping, mobile := setOf(keys), mobileOver(n.Inputs()[0])
	below, above := partition(conds, func(c expr.Expr) bool {
		return grouping.covers(c) && mobile(c) && !seesSpelling(c) && (!dropsGroups || !canFail(c))
	})
	return o.pushPast(n, below, above)
}

// pushBranches sends the conditions to each input of a node that matches them by position.
func (o *optimizer) pushBranches(n plan.Node, conds []expr.Expr) plan.Node {
	return overInputs(n, func(branch plan.Node) plan.Node {
		if len(conds) == 0 {
			return o.push(branch, nil)
		}
		return o.push(filter(branch, mapEach(conds, renamingOf(n.Columns(), branch.Columns()).expr)...), nil)
	})
}
