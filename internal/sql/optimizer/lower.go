package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// lowering replaces the subqueries of expressions over one input by columns,
// which it joins to that input.
type lowering struct {
	o     *optimizer
	input plan.Node
}

// place is where an expression stands in a larger one.
type place struct {
	// guard is true for the rows that evaluate the expression. Nil is all rows.
	guard expr.Expr
	// tested is set where NULL is as good as false.
	tested bool
}

// within is the guard of the rows that reach p and for which cond holds.
func (p place) within(cond expr.Expr) expr.Expr {
	if p.guard == nil {
		return cond
	}
	return when(p.guard, cond)
}

func (l *lowering) lower(e expr.Expr, at place) expr.Expr {
	if !hasSubquery(e) {
		return e
	}
	switch e := e.(type) {
	case *plan.Subquery:
		return l.subquery(l.prepare(e, at), at)
	case *expr.Case:
		return l.lowerCase(e, at)
	case *expr.Coalesce:
		return l.lowerUntilDecided(e, place{guard: at.guard}, builtin.IsNull)
	case *expr.Logic:
		return l.lowerUntilDecided(e, at, func(operand expr.Expr) expr.Expr {
			if !e.Or {
				operand = builtin.Not(operand)
			}
			return builtin.Not(builtin.IsTrue(operand))
		})
	case *expr.With:
		value := l.bind(l.lower(e.Value, place{guard: at.guard}), at.guard)
		return l.lower(renaming{e.Name: value}.expr(e.Body), at)
	}
	return e.WithOperands(mapEach(e.Operands(), func(operand expr.Expr) expr.Expr {
		return l.lower(operand, place{guard: at.guard})
	}))
}

// bind computes e once, as a column of the input, for the rows that pass the guard.
func (l *lowering) bind(e, guard expr.Expr) *expr.Column {
	if guard != nil && !isHarmless(e) {
		e = when(guard, e)
	}
	input, cols := withColumns(l.input, "value", e)
	l.input = input
	if l.o.speculative.touches(e) {
		l.o.speculate(cols)
	}
	return cols[0]
}

// decider lowers an operand on which it depends whether the later ones are evaluated.
// The guards of their subqueries repeat it, so a volatile one is bound.
func (l *lowering) decider(e expr.Expr, later []expr.Expr, at place) expr.Expr {
	e = l.lower(e, at)
	if isVolatile(e) && slices.ContainsFunc(later, hasSubquery) {
		return l.bind(e, at.guard)
	}
	return e
}

func (l *lowering) lowerCase(e *expr.Case, at place) expr.Expr {
	args := slices.Clone(e.Args)
	last := len(args) - 1
	for i := 0; i < last; i += 2 {
		args[i] = l.decider(args[i], args[i+1:], place{at.guard, true})
		args[i+1] = l.lower(args[i+1], place{at.within(args[i]), at.tested})
		at.guard = at.within(builtin.Not(builtin.IsTrue(args[i])))
	}
	args[last] = l.lower(args[last], at)
	return e.WithOperands(args)
}

// lowerUntilDecided lowers operands of which each is evaluated only for the rows that those before left open.
func (l *lowering) lowerUntilDecided(e expr.Expr, at place, open func(expr.Expr) expr.Expr) expr.Expr {
	args := slices.Clone(e.Operands())
	for i := range args {
		args[i] = l.decider(args[i], args[i+1:], at)
		at.guard = at.within(open(args[i]))
	}
	return e.WithOperands(args)
}
