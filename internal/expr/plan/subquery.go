package plan

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

// SubqueryKind is how a subquery's rows become a value.
type SubqueryKind uint8

// The kinds of subquery. ALL is NOT ANY NOT, and ARRAY is Scalar over array_agg.
const (
	// Scalar is the one column of the only row: NULL for none, 21000 for more.
	Scalar SubqueryKind = iota
	// Exists is whether there is a row.
	Exists
	// Any is the OR of Test over the rows.
	Any
)

// Subquery is an expression that reads a plan. The optimizer turns it into joins.
type Subquery struct {
	Kind SubqueryKind
	Root Node
	// Args are Any's left-hand values, computed outside the subquery.
	Args []expr.Expr
	// Test compares Names, which stand for Args, with Root's columns.
	Names []*expr.Column
	Test  expr.Expr
}

// Type implements expr.Expr.
func (s *Subquery) Type() *repr.Type {
	if s.Kind == Scalar {
		return s.Root.Columns()[0].T
	}
	return repr.Bool
}

// Operands implements expr.Expr.
func (s *Subquery) Operands() []expr.Expr { return s.Args }

// WithOperands implements expr.Expr.
func (s *Subquery) WithOperands(args []expr.Expr) expr.Expr {
	c := *s
	c.Args = args
	return &c
}

// HasSubquery reports whether an expression contains a subquery.
func HasSubquery(e expr.Expr) bool {
	return expr.Contains(e, func(e expr.Expr) bool { _, ok := e.(*Subquery); return ok })
}
