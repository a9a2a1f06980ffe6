package parser

import (
	"strconv"

	"github.com/mzlite/mzlite/internal/sql/ast"
)

// primary parses an expression that holds no operator outside brackets.
func (p *parser) primary() ast.Expr {
	pos := p.pos()
	switch p.tok.kind {
	case tokInteger:
		return &ast.Literal{Pos: pos, Kind: ast.IntegerLiteral, Value: p.take()}
	case tokNumeric:
		return &ast.Literal{Pos: pos, Kind: ast.NumericLiteral, Value: p.take()}
	case tokString:
		return p.stringLiteral()
	case tokParam:
		number, _ := strconv.Atoi(p.take()) // The lexer has checked it.
		return p.indirection(&ast.Param{Pos: pos, Number: number})
	case tokWord, tokQuoted:
		if e := p.keywordPrimary(); e != nil {
			return e
		}
		return p.namedPrimary()
	default:
		return p.parenthesized()
	}
}

// keywordPrimary parses a primary that a keyword introduces, or returns nil.
func (p *parser) keywordPrimary() ast.Expr {
	if p.tok.keyword.Class == ast.Unreserved && !p.at("double") {
		return nil
	}
	pos := p.pos()
	switch {
	case p.accept("null"):
		return &ast.Literal{Pos: pos, Kind: ast.NullLiteral}
	case p.at("true"), p.at("false"):
		return &ast.Literal{Pos: pos, Kind: ast.BoolLiteral, Value: p.take()}
	case p.accept("case"):
		return p.caseExpr(pos)
	case p.accept("array"):
		if p.at("(") {
			return &ast.Subquery{Pos: pos, Kind: ast.ArraySubquery, Query: p.parenthesizedQuery()}
		}
		return p.array(pos)
	case p.next.key == "(" && p.accept("exists"):
		return &ast.Subquery{Pos: pos, Kind: ast.ExistsSubquery, Query: p.parenthesizedQuery()}
	case p.next.key == "(" && p.accept("row"):
		return &ast.Row{Pos: pos, Fields: parenListOrEmpty(p, p.expr), Explicit: true}
	case p.next.key == "(" && p.accept("grouping"):
		return &ast.KeywordCall{Pos: pos, Name: "grouping", Args: parenList(p, p.expr)}
	case p.at("unique"):
		panic(unsupported(pos, "the UNIQUE predicate"))
	case p.atTypedLiteral():
		return p.typedLiteral()
	}
	return p.specialCall()
}

// namedPrimary parses a column, a call, or a typed literal such as date '..'.
func (p *parser) namedPrimary() ast.Expr {
	pos := p.pos()
	if p.tok.isTypeOrFunctionName() && (p.next.key == "(" || p.next.kind == tokString || !p.tok.isName()) {
		return p.callOrLiteral(ast.ObjectName{Pos: pos, Name: p.take()})
	}
	ref := &ast.ColumnRef{Pos: pos, Parts: []string{p.name()}}
	for p.accept(".") {
		if ref.Star = p.acceptStar(); ref.Star {
			return ref
		}
		ref.Parts = append(ref.Parts, p.label())
	}
	if len(ref.Parts) > 1 && (p.at("(") || p.tok.kind == tokString) {
		return p.callOrLiteral(objectNameOf(pos, ref.Parts))
	}
	return p.indirection(ref)
}

func (p *parser) callOrLiteral(name ast.ObjectName) ast.Expr {
	var modifiers []int
	if p.tok.kind != tokString {
		f := p.arguments(name)
		if p.tok.kind != tokString || len(f.Args) == 0 || f.Distinct || f.Variadic || f.ArgNames != nil || f.OrderBy != nil {
			return p.callSuffixes(f)
		}
		modifiers = modifiersOf(f.Args)
	}
	return &ast.Cast{Pos: name.Pos, Expr: p.stringLiteral(), Type: &ast.TypeName{ObjectName: name, Modifiers: modifiers}}
}

// acceptStar takes the star of t.*, which nothing may follow.
func (p *parser) acceptStar() bool {
	if !p.accept("*") {
		return false
	}
	if p.at(".") || p.at("[") {
		panic(p.problemHere(`improper use of "*"`))
	}
	return true
}

// indirection parses the subscripts and field selections that follow e.
func (p *parser) indirection(e ast.Expr) ast.Expr {
	for p.at("[") || p.at(".") {
		p.deepen()
		pos := p.pos()
		switch {
		case p.at("["):
			subscript := &ast.Subscript{Pos: pos, Expr: e}
			for p.accept("[") {
				subscript.Indexes = append(subscript.Indexes, p.index())
			}
			e = subscript
		case p.accept(".") && p.acceptStar():
			e = &ast.FieldSelect{Pos: pos, Expr: e, Star: true}
		default:
			e = &ast.FieldSelect{Pos: pos, Expr: e, Field: p.label()}
		}
	}
	return e
}

func (p *parser) index() ast.Index {
	var index ast.Index
	if !p.at(":") {
		index.Upper = p.expr()
	}
	if p.accept(":") {
		index = ast.Index{Lower: index.Upper, Slice: true}
		if !p.at("]") {
			index.Upper = p.expr()
		}
	}
	p.expect("]")
	return index
}

// parenthesized parses (expression), (a, b) or (query).
func (p *parser) parenthesized() ast.Expr {
	pos := p.pos()
	list, q := p.listOrQuery()
	switch {
	case q != nil:
		return p.indirection(&ast.Subquery{Pos: pos, Query: q})
	case len(list) > 1:
		return &ast.Row{Pos: pos, Fields: list}
	}
	return p.indirection(list[0])
}

// listOrQuery parses parentheses around either expressions or a query.
func (p *parser) listOrQuery() ([]ast.Expr, *ast.Query) {
	p.expect("(")
	first, q := p.exprOrQuery()
	var list []ast.Expr
	if q == nil {
		for list = append(list, first); p.accept(","); {
			list = append(list, p.expr())
		}
	}
	p.expect(")")
	return list, q
}

// exprOrQuery parses what follows an opening parenthesis. More parentheses may
// open either, as in ((SELECT 1) + 1) and ((SELECT 1) UNION SELECT 2). They are
// read as an expression, which becomes a query if it turns out to be only one.
func (p *parser) exprOrQuery() (ast.Expr, *ast.Query) {
	if p.atQuery() {
		return nil, p.query()
	}
	start := p.pos()
	e := p.expr()
	if sub, ok := e.(*ast.Subquery); ok && sub.Kind == ast.ScalarSubquery && p.atQueryTail() {
		return nil, p.queryTail(start, nil, sub.Query)
	}
	return e, nil
}

func (p *parser) caseExpr(pos ast.Pos) ast.Expr {
	e := &ast.Case{Pos: pos}
	if !p.at("when") {
		e.Operand = p.expr()
	}
	for len(e.Whens) == 0 || p.at("when") {
		when := ast.When{Pos: p.pos()}
		p.expect("when")
		when.Cond = p.expr()
		p.expect("then")
		when.Result = p.expr()
		e.Whens = append(e.Whens, when)
	}
	e.Else = p.exprAfter("else")
	p.expect("end")
	return e
}

func (p *parser) array(pos ast.Pos) ast.Expr {
	defer p.leave(p.enter())
	e := &ast.Array{Pos: pos}
	p.expect("[")
	if p.at("[") {
		e.Elements = commaList(p, func() ast.Expr { return p.array(p.pos()) })
	} else if !p.at("]") {
		e.Elements = commaList(p, p.expr)
	}
	p.expect("]")
	return e
}
