package parser

import (
	"strings"

	"github.com/mzlite/mzlite/internal/sql/ast"
)

// precedence is PostgreSQL's, from the loosest.
type precedence uint8

const (
	precNone precedence = iota
	precOr
	precAnd
	precNot
	precIs         // does not associate
	precComparison // does not associate
	precPattern    // BETWEEN, IN, LIKE, ILIKE, SIMILAR; does not associate
	precOperator   // any operator without a level of its own
	precSum
	precProduct
	precPower
	precTimeZone
	precCollate
	precSign
	precCast
)

// exprContext says which words end an expression rather than continue it.
type exprContext uint8

const (
	anywhere exprContext = iota
	// restricted is where AND, NOT, IN or COLLATE belongs to the surrounding
	// syntax, as after DEFAULT or BETWEEN. Operands inherit it.
	restricted
	// beforeLabel is the top of an output column, where AND or IS may be a label.
	beforeLabel
	// beforeSimilar is the top of the first argument of SUBSTRING.
	beforeSimilar
)

func (c exprContext) ofOperand() exprContext {
	if c == restricted {
		return restricted
	}
	return anywhere
}

func (p *parser) expr() ast.Expr { return p.exprAbove(precNone, anywhere) }

// exprAfter parses an expression if the keyword that introduces it comes next.
func (p *parser) exprAfter(keyword string) ast.Expr {
	if !p.accept(keyword) {
		return nil
	}
	return p.expr()
}

// storedExpr parses an expression and keeps its text.
func (p *parser) storedExpr(context exprContext) *ast.StoredExpr {
	start := p.pos()
	return p.stored(start, p.exprAbove(precNone, context))
}

func (p *parser) stored(start ast.Pos, e ast.Expr) *ast.StoredExpr {
	return &ast.StoredExpr{Pos: start, Text: p.spanFrom(start).Text, Expr: e}
}

// exprAbove parses an expression whose operators all bind tighter than floor.
func (p *parser) exprAbove(floor precedence, context exprContext) ast.Expr {
	outer := p.enter()
	e := p.prefixed(context.ofOperand())
	for level := p.infixPrecedence(context); level > floor; level = p.infixPrecedence(context) {
		e = p.infix(e, level, context.ofOperand())
	}
	p.leave(outer)
	return e
}

func (p *parser) infixPrecedence(context exprContext) precedence {
	switch p.tok.kind {
	case tokOperator:
		return precOperator
	case tokPunctuation:
		return punctuationPrecedence(p.tok.key)
	case tokWord:
		switch {
		case context == restricted && !p.tok.in("is", "operator"),
			context == beforeLabel && !p.tok.keyword.NeedsAS && p.next.endsTarget(),
			context == beforeSimilar && p.at("similar") && p.next.key != "to":
			return precNone
		}
		return p.wordPrecedence()
	default:
		return precNone
	}
}

func punctuationPrecedence(key string) precedence {
	switch key {
	case "=", "<>", "<", "<=", ">", ">=":
		return precComparison
	case "+", "-":
		return precSum
	case "*", "/", "%":
		return precProduct
	case "^":
		return precPower
	case "::":
		return precCast
	}
	return precNone
}

func (p *parser) wordPrecedence() precedence {
	switch p.tok.key {
	case "or":
		return precOr
	case "and":
		return precAnd
	case "is", "isnull", "notnull":
		return precIs
	case "between", "in", "like", "ilike", "similar":
		return precPattern
	case "not":
		if p.next.in("between", "in", "like", "ilike", "similar") {
			return precPattern
		}
	case "operator":
		return precOperator
	case "at":
		return precTimeZone
	case "collate":
		return precCollate
	}
	return precNone
}

// prefixed parses an operand with its prefix operators.
func (p *parser) prefixed(context exprContext) ast.Expr {
	pos := p.pos()
	switch {
	case p.at("-"), p.at("+"):
		sign := p.take()
		return signed(pos, sign, p.exprAbove(precSign, context))
	case p.tok.kind == tokOperator, p.at("operator") && p.next.key == "(":
		return &ast.Op{Pos: pos, Operator: p.operator(), Right: p.exprAbove(precOperator, context)}
	case context == restricted:
		return p.primary()
	case p.accept("not"):
		return &ast.Not{Pos: pos, Expr: p.exprAbove(precNot, context)}
	case p.accept("default"):
		return &ast.Default{Pos: pos}
	}
	e := p.primary()
	if row, ok := e.(*ast.Row); ok && row.Pos == pos && p.at("overlaps") {
		return p.overlaps(row)
	}
	return e
}

// signed applies a sign. A minus folds into a number, so that the least integer
// of each type can be written.
func signed(pos ast.Pos, sign string, operand ast.Expr) ast.Expr {
	number, ok := operand.(*ast.Literal)
	if !ok || sign != "-" || number.Kind != ast.IntegerLiteral && number.Kind != ast.NumericLiteral {
		return &ast.Op{Pos: pos, Operator: ast.Operator{Name: sign}, Right: operand}
	}
	magnitude, negative := strings.CutPrefix(number.Value, "-")
	if number.Pos, number.Value = pos, magnitude; !negative {
		number.Value = "-" + magnitude
	}
	return number
}

func (t *token) isOperator() bool {
	return t.kind == tokOperator || t.kind == tokPunctuation && t.key != "::" && punctuationPrecedence(t.key) != precNone
}

// operator parses an operator's symbol, or OPERATOR(schema.symbol).
func (p *parser) operator() ast.Operator {
	if !p.acceptClause("operator", "(") {
		return ast.Operator{Name: p.takeIf(p.tok.isOperator())}
	}
	pos := p.pos()
	var parts []string
	for !p.tok.isOperator() {
		parts = append(parts, p.name())
		p.expect(".")
	}
	name := objectNameOf(pos, append(parts, p.take()))
	p.expect(")")
	return ast.Operator{Schema: name.Schema, Name: name.Name}
}

// infix parses the operator that comes next, and what it takes on its right.
func (p *parser) infix(left ast.Expr, level precedence, context exprContext) ast.Expr {
	if level <= precAnd {
		return p.junction(left, level)
	}
	p.deepen()
	pos := p.pos()
	switch level {
	case precIs:
		return p.test(left, context)
	case precPattern:
		return p.pattern(left)
	case precTimeZone:
		p.expect("at", "time", "zone")
		return call(pos, "timezone", p.exprAbove(level, context), left)
	case precCollate:
		p.advance()
		return &ast.Collate{Pos: pos, Expr: left, Collation: p.objectName()}
	case precCast:
		p.advance()
		return &ast.Cast{Pos: pos, Expr: left, Type: p.typeName()}
	default:
		op := p.operator()
		if context != restricted && p.atQuantifier() {
			return p.quantified(pos, left, op)
		}
		return &ast.Op{Pos: pos, Operator: op, Left: left, Right: p.rightOperand(level, context)}
	}
}

// rightOperand parses the last operand of an operator, and refuses a < b < c.
func (p *parser) rightOperand(level precedence, context exprContext) ast.Expr {
	e := p.exprAbove(level, context)
	if level <= precPattern && p.infixPrecedence(context) == level {
		panic(p.unexpected())
	}
	return e
}

// junction adds a term to AND or OR. Only the first term adds depth.
func (p *parser) junction(left ast.Expr, level precedence) ast.Expr {
	pos := p.pos()
	p.advance()
	var terms *[]ast.Expr
	if and, ok := left.(*ast.And); ok && level == precAnd {
		terms = &and.Args
	} else if or, ok := left.(*ast.Or); ok && level == precOr {
		terms = &or.Args
	}
	if terms != nil {
		*terms = append(*terms, p.exprAbove(level, anywhere))
		return left
	}
	p.deepen()
	args := []ast.Expr{left, p.exprAbove(level, anywhere)}
	if level == precAnd {
		return &ast.And{Pos: pos, Args: args}
	}
	return &ast.Or{Pos: pos, Args: args}
}

var isTests = map[string]ast.IsTest{
	"null": ast.IsNull, "true": ast.IsTrue, "false": ast.IsFalse, "unknown": ast.IsUnknown,
}

// test parses IS and what follows it.
func (p *parser) test(left ast.Expr, context exprContext) ast.Expr {
	pos := p.pos()
	if word := p.take(); word != "is" {
		return &ast.Is{Pos: pos, Expr: left, Not: word == "notnull"}
	}
	not := p.accept("not")
	if p.acceptClause("distinct", "from") {
		return &ast.IsDistinct{Pos: pos, Left: left, Right: p.rightOperand(precIs, context), Not: not}
	}
	p.refuse("IS", "document")
	if context == restricted {
		panic(p.unexpected())
	}
	if test, ok := isTests[p.tok.key]; ok {
		p.advance()
		return &ast.Is{Pos: pos, Expr: left, Not: not, Test: test}
	}
	normalized := call(pos, "is_normalized", left)
	if !p.at("normalized") {
		normalized.Args = append(normalized.Args, p.normalForm())
	}
	p.expect("normalized")
	return negatedIf(not, pos, normalized)
}

func negatedIf(not bool, pos ast.Pos, e ast.Expr) ast.Expr {
	if not {
		return &ast.Not{Pos: pos, Expr: e}
	}
	return e
}

// pattern parses [NOT] BETWEEN, IN, LIKE, ILIKE or SIMILAR TO.
func (p *parser) pattern(left ast.Expr) ast.Expr {
	pos := p.pos()
	not := p.accept("not")
	switch word := p.take(); word {
	case "between":
		e := &ast.Between{Pos: pos, Expr: left, Not: not}
		e.Symmetric = p.acceptAny("symmetric", "asymmetric") == "symmetric"
		e.Low = p.exprAbove(precNone, restricted)
		p.expect("and")
		e.High = p.rightOperand(precPattern, anywhere)
		return e
	case "in":
		list, q := p.listOrQuery()
		if q != nil {
			return negatedIf(not, pos, &ast.QuantifiedQuery{Pos: pos, Operator: ast.Operator{Name: "="}, Left: left, Query: q})
		}
		return &ast.InList{Pos: pos, Expr: left, List: list, Not: not}
	default:
		return p.match(pos, left, word, not)
	}
}

var matchOperators = map[string]string{"like": "~~", "ilike": "~~*", "similar": "~"}

func (p *parser) match(pos ast.Pos, left ast.Expr, word string, not bool) ast.Expr {
	op := ast.Operator{Name: matchOperators[word]}
	if not {
		op.Name = "!" + op.Name
	}
	if word == "similar" {
		p.expect("to")
	} else if p.atQuantifier() {
		return p.quantified(pos, left, op)
	}
	args := []ast.Expr{p.rightOperand(precPattern, anywhere)}
	if p.accept("escape") {
		args = append(args, p.rightOperand(precPattern, anywhere))
	}
	right := args[0]
	if word == "similar" {
		right = call(pos, "similar_to_escape", args...)
	} else if len(args) == 2 {
		right = call(pos, "like_escape", args...)
	}
	return &ast.Op{Pos: pos, Operator: op, Left: left, Right: right}
}

func (p *parser) atQuantifier() bool { return p.tok.in("any", "some", "all") }

func (p *parser) quantified(pos ast.Pos, left ast.Expr, op ast.Operator) ast.Expr {
	all := p.take() == "all"
	p.expect("(")
	array, q := p.exprOrQuery()
	p.expect(")")
	if q != nil {
		return &ast.QuantifiedQuery{Pos: pos, Operator: op, Left: left, All: all, Query: q}
	}
	return &ast.QuantifiedArray{Pos: pos, Operator: op, Left: left, All: all, Array: array}
}

func (p *parser) overlaps(left *ast.Row) ast.Expr {
	pos := p.pos()
	p.advance()
	right := &ast.Row{Pos: p.pos()}
	if p.accept("row") {
		right.Fields = parenListOrEmpty(p, p.expr)
	} else {
		p.expect("(")
		right.Fields = []ast.Expr{p.expr()}
		p.expect(",")
		right.Fields = append(right.Fields, commaList(p, p.expr)...)
		p.expect(")")
	}
	const wrongNumber = "wrong number of parameters on %s side of OVERLAPS expression"
	if len(left.Fields) != 2 {
		panic(malformed(left.Pos, wrongNumber, "left"))
	}
	if len(right.Fields) != 2 {
		panic(malformed(right.Pos, wrongNumber, "right"))
	}
	return call(pos, "overlaps", append(left.Fields, right.Fields...)...)
}
