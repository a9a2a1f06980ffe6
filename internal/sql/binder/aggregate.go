package binder

import (
	"cmp"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// computed says what call a column stands for.
type computed struct {
	// kinds has the call's own kind, and for a set-returning function those in its arguments.
	kinds feature
	level *level
	at    ast.Pos
}

// compute makes the column that stands for a call until the operator that computes it is planned.
func (b *binder) compute(kinds feature, l *level, name string, t *repr.Type, at ast.Node) *expr.Column {
	if len(b.computed) == maxComputed {
		tooComplex("It has more than %d calls of aggregates, window functions and set-returning functions.", maxComputed)
	}
	col := &expr.Column{Name: name, T: t}
	b.computed[col] = computed{kinds: kinds, level: l, at: ast.Pos(at.Position())}
	return col
}

// findComputed is the first call of a level, and of one of the kinds, that the expressions contain.
func (b *binder) findComputed(l *level, kinds feature, exprs ...expr.Expr) (computed, bool) {
	if len(b.computed) == 0 {
		return computed{}, false
	}
	col := firstRead(func(col *expr.Column) bool { c := b.computed[col]; return c.level == l && c.kinds&kinds != 0 }, exprs...)
	return b.computed[col], col != nil
}

// refuseComputed fails if the expressions of a construct contain a call of one of the kinds.
func (b *binder) refuseComputed(kinds feature, construct string, exprs ...expr.Expr) {
	if c, ok := b.findComputed(b.level, kinds, exprs...); ok {
		check(c.at, notAllowed(c.kinds&kinds, construct))
	}
}

func notAllowed(kind feature, construct string) *sqlerr.Error {
	switch {
	case kind&aggregates != 0:
		return sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in %s", construct)
	case kind&windows != 0:
		return sqlerr.New(sqlerr.WindowingError, "window functions are not allowed in %s", construct)
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct)
}

// need fails unless the current clause allows a kind of call.
func (b *binder) need(kind feature, at ast.Node) {
	if c := b.level.clause; c.allows&kind == 0 {
		check(at, notAllowed(kind, c.name))
	}
}

// sortExpr is a key of the order within an aggregate or a window.
type sortExpr struct {
	value expr.Expr
	repr.Order
}

func (b *binder) sortExprs(items []ast.OrderItem) []sortExpr {
	checkListSize(len(items))
	var order []sortExpr
	for _, item := range items {
		value := b.settle(b.expr(item.Expr))
		needOrder(value.Type(), item)
		order = append(order, sortExpr{value, direction(item)})
	}
	return order
}

func (b *binder) sameOrder(x, y []sortExpr) bool {
	return slices.EqualFunc(x, y, func(x, y sortExpr) bool { return x.Order == y.Order && b.same(x.value, y.value) })
}

// filteredCall is a call of an aggregate or a window function, with its FILTER.
type filteredCall struct {
	*expr.Call
	filter expr.Expr
	out    *expr.Column
}

func (b *binder) filteredCall(f *ast.FuncCall, call *expr.Call) filteredCall {
	c := filteredCall{Call: call}
	if f.Filter != nil {
		outer := b.level.clause
		b.in("FILTER", subqueries)
		c.filter = b.condition(f.Filter, "FILTER")
		b.level.clause = outer
	}
	return c
}

// sameCall reports whether one call can do for both.
func (b *binder) sameCall(x, y filteredCall) bool {
	return b.same(x.Call, y.Call) && expr.VolatilityOf(x.Call) < expr.Volatile &&
		(x.filter == nil) == (y.filter == nil) && (x.filter == nil || b.same(x.filter, y.filter))
}

// guarded is an argument that is not evaluated for the rows that FILTER leaves out.
func (c *filteredCall) guarded(arg expr.Expr) expr.Expr {
	if c.filter == nil || expr.IsLeaf(arg) {
		return arg
	}
	return when(c.filter, arg, expr.Null(arg.Type()))
}

// withFilters computes each call's FILTER as a column, which its arguments can then read.
func withFilters(node plan.Node, calls []*filteredCall) plan.Node {
	x := extend(node)
	for _, c := range calls {
		if c.filter != nil {
			c.filter = x.column(c.filter)
		}
	}
	return x.node()
}

// columns computes the call's arguments, after withFilters.
func (c *filteredCall) columns(x *extension) (args []*expr.Column, filter *expr.Column) {
	for _, arg := range c.Args {
		args = append(args, x.column(c.guarded(arg)))
	}
	filter, _ = c.filter.(*expr.Column)
	return args, filter
}

// aggregate is a call of an aggregate function.
type aggregate struct {
	filteredCall
	distinct bool
	order    []sortExpr
	// byArgs says which argument each key of the order is, if it must be one.
	byArgs []int
}

func (b *binder) aggregateCall(f *ast.FuncCall, call *expr.Call, mark int) expr.Expr {
	a := &aggregate{filteredCall: b.filteredCall(f, call), distinct: f.Distinct}
	if f.WithinGroup {
		for i, item := range f.OrderBy {
			arg := len(f.Args) + i
			needOrder(call.Args[arg].Type(), item)
			a.order, a.byArgs = append(a.order, sortExpr{call.Args[arg], direction(item)}), append(a.byArgs, arg)
		}
	} else {
		a.order = b.sortExprs(f.OrderBy)
	}
	if f.Distinct {
		b.orderDistinct(a, f)
	}

	l := b.aggregateLevel(mark, f, "aggregate functions")
	if f.WithinGroup {
		// The arguments before WITHIN GROUP belong to the group, not to its rows.
		for i := mark; i < len(b.reads); i++ {
			b.reads[i].aggregated = b.reads[i].aggregated && b.reads[i].at >= start(f.OrderBy[0].Expr)
		}
	}
	parts := slices.Clone(call.Args)
	for _, key := range a.order {
		parts = append(parts, key.value)
	}
	if a.filter != nil {
		parts = append(parts, a.filter)
	}
	if inner, ok := b.findComputed(l, aggregates, parts...); ok {
		fail(inner.at, sqlerr.GroupingError, "aggregate function calls cannot be nested")
	}
	if inner, ok := b.findComputed(b.level, windows, parts...); ok {
		fail(inner.at, sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	b.refuseSetsWithin("aggregate", parts)

	for _, other := range l.aggregates {
		if b.sameCall(a.filteredCall, other.filteredCall) && a.distinct == other.distinct && b.sameOrder(a.order, other.order) {
			return other.out
		}
	}
	a.out = b.compute(aggregates, l, call.Func.Name, call.T, f)
	l.aggregates = append(l.aggregates, a)
	return a.out
}

func (b *binder) refuseSetsWithin(kind string, parts []expr.Expr) {
	if inner, ok := b.findComputed(b.level, sets, parts...); ok {
		check(inner.at, sqlerr.New(sqlerr.FeatureNotSupported, "%s function calls cannot contain set-returning function calls", kind).
			WithHint("You might be able to move the set-returning function into a LATERAL FROM item."))
	}
}

// orderDistinct sorts a DISTINCT aggregate by its arguments, those of its ORDER BY first.
func (b *binder) orderDistinct(a *aggregate, f *ast.FuncCall) {
	for k, key := range a.order {
		i := slices.IndexFunc(a.Args, func(arg expr.Expr) bool {
			cast, ok := arg.(*expr.Call)
			return b.same(arg, key.value) || ok && cast.Func.Syntax == expr.Cast && b.same(cast.Args[0], key.value)
		})
		if i < 0 {
			fail(f.OrderBy[k], sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		a.byArgs = append(a.byArgs, i)
	}
	for i, arg := range a.Args {
		needEquality(arg.Type(), leftmost{f.Args[min(i, len(f.Args)-1)]})
		if _, constant := arg.(*expr.Const); !constant && !slices.Contains(a.byArgs, i) {
			a.order, a.byArgs = append(a.order, sortExpr{value: arg}), append(a.byArgs, i)
		}
	}
}

// aggregateLevel is the query that a call aggregates: the innermost whose
// columns it has read since a point in the log.
func (b *binder) aggregateLevel(mark int, at ast.Node, what string) *level {
	var l *level
	reads := b.reads[mark:]
	for _, r := range reads {
		if r.column != nil && r.level.depth <= b.level.depth && (l == nil || r.level.depth > l.depth) {
			l = r.level
		}
	}
	l = cmp.Or(l, b.level)
	for i, r := range reads {
		if r.cte != nil && r.level.depth <= b.level.depth && r.level.depth > l.depth {
			fail(r.at, sqlerr.FeatureNotSupported, "outer-level aggregate cannot use a nested CTE")
		}
		reads[i].aggregated = r.aggregated || r.level == l
	}
	if l.clause.allows&aggregates == 0 {
		fail(at, sqlerr.GroupingError, "%s are not allowed in %s", what, l.clause.name)
	}
	return l
}

// planned is the aggregate over columns. One whose result depends on the order
// of its rows, and which states none, takes them in the order of its input.
func (a *aggregate) planned(x *extension, carried ordering) plan.Aggregate {
	call := plan.Aggregate{Func: a.Func, Distinct: a.distinct, Out: a.out}
	call.Args, call.Filter = a.columns(x)
	if a.Func.Aggregate.Fold == nil {
		return call
	}
	for i, key := range a.order {
		if a.byArgs != nil {
			call.Order = append(call.Order, plan.SortKey{Column: call.Args[a.byArgs[i]], Order: key.Order})
		} else {
			call.Order = append(call.Order, plan.SortKey{Column: x.column(a.guarded(key.value)), Order: key.Order})
		}
	}
	if call.Order == nil && !a.distinct {
		call.Order = carried.keys
	}
	return call
}
