package optimizer

import (
	"slices"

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
