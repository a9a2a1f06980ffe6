package binder

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// window is a bound window definition.
type window struct {
	partition []expr.Expr
	order     []sortExpr
	// frame is nil for the default. It is bound for each use, over the ordering column.
	frame *ast.Frame
}

// windowCall is a call with OVER.
type windowCall struct {
	filteredCall
	window
	// offsets are those of the frame's start and end, or nil.
	offsets [2]expr.Expr
}

func (w *windowCall) eachExpr(visit func(*expr.Expr)) {
	for i := range w.Args {
		visit(&w.Args[i])
	}
	if w.filter != nil {
		visit(&w.filter)
	}
	for i := range w.partition {
		visit(&w.partition[i])
	}
	for i := range w.order {
		visit(&w.order[i].value)
	}
}

func (b *binder) namedWindows(definitions []*ast.Window) {
	l, mark := b.level, len(b.reads)
	for _, definition := range definitions {
		if l.named[definition.Name] != nil {
			fail(definition, sqlerr.WindowingError, `window "%s" is already defined`, definition.Name)
		}
		if l.named == nil {
			l.named = map[string]*window{}
		}
		l.named[definition.Name] = b.window(definition)
	}
	l.windowReads = b.reads[mark:]
}

func (b *binder) windowNamed(name string, at ast.Node) *window {
	w := b.level.named[name]
	if w == nil {
		fail(at, sqlerr.UndefinedObject, `window "%s" does not exist`, name)
	}
	return w
}

func (b *binder) window(syntax *ast.Window) *window {
	outer := b.level.clause
	b.in("window definitions", aggregates|sets|subqueries)
	w := &window{order: b.sortExprs(syntax.OrderBy), frame: syntax.Frame}
	checkListSize(len(syntax.PartitionBy))
	for _, e := range syntax.PartitionBy {
		value := b.settle(b.expr(e))
		needEquality(value.Type(), leftmost{e})
		w.partition = append(w.partition, value)
	}
	b.level.clause = outer
	if syntax.Base == "" {
		return w
	}
	base := b.windowNamed(syntax.Base, syntax)
	switch {
	case w.partition != nil:
		fail(syntax, sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, syntax.Base)
	case w.order != nil && base.order != nil:
		fail(syntax, sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, syntax.Base)
	case base.frame != nil:
		fail(syntax, sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, syntax.Base)
	}
	w.partition, w.order = base.partition, slices.Concat(base.order, w.order)
	return w
}

func (b *binder) windowFunction(f *ast.FuncCall, call *expr.Call) expr.Expr {
	switch {
	case f.WithinGroup:
		fail(f, sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", f.Name)
	case f.Distinct:
		fail(f, sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case f.OrderBy != nil:
		fail(f, sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case f.Filter != nil && call.Func.Aggregate == nil:
		fail(f, sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	l := b.level
	if inner, ok := b.findComputed(l, windows, call); ok {
		fail(inner.at, sqlerr.WindowingError, "window function calls cannot be nested")
	}
	b.refuseSetsWithin("window", call.Args)
	b.need(windows, f)
	w := &windowCall{filteredCall: b.filteredCall(f, call)}
	if f.Over.Name != "" {
		w.window = *b.windowNamed(f.Over.Name, f.Over)
	} else {
		w.window = *b.window(f.Over)
	}
	b.grow(len(w.partition) + len(w.order))
	w.partition, w.order = slices.Clone(w.partition), slices.Clone(w.order)
	if w.frame != nil {
		outer := l.clause
		w.offsets = [2]expr.Expr{b.frameOffset(w, w.frame.Start, f.Over), b.frameOffset(w, w.frame.End, f.Over)}
		l.clause = outer
	}
	for _, other := range l.windows {
		if b.sameCall(w.filteredCall, other.filteredCall) && slices.EqualFunc(w.partition, other.partition, b.same) &&
			b.sameOrder(w.order, other.order) && sameFrame(w, other) {
			return other.out
		}
	}
	w.out = b.compute(windows, l, call.Func.Name, call.T, f)
	l.windows = append(l.windows, w)
	return w.out
}

// shape is a frame without its offsets.
func (w *window) shape() plan.Frame {
	if w.frame == nil {
		return plan.Frame{Start: plan.Bound{Kind: plan.UnboundedPreceding}, End: plan.Bound{Kind: plan.CurrentRow}}
	}
	// The syntax tree and the plan number their constants alike.
	return plan.Frame{
		Unit: plan.FrameUnit(w.frame.Mode), Exclude: plan.Exclusion(w.frame.Exclude),
		Start: plan.Bound{Kind: plan.BoundKind(w.frame.Start.Kind)}, End: plan.Bound{Kind: plan.BoundKind(w.frame.End.Kind)},
	}
}

func sameFrame(x, y *windowCall) bool {
	return x.shape() == y.shape() && slices.EqualFunc(x.offsets[:], y.offsets[:], func(x, y expr.Expr) bool { return x == nil || expr.Equal(x, y) })
}

func (b *binder) frameOffset(w *windowCall, bound ast.FrameBound, at ast.Node) (offset expr.Expr) {
	unit := [...]string{ast.FrameRange: "RANGE", ast.FrameRows: "ROWS", ast.FrameGroups: "GROUPS"}[w.frame.Mode]
	switch {
	case w.frame.Mode == ast.FrameGroups && w.order == nil:
		fail(at, sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	case bound.Offset == nil:
		return nil
	case w.frame.Mode != ast.FrameRange:
		offset = b.rowCount(bound.Offset, unit, "window "+unit)
	case len(w.order) != 1:
		fail(at, sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	default:
		offset = b.rangeOffset(w.order[0].value.Type(), b.rowless(bound.Offset, unit, "window "+unit), leftmost{bound.Offset})
	}
	if plan.HasSubquery(offset) || firstRead(func(*expr.Column) bool { return true }, offset) != nil {
		check(bound, sqlerr.Unsupported("a subquery or an outer column in the offset of a window frame"))
	}
	return offset
}

// rangeOffset converts an offset to the type in which distances between keys are measured.
func (b *binder) rangeOffset(key *repr.Type, offset expr.Expr, at ast.Node) expr.Expr {
	var distance *repr.Type
	switch key.Kind {
	case repr.KindInt2, repr.KindInt4, repr.KindInt8:
		distance = repr.Int8
	case repr.KindFloat4, repr.KindFloat8:
		distance = repr.Float8
	case repr.KindNumeric:
		distance = repr.Numeric
	case repr.KindDate, repr.KindTime, repr.KindTimestamp, repr.KindTimestampTz, repr.KindInterval:
		distance = repr.Interval
	default:
		fail(at, sqlerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", key)
	}
	if !builtin.CanCoerce(offset.Type(), distance, expr.Implicit) {
		check(at, sqlerr.New(sqlerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", key, offset.Type()).
			WithHint("Cast the offset value to an appropriate type."))
	}
	return b.coerce(offset, distance, expr.Implicit, at)
}

// plannedFrame is the frame of a call whose window is sorted by order.
func (b *binder) plannedFrame(w *windowCall, order []plan.SortKey) plan.Frame {
	frame := w.shape()
	for i, bound := range []*plan.Bound{&frame.Start, &frame.End} {
		if bound.Offset = w.offsets[i]; bound.Offset == nil {
			continue
		}
		b.finished(bound.Offset)
		if frame.Unit != plan.RangeFrame {
			continue
		}
		var key expr.Expr = order[0].Column
		if key.Type().Kind == repr.KindTime {
			// A time wraps around at midnight, and a frame does not.
			key = b.coerce(key, repr.Interval, expr.Explicit, nowhere)
		}
		sign := "+"
		if (bound.Kind == plan.Preceding) != order[0].Descending {
			sign = "-"
		}
		bound.Edge = b.finished(b.operator(nowhere, sign, key, bound.Offset))
		bound.Key = b.coerce(key, bound.Edge.Type(), expr.Explicit, nowhere)
	}
	return frame
}

// windowed adds the level's window functions, with a node for each partitioning and order.
func (b *binder) windowed(node plan.Node, carried ordering) plan.Node {
	l := b.level
	if l.windows == nil {
		return node
	}
	var operands []expr.Expr
	filtering := make([]*filteredCall, len(l.windows))
	for i, w := range l.windows {
		w.eachExpr(func(e *expr.Expr) { operands = append(operands, *e) })
		filtering[i] = &w.filteredCall
	}
	node, _ = l.expandSets(node, operands)
	x := extend(withFilters(node, filtering))
	var stack []*plan.Window
	for _, w := range l.windows {
		next := &plan.Window{Partition: x.columns(w.partition)}
		for _, key := range w.order {
			next.Order = append(next.Order, plan.SortKey{Column: x.column(key.value), Order: key.Order})
		}
		// These count rows and ignore peers, so they can follow the order of the input.
		if w.order == nil && slices.Contains([]expr.WindowFunc{expr.RowNumber, expr.Ntile, expr.Lag, expr.Lead}, w.Func.Window) {
			next.Order = carried.keys
		}
		i := slices.IndexFunc(stack, func(n *plan.Window) bool {
			return slices.Equal(n.Partition, next.Partition) && slices.Equal(n.Order, next.Order)
		})
		if i < 0 {
			i, stack = len(stack), append(stack, next)
		}
		call := plan.WindowCall{Func: w.Func, Frame: b.plannedFrame(w, next.Order), Out: w.out}
		call.Args, call.Filter = w.columns(x)
		stack[i].Calls = append(stack[i].Calls, call)
	}
	node = x.node()
	for _, n := range stack {
		n.Input, node = node, n
	}
	return node
}
