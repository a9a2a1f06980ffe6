package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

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
