package explain

import (
	"strconv"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// precedence is how tightly an expression's text holds together.
type precedence uint8

const (
	disjunction precedence = iota
	conjunction
	negation
	test
	operation
	atom
)

// expr is the text of an expression, or nothing for nil.
func (p *printer) expr(e expr.Expr) string { return p.atLeast(disjunction, e) }

// operand is expr, in parentheses if it could be misread beside a comparison.
func (p *printer) operand(e expr.Expr) string { return p.atLeast(operation, e) }

func (p *printer) exprs(exprs []expr.Expr) string { return list(exprs, p.expr) }

func (p *printer) atLeast(least precedence, e expr.Expr) string {
	if e == nil {
		return ""
	}
	text, has := p.text(e)
	if has < least {
		return "(" + text + ")"
	}
	return text
}

func (p *printer) text(e expr.Expr) (string, precedence) {
	switch e := e.(type) {
	case *expr.Column:
		return p.column(e), atom
	case *expr.Const:
		return literal(e), atom
	case *expr.Param:
		switch e {
		case plan.ClockMillis:
			return "mz_now()", atom
		case plan.ClockInstant:
			return "now()", atom
		}
		return "$" + strconv.Itoa(e.Index+1), atom
	case *expr.Call:
		return p.call(e)
	case *expr.Logic:
		operand := func(arg expr.Expr) string { return p.atLeast(negation, arg) }
		if e.Or {
			return joined(e.Args, " OR ", operand), disjunction
		}
		return joined(e.Args, " AND ", operand), conjunction
	case *expr.Case:
		return p.cases(e.Args), atom
	case *expr.Coalesce:
		return "coalesce(" + p.exprs(e.Args) + ")", atom
	case *expr.With:
		return words("WITH", p.column(e.Name), "AS", p.operand(e.Value), "DO", p.expr(e.Body), "END"), atom
	}
	return "(subquery)", atom
}

func (p *printer) cases(args []expr.Expr) string {
	parts := []string{"CASE"}
	for ; len(args) > 1; args = args[2:] {
		parts = append(parts, "WHEN", p.expr(args[0]), "THEN", p.expr(args[1]))
	}
	if c, ok := args[0].(*expr.Const); !ok || !c.Value.Null {
		parts = append(parts, "ELSE", p.expr(args[0]))
	}
	return words(append(parts, "END")...)
}

func literal(c *expr.Const) string {
	if c.Value.Null {
		return "NULL"
	}
	if c.T.Kind == repr.KindBool {
		return strconv.FormatBool(c.Value.Word != 0)
	}
	text := string(c.T.AppendText(nil, c.Value, repr.DefaultStyle))
	if c.T.Category() == 'N' {
		return text
	}
	return quoted(text) + when(c.T.Category() != 'S' && c.T.Kind != repr.KindUnknown, "::"+c.T.String())
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (p *printer) call(c *expr.Call) (string, precedence) {
	f := c.Func
	switch {
	case f.Relabels:
		return p.text(c.Args[0])
	case f.Syntax == expr.Cast:
		return p.atLeast(atom, c.Args[0]) + "::" + c.T.String(), atom
	case f.Compares:
		return words(p.operand(c.Args[0]), f.Name, p.operand(c.Args[1])), test
	case f.Syntax == expr.Operator && len(c.Args) == 1:
		return words(f.Name, p.atLeast(atom, c.Args[0])), operation
	case f.Syntax == expr.Operator:
		return words(p.atLeast(atom, c.Args[0]), f.Name, p.atLeast(atom, c.Args[1])), operation
	case f.Syntax == expr.Internal && f.Name == builtin.NameNot:
		if text := p.predicate(c.Args[0], true); text != "" {
			return text, test
		}
		return "NOT " + p.atLeast(atom, c.Args[0]), negation
	case f.Syntax == expr.Internal && f.Name == builtin.NameFail:
		return "fail(" + failure(c) + ")", atom
	}
	if text := p.predicate(c, false); text != "" {
		return text, test
	}
	return f.Name + "(" + p.exprs(c.Args) + ")", atom
}

// predicate is the text of a call that SQL writes with keywords, or of its negation. For any other it is empty.
func (p *printer) predicate(e expr.Expr, negated bool) string {
	c, ok := e.(*expr.Call)
	if !ok || c.Func.Syntax != expr.Internal {
		return ""
	}
	not := when(negated, "NOT")
	switch c.Func.Name {
	case builtin.NameIsNull:
		return words(p.operand(c.Args[0]), "IS", not, "NULL")
	case builtin.NameIsTrue:
		return words(p.operand(c.Args[0]), "IS", not, "TRUE")
	case builtin.NameNotDistinct:
		return words(p.operand(c.Args[0]), "IS", when(!negated, "NOT"), "DISTINCT FROM", p.operand(c.Args[1]))
	case builtin.NameInList:
		return words(p.operand(c.Args[0]), not, "IN ("+p.exprs(c.Args[1:])+")")
	}
	return ""
}

// failure is the SQLSTATE that a call of fail raises.
func failure(c *expr.Call) string {
	_, err := expr.Scalar(c, &expr.Env{Style: repr.DefaultStyle})
	return quoted(string(sqlerr.From(err).Code))
}
