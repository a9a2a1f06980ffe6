package plantest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// Check reports how a plan breaks what the optimizer promises of its form.
func Check(q *plan.Query) error {
	c := checker{nodes: map[plan.Node]bool{}, defined: map[*expr.Column]bool{}}
	return attempt(func() {
		c.node(q.Root, map[*plan.Binding][]*expr.Column{})
		cols := q.Root.Columns()
		require(len(cols) >= len(q.Fields), q.Root, "has too few columns")
		for _, key := range q.Order {
			require(slices.Contains(cols, key.Column), q.Root, "lacks a column of the order")
		}
	})
}

type checker struct {
	nodes   map[plan.Node]bool
	defined map[*expr.Column]bool
}

func require(ok bool, n plan.Node, problem string) {
	if !ok {
		must(fmt.Errorf("a %T %s", n, problem))
	}
}

func (c checker) node(n plan.Node, bindings map[*plan.Binding][]*expr.Column) {
	require(!c.nodes[n], n, "occurs twice")
	c.nodes[n] = true
	for _, col := range plan.Defined(n) {
		require(!c.defined[col], n, "defines "+col.Name+" again")
		c.defined[col] = true
	}
	var visible []*expr.Column
	for i, input := range n.Inputs() {
		c.node(input, bindingsOf(n, i, bindings))
		visible = append(visible, input.Columns()...)
	}
	for _, e := range plan.Exprs(n) {
		checkReads(n, e, visible)
	}
	switch n := n.(type) {
	case *plan.Get:
		checkSeek(n)
	case *plan.Join:
		checkJoin(n)
	case *plan.Ref:
		cols, ok := bindings[n.Binding]
		require(ok && sameShape(cols, n.Cols), n, "does not match a binding in scope")
	case *plan.Union, *plan.SetOp, *plan.Recursive:
		for _, input := range n.Inputs() {
			require(sameShape(input.Columns(), n.Columns()), n, "does not match its input")
		}
	}
}

// bindingsOf is what an input of n can refer to.
func bindingsOf(n plan.Node, input int, outer map[*plan.Binding][]*expr.Column) map[*plan.Binding][]*expr.Column {
	if input != 1 {
		return outer
	}
	bindings := maps.Clone(outer)
	switch n := n.(type) {
	case *plan.Let:
		bindings[n.Binding] = n.Value.Columns()
	case *plan.Recursive:
		bindings[n.Binding] = n.Cols
	}
	return bindings
}

func sameShape(a, b []*expr.Column) bool {
	return slices.EqualFunc(a, b, func(x, y *expr.Column) bool { return x.T.Same(y.T) })
}

func checkReads(n plan.Node, e expr.Expr, visible []*expr.Column) {
	switch e := e.(type) {
	case *expr.Column:
		require(slices.Contains(visible, e), n, "reads "+e.Name+", which no input has")
	case *expr.With:
		visible = append(slices.Clip(visible), e.Name)
	case *plan.Subquery:
		require(false, n, "holds a subquery")
	}
	for _, operand := range e.Operands() {
		checkReads(n, operand, visible)
	}
}

func checkSeek(g *plan.Get) {
	require((g.Index != nil) == (g.Seek > 0), g, "has an index without a seek, or the reverse")
	for i, r := range g.Ranges[:g.Seek] {
		require(r.Position == g.Index.Positions[i] && (r.Values != nil || i == g.Seek-1), g, "has ranges that its index cannot serve")
	}
}

func checkJoin(j *plan.Join) {
	require(!j.Lateral, j, "is lateral")
	for _, k := range j.Keys {
		require(slices.Contains(j.Left.Columns(), k.Left) && slices.Contains(j.Right.Columns(), k.Right), j, "has a key on the wrong side")
	}
	if j.Index == nil {
		return
	}
	get, ok := j.Right.(*plan.Get)
	require(ok && len(get.Ranges) == 0 && j.Kind != plan.Full && len(j.Keys) > 0, j, "cannot use an index")
	for i, k := range j.Keys {
		require(get.Positions[slices.Index(get.Cols, k.Right)] == j.Index.Positions[i], j, "has keys that are not its index's")
	}
}
