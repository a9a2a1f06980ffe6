package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// isTotal reports whether a call aggregates its whole partition, in any order.
func isTotal(w *plan.Window, call plan.WindowCall) bool {
	frame := call.Frame
	allPeers := len(w.Order) == 0 && frame.Unit != plan.RowsFrame
	return call.Func.Aggregate != nil && call.Func.Aggregate.Fold == nil && frame.Exclude == plan.ExcludeNothing &&
		(frame.Start.Kind == plan.UnboundedPreceding || allPeers && frame.Start.Kind == plan.CurrentRow) &&
		(frame.End.Kind == plan.UnboundedFollowing || allPeers && frame.End.Kind == plan.CurrentRow)
}

// joinTotals computes a window's totals by grouping, and joins them to its rows. A view
// then visits a partition only if a total changes.
func (o *optimizer) joinTotals(w *plan.Window) plan.Node {
	totals, others := partition(w.Calls, func(call plan.WindowCall) bool { return isTotal(w, call) })
	return o.once(o.choose(w.Input), func(original *plan.Ref) plan.Node {
		copied := o.again(original)
		names := renamingOf(original.Cols, copied.Cols)
		keys := names.columns(w.Partition)
		reduce := &plan.Reduce{Input: copied, Keys: keys[w.Identical:], Aggregates: mapEach(totals, func(call plan.WindowCall) plan.Aggregate {
			return plan.Aggregate{Func: call.Func, Args: names.columns(call.Args), Filter: names.column(call.Filter), Out: call.Out}
		})}
		on := allIdentical(w.Partition[:w.Identical], keys)
		for i := w.Identical; i < len(keys); i++ {
			on = append(on, builtin.NotDistinct(w.Partition[i], keys[i]))
		}
		var rows plan.Node = original
		if len(others) > 0 {
			rows = &plan.Window{Input: original, Partition: w.Partition, Order: w.Order, Calls: slices.Clip(others), Identical: w.Identical}
		}
		return arrange(o.keyed(plan.Inner, rows, groupByLabels(reduce, keys[:w.Identical]), on), w.Columns())
	})
}

// leadingPeers gives a window whose dense_rank is bounded only the rows of each
// partition's first few values, so that a view ranks no others. It may return nil.
func (o *optimizer) leadingPeers(w *plan.Window, conds []expr.Expr) plan.Node {
	if w.Identical > 0 || len(w.Order) == 0 || !every(w.Calls, countsEarlierRows) {
		return nil
	}
	for _, cond := range conds {
		col, c, ok := asBound(cond)
		if !ok || !slices.ContainsFunc(w.Calls, func(call plan.WindowCall) bool { return call.Out == col && call.Func.Window == expr.DenseRank }) {
			continue
		}
		limit, _ := rankLimit(c)
		if limit == nil {
			continue
		}
		return o.once(o.choose(w.Input), func(original *plan.Ref) plan.Node {
			keys := distinct(slices.Concat(w.Partition, mapEach(w.Order, func(key plan.SortKey) *expr.Column { return key.Column })))
			copied := o.again(original)
			names := renamingOf(original.Cols, copied.Cols)
			values := &plan.Reduce{Input: copied, Keys: names.columns(keys)}
			first := names.node(&plan.TopK{Input: values, Keys: w.Partition, Order: w.Order, Limit: limit})
			on := mapEach(keys, func(key *expr.Column) expr.Expr { return builtin.NotDistinct(key, names[key]) })
			return filter(withInput(w, o.keyed(plan.Semi, original, first, on)), conds...)
		})
	}
	return nil
}
