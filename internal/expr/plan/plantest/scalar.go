package plantest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func isNull(d repr.Datum) bool { return d.Null }

func isTrue(d repr.Datum) bool { return d.Word != 0 }

func values[E expr.Expr](s *scope, exprs []E) Row {
	row := make(Row, len(exprs))
	for i, e := range exprs {
		row[i] = s.value(e)
	}
	return row
}

func (s *scope) holds(conds ...expr.Expr) bool {
	// To a filter, NULL decides as much as false does.
	return isTrue(decide(false, len(conds), func(i int) repr.Datum { return repr.BoolDatum(isTrue(s.value(conds[i]))) }))
}

// decide is the AND or the OR of n values. One that decides hides the failures of the others.
func decide(or bool, n int, operand func(int) repr.Datum) repr.Datum {
	result := repr.BoolDatum(!or)
	var failed error
	for i := range n {
		var d repr.Datum
		switch err := attempt(func() { d = operand(i) }); {
		case errors.Is(err, ErrTooLong):
			must(err)
		case err != nil:
			failed = cmp.Or(failed, err)
		case d.Null:
			result = d
		case isTrue(d) == or:
			return d
		}
	}
	must(failed)
	return result
}

func (s *scope) value(e expr.Expr) repr.Datum {
	switch e := e.(type) {
	case *expr.Column:
		for ; s != nil; s = s.parent {
			if i := slices.Index(s.cols, e); i >= 0 {
				return s.row[i]
			}
		}
		panic(fmt.Sprintf("column %q is not in scope", e.Name))
	case *expr.Const:
		return e.Value
	case *expr.Logic:
		return decide(e.Or, len(e.Args), func(i int) repr.Datum { return s.value(e.Args[i]) })
	case *expr.Case:
		args := e.Args
		for ; len(args) > 1; args = args[2:] {
			if isTrue(s.value(args[0])) {
				return s.value(args[1])
			}
		}
		return s.value(args[0])
	case *expr.Coalesce:
		for _, arg := range e.Args {
			if d := s.value(arg); !d.Null {
				return d
			}
		}
		return repr.Null
	case *expr.With:
		return s.with([]*expr.Column{e.Name}, Row{s.value(e.Value)}).value(e.Body)
	case *plan.Subquery:
		return s.subquery(e)
	}
	var args []expr.Expr
	for _, arg := range e.Operands() {
		args = append(args, &expr.Const{Value: s.value(arg), T: arg.Type()})
	}
	d, err := expr.Scalar(e.WithOperands(args), s.run.env)
	must(err)
	return d
}

func (s *scope) subquery(e *plan.Subquery) repr.Datum {
	s = s.with(e.Names, values(s, e.Args))
	rows := s.each(e.Root)
	switch {
	case e.Kind == plan.Exists:
		return repr.BoolDatum(len(rows) > 0)
	case e.Kind == plan.Any:
		return decide(true, len(rows), func(i int) repr.Datum { return rows[i].value(e.Test) })
	case len(rows) == 0:
		return repr.Null
	case len(rows) > 1:
		must(sqlerr.New(sqlerr.CardinalityViolation, "more than one row"))
	}
	return rows[0].row[0]
}
