package parser

import (
	"strings"

	"github.com/mzlite/mzlite/internal/sql/ast"
)

// call makes the call that special syntax stands for.
func call(pos ast.Pos, name string, args ...ast.Expr) *ast.FuncCall {
	return &ast.FuncCall{Pos: pos, Name: builtin(pos, name), Args: args}
}

// arguments parses the parentheses of an ordinary call.
func (p *parser) arguments(name ast.ObjectName) *ast.FuncCall {
	f := &ast.FuncCall{Pos: name.Pos, Name: name}
	p.expect("(")
	if f.Star = p.accept("*"); !f.Star && !p.at(")") {
		quantifier := p.acceptAny("distinct", "all")
		f.Distinct = quantifier == "distinct"
		for more := true; more; more = !f.Variadic && p.accept(",") {
			f.Variadic = quantifier == "" && p.accept("variadic")
			p.argument(f, anywhere)
		}
		f.OrderBy = p.orderBy()
	}
	p.expect(")")
	return f
}

// argument adds one argument, which may be named, to f.
func (p *parser) argument(f *ast.FuncCall, context exprContext) {
	name := ""
	if p.next.in("=>", ":=") && p.tok.isTypeOrFunctionName() {
		name = p.take()
		p.advance()
		if f.ArgNames == nil {
			f.ArgNames = make([]string, len(f.Args), len(f.Args)+1)
		}
	}
	if f.ArgNames != nil {
		f.ArgNames = append(f.ArgNames, name)
	}
	f.Args = append(f.Args, p.exprAbove(precNone, context))
}

// callSuffixes parses WITHIN GROUP, FILTER and OVER.
func (p *parser) callSuffixes(f *ast.FuncCall) ast.Expr {
	if pos := p.pos(); p.acceptClause("within", "group", "(", "order", "by") {
		order := commaList(p, p.orderItem)
		p.expect(")")
		switch {
		case f.OrderBy != nil:
			panic(malformed(pos, "cannot use multiple ORDER BY clauses with WITHIN GROUP"))
		case f.Distinct:
			panic(malformed(pos, "cannot use DISTINCT with WITHIN GROUP"))
		case f.Variadic:
			panic(malformed(pos, "cannot use VARIADIC with WITHIN GROUP"))
		}
		f.OrderBy, f.WithinGroup = order, true
	}
	if p.acceptClause("filter", "(", "where") {
		f.Filter = p.expr()
		p.expect(")")
	}
	if p.accept("over") {
		if p.at("(") {
			f.Over = p.windowSpecification()
		} else {
			id := p.ident()
			f.Over = &ast.Window{Pos: id.Pos, Name: id.Name}
		}
	}
	return f
}

// specialCall parses a function with syntax of its own, or returns nil.
func (p *parser) specialCall() ast.Expr {
	pos := p.pos()
	switch p.tok.key {
	case "current_schema":
		if p.next.key == "(" || p.next.kind == tokString {
			return nil
		}
		fallthrough
	case "current_date", "current_role", "current_user", "session_user", "user", "current_catalog":
		return &ast.ValueFunction{Pos: pos, Name: p.take(), Precision: -1}
	case "current_time", "current_timestamp", "localtime", "localtimestamp":
		f := &ast.ValueFunction{Pos: pos, Name: p.take(), Precision: -1}
		if precision := p.precision(); precision != nil {
			f.Precision = precision[0]
		}
		return f
	case "collation":
		if p.acceptPhrase("collation for") {
			return call(pos, "pg_collation_for", p.parenthesizedExpr())
		}
	}
	if !p.at("cast") && (p.next.key != "(" || p.tok.keyword.Class != ast.ColumnName) {
		return nil
	}
	if strings.HasPrefix(p.tok.key, "xml") || p.at("treat") {
		panic(unsupported(pos, strings.ToUpper(p.tok.key)))
	}
	arguments := p.specialArguments()
	if arguments == nil {
		return nil
	}
	name := p.take()
	p.expect("(")
	e := arguments(p, pos, name)
	p.expect(")")
	return e
}

func (p *parser) parenthesizedExpr() ast.Expr {
	p.expect("(")
	e := p.expr()
	p.expect(")")
	return e
}

// specialArguments returns the rule for what the current keyword takes in its
// parentheses, or nil.
func (p *parser) specialArguments() func(p *parser, pos ast.Pos, name string) ast.Expr {
	switch p.tok.key {
	case "cast":
		return (*parser).castArguments
	case "coalesce", "greatest", "least", "nullif":
		return (*parser).keywordCallArguments
	case "extract":
		return (*parser).extractArguments
	case "normalize":
		return (*parser).normalizeArguments
	case "position":
		return (*parser).positionArguments
	case "overlay", "substring":
		return (*parser).stringPartArguments
	case "trim":
		return (*parser).trimArguments
	}
	return nil
}

func (p *parser) castArguments(pos ast.Pos, _ string) ast.Expr {
	e := p.expr()
	p.expect("as")
	return &ast.Cast{Pos: pos, Expr: e, Type: p.typeName()}
}

func (p *parser) keywordCallArguments(pos ast.Pos, name string) ast.Expr {
	if name != "nullif" {
		return &ast.KeywordCall{Pos: pos, Name: name, Args: commaList(p, p.expr)}
	}
	first := p.expr()
	p.expect(",")
	return &ast.KeywordCall{Pos: pos, Name: name, Args: []ast.Expr{first, p.expr()}}
}

func (p *parser) extractArguments(pos ast.Pos, name string) ast.Expr {
	field := &ast.Literal{Pos: p.pos(), Kind: ast.StringLiteral}
	field.Value = p.takeIf(p.tok.kind == tokString || p.tok.isLabel() && p.tok.keyword.Class == ast.Unreserved)
	p.expect("from")
	return call(pos, name, field, p.expr())
}

func (p *parser) normalizeArguments(pos ast.Pos, name string) ast.Expr {
	f := call(pos, name, p.expr())
	if p.accept(",") {
		f.Args = append(f.Args, p.normalForm())
	}
	return f
}

func (p *parser) normalForm() ast.Expr {
	pos := p.pos()
	return &ast.Literal{Pos: pos, Kind: ast.StringLiteral, Value: strings.ToUpper(p.expectAny("nfc", "nfd", "nfkc", "nfkd"))}
}

func (p *parser) positionArguments(pos ast.Pos, name string) ast.Expr {
	needle := p.exprAbove(precNone, restricted)
	p.expect("in")
	return call(pos, name, p.exprAbove(precNone, restricted), needle)
}

// stringPartArguments parses the arguments of SUBSTRING or OVERLAY, which are
// an ordinary call unless a keyword follows the first.
func (p *parser) stringPartArguments(pos ast.Pos, name string) ast.Expr {
	f := &ast.FuncCall{Pos: pos, Name: ast.ObjectName{Pos: pos, Name: name}}
	if p.at(")") {
		return f
	}
	p.argument(f, beforeSimilar)
	switch {
	case f.ArgNames != nil:
	case name == "substring" && p.tok.in("from", "for", "similar"):
		return call(pos, name, append(f.Args, p.substringRange()...)...)
	case name == "overlay" && p.accept("placing"):
		replacement := p.expr()
		if !p.at("from") {
			panic(p.unexpected())
		}
		return call(pos, name, append([]ast.Expr{f.Args[0], replacement}, p.substringRange()...)...)
	}
	for p.accept(",") {
		p.argument(f, anywhere)
	}
	return f
}

func (p *parser) substringRange() []ast.Expr {
	pos := p.pos()
	word := p.take()
	first := p.expr()
	switch {
	case word == "similar":
		p.expect("escape")
		return []ast.Expr{first, p.expr()}
	case word == "from" && p.accept("for"):
		return []ast.Expr{first, p.expr()}
	case word == "from":
		return []ast.Expr{first}
	case p.accept("from"):
		return []ast.Expr{p.expr(), first}
	}
	// The cast keeps a length given as text from choosing the regular expression form.
	return []ast.Expr{
		&ast.Literal{Pos: pos, Kind: ast.IntegerLiteral, Value: "1"},
		&ast.Cast{Pos: pos, Expr: first, Type: &ast.TypeName{ObjectName: builtin(pos, "int4")}},
	}
}

var trimFunctions = map[string]string{"": "btrim", "both": "btrim", "leading": "ltrim", "trailing": "rtrim"}

func (p *parser) trimArguments(pos ast.Pos, _ string) ast.Expr {
	name := trimFunctions[p.acceptAny("both", "leading", "trailing")]
	if p.accept("from") {
		return call(pos, name, commaList(p, p.expr)...)
	}
	args := commaList(p, p.expr)
	if len(args) == 1 && p.accept("from") {
		args = append(commaList(p, p.expr), args[0])
	}
	return call(pos, name, args...)
}
