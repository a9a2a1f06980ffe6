package binder

import (
	"strconv"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/builtin/arrays"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// nested binds the query of a subquery.
func (b *binder) nested(q *ast.Query, at ast.Node) *result {
	if c := b.level.clause; c.allows&subqueries == 0 {
		fail(at, sqlerr.FeatureNotSupported, "cannot use subquery in %s", strings.TrimSuffix(c.name, "s"))
	}
	mark := len(b.reads)
	r := b.query(q)
	b.refuseRecursion(mark, "a subquery")
	return r
}

func (b *binder) subquery(s *ast.Subquery) expr.Expr {
	r := b.nested(s.Query, s)
	if s.Kind == ast.ExistsSubquery {
		b.subqueryNames[s] = "exists"
		return b.spell(&plan.Subquery{Kind: plan.Exists, Root: r.node}, "exists", s.Query)
	}
	if len(r.cols) != 1 {
		fail(s, sqlerr.SyntaxError, "subquery must return only one column")
	}
	if s.Kind == ast.ScalarSubquery {
		b.subqueryNames[s] = r.names[0]
		return b.spell(&plan.Subquery{Kind: plan.Scalar, Root: selected(r.node, r.cols)}, "scalar", s.Query)
	}
	b.subqueryNames[s] = "array"
	collect := b.resolve(s, &builtin.Invocation{Name: "array_agg", Args: expr.OfColumns(r.cols)})
	collect.T = collect.T.WithTypmod(r.cols[0].T.Typmod())
	x := extend(r.node)
	call := plan.Aggregate{Func: collect.Func, Args: x.columns(collect.Args), Order: r.order.keys, Out: &expr.Column{Name: "array", T: collect.T}}
	rows := b.spell(&plan.Subquery{Kind: plan.Scalar, Root: reduce(x.node(), nil, []plan.Aggregate{call})}, "array", s.Query)
	return &expr.Coalesce{Args: []expr.Expr{rows, arrays.Construct(collect.T, nil)}, T: collect.T}
}

// rowSubquery is the only row of a result as a record, or NULL.
func (b *binder) rowSubquery(r *result, s *ast.Subquery) expr.Expr {
	row := b.pack(operand{fields: expr.OfColumns(r.cols), row: true})
	return b.spell(&plan.Subquery{Kind: plan.Scalar, Root: computing(r.node, row)}, "row", s.Query)
}

func checkWidth(want int, r *result, at ast.Node) {
	if len(r.cols) > want {
		fail(at, sqlerr.SyntaxError, "subquery has too many columns")
	}
	if len(r.cols) < want {
		fail(at, sqlerr.SyntaxError, "subquery has too few columns")
	}
}

func (b *binder) quantifiedQuery(e *ast.QuantifiedQuery) expr.Expr {
	r := b.nested(e.Query, e)
	left, name := b.operand(e.Left), b.operatorName(e.Operator, e)
	checkWidth(len(left.fields), r, e)
	s := &plan.Subquery{Kind: plan.Any, Root: selected(r.node, r.cols), Args: left.fields}
	for i, arg := range s.Args {
		if untyped(arg) {
			s.Args[i] = b.operator(e, name, arg, r.cols[i]).Args[0]
		}
		s.Names = append(s.Names, columnFor(s.Args[i]))
	}
	names, cols := operand{fields: expr.OfColumns(s.Names), row: true}, operand{fields: expr.OfColumns(r.cols), row: true}
	if e.All && name == "<>" {
		// As NOT IN, it has an equality to join on.
		s.Test = b.infix(e, "=", names, cols)
	} else {
		s.Test = negated(e.All, b.infix(e, name, names, cols))
	}
	return negated(e.All, b.spell(s, name+strconv.FormatBool(e.All), e.Query))
}

// spelling is all that a subquery's meaning depends on, beside its operands.
type spelling struct {
	level      *level
	form, text string
}

// spell remembers how a subquery was written.
func (b *binder) spell(s *plan.Subquery, form string, q *ast.Query) expr.Expr {
	key := spelling{b.level, form, q.Text}
	if b.spelt[key] == nil {
		b.spelt[key] = &expr.Func{}
	}
	b.spellings[s.Root] = b.spelt[key]
	return s
}

// same is expr.Equal, under which subqueries that are written alike are equal too.
func (b *binder) same(x, y expr.Expr) bool {
	if expr.Equal(x, y) {
		return true
	}
	if len(b.spellings) == 0 || !plan.HasSubquery(y) {
		return false
	}
	asCall := func(e expr.Expr) expr.Expr {
		if s, ok := e.(*plan.Subquery); ok && b.spellings[s.Root] != nil {
			return &expr.Call{Func: b.spellings[s.Root], Args: s.Args, T: s.Type()}
		}
		return e
	}
	return expr.Equal(expr.Rewrite(x, asCall), expr.Rewrite(y, asCall))
}
