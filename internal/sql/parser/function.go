package parser

import (
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

func (p *parser) createFunction(start ast.Pos, orReplace bool) ast.Statement {
	s := &ast.CreateFunction{OrReplace: orReplace, Name: p.functionName()}
	s.Params = parenListOrEmpty(p, func() ast.FunctionParam {
		param := ast.FunctionParam{TypedName: p.parameter()}
		if p.acceptAny("default", "=") != "" {
			param.Default = p.storedExpr(anywhere)
		}
		return param
	})
	if !p.atPhrase("returns null") && p.accept("returns") {
		p.refuse("RETURNS", "table", "setof")
		s.Returns = p.parameterType()
	}
	var seen []string
	for !p.atStatementEnd() && !p.at("return") {
		pos := p.pos()
		attribute := p.functionAttribute(s)
		if slices.Contains(seen, attribute) {
			panic(redundantOption(pos))
		}
		seen = append(seen, attribute)
	}
	if p.accept("return") {
		s.Return = p.storedExpr(anywhere)
	}
	if problem := missingFromFunction(s, slices.Contains(seen, "language")); problem != "" && p.atStatementEnd() {
		panic(failure(start, sqlerr.InvalidFunctionDefinition, "%s", problem))
	}
	s.Span = p.spanFrom(start)
	return s
}

func missingFromFunction(s *ast.CreateFunction, hasLanguage bool) string {
	switch {
	case s.Return == nil && !hasLanguage:
		return "no language specified"
	case s.Returns == nil:
		return "function result type must be specified"
	case s.Return == nil && s.Body == nil:
		return "no function body specified"
	case s.Return != nil && s.Body != nil:
		return "duplicate function body specified"
	}
	return ""
}

// functionAttribute parses one attribute into s and returns what it decides.
// Hints to PostgreSQL's planner say nothing about a function that is inlined.
func (p *parser) functionAttribute(s *ast.CreateFunction) string {
	p.refuse("CREATE FUNCTION ...", "begin atomic", "security definer", "external security", "set", "reset", "support",
		"transform", "window", "rows")
	switch pos := p.pos(); {
	case p.accept("as"):
		if s.Body = p.stringLiteral(); p.at(",") {
			panic(unsupported(pos, "a function in an object file"))
		}
		return "as"
	case p.accept("language"):
		if language := p.takeIf(p.tok.kind == tokString || p.tok.isNonReserved()); !strings.EqualFold(language, "sql") {
			panic(unsupported(pos, "LANGUAGE "+language))
		}
		return "language"
	case p.tok.in("immutable", "stable", "volatile"):
		s.Volatility = p.take()
		return "volatility"
	case p.accept("strict"), p.acceptClause("returns", "null", "on", "null", "input"):
		s.Strict = true
		return "strict"
	case p.acceptClause("called", "on", "null", "input"):
		return "strict"
	case p.acceptClause("security", "invoker"):
		return "security"
	case p.accept("parallel"):
		if !slices.Contains([]string{"safe", "restricted", "unsafe"}, p.name()) {
			panic(malformed(pos, `parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE`))
		}
		return "parallel"
	case p.accept("cost"):
		p.signedNumber()
		return "cost"
	}
	p.accept("not")
	return p.expectAny("leakproof")
}

// parameter parses a function's parameter: perhaps a name, and a type.
func (p *parser) parameter() ast.TypedName {
	param := ast.TypedName{Pos: p.pos()}
	hasMode := p.parameterMode()
	// A word is the name unless what follows it continues or ends a type.
	if p.tok.isTypeOrFunctionName() && !p.atKeywordType() && p.next.isLabel() && !p.next.in("array", "default") {
		if param.Name = p.take(); !hasMode {
			p.parameterMode()
		}
	}
	param.Type = p.parameterType()
	return param
}

func (p *parser) parameterMode() bool {
	p.refuse("the parameter mode", "out", "inout", "in out", "variadic")
	return p.accept("in")
}

func (p *parser) parameterType() *ast.TypeName {
	t := p.typeName()
	if p.atPhrase("% type") {
		panic(unsupported(p.pos(), "%TYPE"))
	}
	return t
}
