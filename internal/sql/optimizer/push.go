package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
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
	return func(cond expr.Expr) bool { return !plan.HasSubquery(cond) && cols.covers(cond) && !isVolatile(cond) }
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
		renames := every(columnsRead(cond), func(col *expr.Column) bool { return expr.IsLeaf(definitions[col]) })
		if inlined := definitions.apply(cond); (renames || isSmall(inlined)) && mobile(inlined) {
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

// rankToTopK turns a bound on row_number or rank into a TopK below the window,
// which prune drops if nothing reads its numbers any more. It returns the new
// window and the conditions that it still needs, or nil.
func rankToTopK(w *plan.Window, conds []expr.Expr) (plan.Node, []expr.Expr) {
	if isCut(w) || !every(w.Calls, countsEarlierRows) {
		return nil, nil
	}
	for i, cond := range conds {
		col, c, ok := asBound(cond)
		at := slices.IndexFunc(w.Calls, func(call plan.WindowCall) bool { return call.Out == col })
		if !ok || at < 0 || w.Calls[at].Func.Window == expr.DenseRank {
			continue
		}
		limit, exact := rankLimit(c)
		withTies := w.Calls[at].Func.Window == expr.Rank
		if limit == nil || withTies && len(w.Order) == 0 {
			continue
		}
		if exact {
			conds = slices.Delete(slices.Clone(conds), i, i+1)
		}
		top := &plan.TopK{Input: w.Input, Keys: w.Partition, Order: w.Order, Limit: limit, WithTies: withTies, Identical: w.Identical}
		return withInput(w, top), conds
	}
	return nil, nil
}

// countsEarlierRows reports whether a call's value ignores the rows that sort later.
func countsEarlierRows(call plan.WindowCall) bool {
	return call.Func.Window == expr.RowNumber || call.Func.Window == expr.Rank || call.Func.Window == expr.DenseRank
}

// rankLimit is the greatest rank that a comparison lets through, or nil, and
// whether it lets through all the lesser ones.
func rankLimit(c comparison) (limit expr.Expr, exact bool) {
	k, ok := c.right.(*expr.Const)
	if !ok {
		if c.op != "<=" && c.op != "<" && c.op != "=" || canFail(c.right) {
			return nil, false
		}
		positive := builtin.Compare(">", c.right, bigint(0))
		return &expr.Case{Args: []expr.Expr{positive, c.right, bigint(0)}, T: repr.Int8}, c.op == "<="
	}
	switch c.op {
	case "<=":
		return bigint(max(k.Value.Word, 0)), true
	case "<":
		return bigint(max(k.Value.Word, 1) - 1), true
	case "=":
		return bigint(max(k.Value.Word, 0)), k.Value.Word == 1
	}
	return nil, false
}

// isCut reports whether the window reads a TopK of its own groups and order already.
func isCut(w *plan.Window) bool {
	input, _ := unfiltered(w.Input)
	top, ok := input.(*plan.TopK)
	return ok && slices.Equal(top.Keys, w.Partition) && slices.Equal(top.Order, w.Order)
}
