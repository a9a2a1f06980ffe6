package plan

import (
	"fmt"

	"github.com/mzlite/mzlite/internal/expr"
)

// Mapper copies one node with its parts replaced. A nil function keeps its part.
type Mapper struct {
	// Input is applied first, to each input in order.
	Input func(Node) Node
	// Expr is applied to each whole expression.
	Expr func(expr.Expr) expr.Expr
	// Column is applied to each column that the node defines, or names outside an expression.
	Column func(*expr.Column) *expr.Column
}

// Map returns the copy, which shares with n whatever the mapper keeps. A Get's
// Ranges read no column, and are kept.
func (m Mapper) Map(n Node) Node {
	switch n := n.(type) {
	case *Get:
		return edited(n, func(c *Get) { c.Cols = m.columns(n.Cols) })
	case *Ref:
		return &Ref{Binding: n.Binding, Cols: m.columns(n.Cols)}
	case *Values:
		return &Values{Cols: m.columns(n.Cols), Rows: mapped(n.Rows, m.Expr != nil, m.exprs)}
	case *Filter:
		return &Filter{Input: m.input(n.Input), Conditions: m.exprs(n.Conditions)}
	case *Temporal:
		return &Temporal{Input: m.input(n.Input), Key: m.column(n.Key), Op: n.Op, Threshold: m.expr(n.Threshold)}
	case *Project:
		return &Project{Input: m.input(n.Input), Cols: m.columns(n.Cols), Exprs: m.exprs(n.Exprs)}
	case *FlatMap:
		return &FlatMap{Input: m.input(n.Input), Calls: mapped(n.Calls, true, m.tableCall), Ordinality: m.column(n.Ordinality)}
	case *Join:
		return edited(n, func(c *Join) {
			c.Left, c.Right = m.input(n.Left), m.input(n.Right)
			c.Keys, c.On = mapped(n.Keys, m.Column != nil, m.joinKey), m.exprs(n.On)
		})
	case *Reduce:
		return edited(n, func(c *Reduce) {
			c.Input = m.input(n.Input)
			c.Keys, c.Aggregates = m.columns(n.Keys), mapped(n.Aggregates, m.Column != nil, m.aggregate)
		})
	case *TopK:
		return edited(n, func(c *TopK) {
			c.Input = m.input(n.Input)
			c.Keys, c.Order, c.Limit, c.Offset = m.columns(n.Keys), m.order(n.Order), m.expr(n.Limit), m.expr(n.Offset)
		})
	case *Window:
		return edited(n, func(c *Window) {
			c.Input = m.input(n.Input)
			c.Partition, c.Order, c.Calls = m.columns(n.Partition), m.order(n.Order), mapped(n.Calls, true, m.windowCall)
		})
	case *Union:
		return &Union{Branches: mapped(n.Branches, true, m.input), Cols: m.columns(n.Cols)}
	case *SetOp:
		return edited(n, func(c *SetOp) { c.Left, c.Right, c.Cols = m.input(n.Left), m.input(n.Right), m.columns(n.Cols) })
	case *Let:
		return &Let{Binding: n.Binding, Value: m.input(n.Value), Body: m.input(n.Body)}
	case *Recursive:
		return edited(n, func(c *Recursive) { c.Base, c.Step, c.Cols = m.input(n.Base), m.input(n.Step), m.columns(n.Cols) })
	}
	panic(fmt.Sprintf("unknown plan node %T", n))
}

func edited[T any](original *T, edit func(*T)) *T {
	c := *original
	edit(&c)
	return &c
}

func mapped[T any](items []T, changes bool, f func(T) T) []T {
	if !changes || len(items) == 0 {
		return items
	}
	out := make([]T, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func (m Mapper) input(n Node) Node {
	if m.Input == nil {
		return n
	}
	return m.Input(n)
}

func (m Mapper) expr(e expr.Expr) expr.Expr {
	if m.Expr == nil || e == nil {
		return e
	}
	return m.Expr(e)
}

func (m Mapper) column(c *expr.Column) *expr.Column {
	if m.Column == nil || c == nil {
		return c
	}
	return m.Column(c)
}

func (m Mapper) exprs(es []expr.Expr) []expr.Expr { return mapped(es, m.Expr != nil, m.Expr) }

func (m Mapper) columns(cols []*expr.Column) []*expr.Column {
	return mapped(cols, m.Column != nil, m.Column)
}

func (m Mapper) order(keys []SortKey) []SortKey {
	return mapped(keys, m.Column != nil, func(k SortKey) SortKey { return SortKey{m.Column(k.Column), k.Order} })
}

func (m Mapper) joinKey(k JoinKey) JoinKey {
	k.Left, k.Right = m.column(k.Left), m.column(k.Right)
	return k
}

func (m Mapper) tableCall(c TableCall) TableCall {
	return TableCall{Func: c.Func, Args: m.exprs(c.Args), Cols: m.columns(c.Cols)}
}

func (m Mapper) aggregate(a Aggregate) Aggregate {
	a.Args, a.Order, a.Filter, a.Out = m.columns(a.Args), m.order(a.Order), m.column(a.Filter), m.column(a.Out)
	return a
}

func (m Mapper) windowCall(c WindowCall) WindowCall {
	c.Args, c.Filter, c.Out = m.columns(c.Args), m.column(c.Filter), m.column(c.Out)
	for _, b := range []*Bound{&c.Frame.Start, &c.Frame.End} {
		b.Offset, b.Edge, b.Key = m.expr(b.Offset), m.expr(b.Edge), m.expr(b.Key)
	}
	return c
}
