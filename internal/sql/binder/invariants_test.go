package binder_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/sql/binder"
)

// checker holds a plan against what the package promises.
type checker struct {
	t        *testing.T
	sql      string
	defined  map[*expr.Column]bool
	bindings map[*plan.Binding][]*expr.Column
}

func checkPlan(t *testing.T, sql string, q *plan.Query) {
	c := &checker{t: t, sql: sql, defined: map[*expr.Column]bool{}, bindings: map[*plan.Binding][]*expr.Column{}}
	c.node(q.Root, nil)
	c.sorts(q.Order, q.Root.Columns())
	for i, field := range q.Fields {
		c.assert(field.Type.Same(q.Root.Columns()[i].T), "field %s has another type than its column", field.Name)
	}
}

func checkMutation(t *testing.T, sql string, m *binder.Mutation) {
	c := &checker{t: t, sql: sql}
	for _, indexes := range [][]int{m.Old, m.New} {
		if indexes == nil {
			continue
		}
		for position, column := range m.Table.Columns {
			got := m.Rows.Root.Columns()[indexes[position]].T
			c.assert(got.Format() == column.Type.Format(), "column %s gets a %s", column.Name, got.Format())
		}
	}
}

func (c *checker) assert(holds bool, format string, args ...any) {
	if !holds {
		c.t.Errorf("%s\n%s", c.sql, fmt.Sprintf(format, args...))
	}
}

func (c *checker) define(cols ...*expr.Column) {
	for _, col := range cols {
		c.assert(!c.defined[col], "column %q is defined twice", col.Name)
		c.assert(col.T.Kind != repr.KindUnknown, "column %q has no type", col.Name)
		c.defined[col] = true
	}
}

func (c *checker) reads(scope []*expr.Column, cols ...*expr.Column) {
	for _, col := range cols {
		if col != nil {
			c.assert(slices.Contains(scope, col), "column %q is out of scope", col.Name)
		}
	}
}

func (c *checker) sorts(keys []plan.SortKey, scope []*expr.Column) {
	for _, key := range keys {
		c.reads(scope, key.Column)
	}
}

func (c *checker) matches(cols, others []*expr.Column) {
	c.assert(slices.EqualFunc(expr.Types(cols), expr.Types(others), (*repr.Type).Same), "%v do not match %v", expr.Types(cols), expr.Types(others))
}

// exprs checks expressions that may read scope, and outside a subquery, the names of Withs.
func (c *checker) exprs(scope, names []*expr.Column, exprs ...expr.Expr) {
	for _, e := range exprs {
		switch e := e.(type) {
		case nil:
			continue
		case *expr.Column:
			c.reads(slices.Concat(scope, names), e)
		case *expr.With:
			c.exprs(scope, names, e.Value)
			c.exprs(scope, append(slices.Clip(names), e.Name), e.Body)
			continue
		case *plan.Subquery:
			c.node(e.Root, scope)
			c.exprs(slices.Concat(e.Names, e.Root.Columns()), nil, e.Test)
		}
		c.assert(e.Type().Kind != repr.KindUnknown, "a %T has no type", e)
		c.exprs(scope, names, e.Operands()...)
	}
}

func (c *checker) node(node plan.Node, outer []*expr.Column) {
	var inputs []*expr.Column
	for i, input := range node.Inputs() {
		scope := outer
		switch n := node.(type) {
		case *plan.Join:
			if n.Lateral {
				scope = slices.Concat(outer, inputs)
			}
		case *plan.Let:
			if i == 1 {
				c.bindings[n.Binding] = inputs
				defer delete(c.bindings, n.Binding)
			}
		case *plan.Recursive:
			c.bindings[n.Binding] = n.Cols
			defer delete(c.bindings, n.Binding)
		}
		c.node(input, scope)
		inputs = slices.Concat(inputs, input.Columns())
	}
	seen := map[*expr.Column]bool{}
	for _, col := range node.Columns() {
		c.assert(!seen[col], "a %T yields %q twice", node, col.Name)
		if seen[col] = true; !slices.Contains(inputs, col) {
			c.define(col)
		}
	}
	c.operator(node, inputs, slices.Concat(outer, inputs))
}

func (c *checker) operator(node plan.Node, inputs, scope []*expr.Column) {
	switch n := node.(type) {
	case *plan.Values:
		for _, row := range n.Rows {
			c.exprs(nil, nil, row...)
		}
	case *plan.Filter:
		c.exprs(scope, nil, n.Conditions...)
	case *plan.Project:
		c.exprs(scope, nil, n.Exprs...)
		for i, col := range n.Cols {
			c.assert(col.T.Same(n.Exprs[i].Type()), "column %q has another type than its value", col.Name)
		}
	case *plan.FlatMap:
		for _, call := range n.Calls {
			c.exprs(scope, nil, call.Args...)
		}
	case *plan.Join:
		c.exprs(scope, nil, n.On...)
	case *plan.Reduce:
		c.reads(inputs, n.Keys...)
		for _, call := range n.Aggregates {
			c.reads(inputs, append(slices.Clip(call.Args), call.Filter)...)
			c.sorts(call.Order, inputs)
		}
	case *plan.Window:
		c.reads(inputs, n.Partition...)
		c.sorts(n.Order, inputs)
		for _, call := range n.Calls {
			c.reads(inputs, append(slices.Clip(call.Args), call.Filter)...)
		}
	case *plan.TopK:
		c.reads(inputs, n.Keys...)
		c.sorts(n.Order, inputs)
		c.exprs(scope[:len(scope)-len(inputs)], nil, n.Limit, n.Offset)
	case *plan.Ref:
		stored, ok := c.bindings[n.Binding]
		c.assert(ok, "%s is out of scope", n.Binding.Name)
		c.matches(n.Cols, stored)
	case *plan.Union, *plan.SetOp, *plan.Recursive:
		for _, input := range n.Inputs() {
			c.matches(n.Columns(), input.Columns())
		}
	}
}
