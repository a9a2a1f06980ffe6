package parser

import (
	"slices"
	"strconv"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// plainTypes are the SQL spellings of one word that take no modifier.
var plainTypes = map[string]string{
	"smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8", "real": "float4", "boolean": "bool",
}

func (p *parser) typeName() *ast.TypeName {
	p.refuse("", "setof")
	t := p.scalarType()
	if p.accept("array") {
		t.ArrayBounds = []int{-1}
		if p.accept("[") {
			t.ArrayBounds[0] = p.smallInteger()
			p.expect("]")
		}
		return t
	}
	for p.accept("[") {
		bound := -1
		if !p.at("]") {
			bound = p.smallInteger()
		}
		p.expect("]")
		t.ArrayBounds = append(t.ArrayBounds, bound)
	}
	return t
}

func (p *parser) scalarType() *ast.TypeName {
	if p.atKeywordType() {
		t := p.keywordType()
		switch {
		case t.Name == "interval" && t.Modifiers == nil:
			p.intervalQualifier(t)
		case (t.Name == "bpchar" || t.Name == "bit") && t.Modifiers == nil:
			t.Modifiers = []int{1}
		}
		return t
	}
	pos := p.pos()
	t := &ast.TypeName{ObjectName: objectNameOf(pos, p.dotted(p.takeIf(p.tok.isTypeOrFunctionName())))}
	t.Modifiers = p.typeModifiers()
	return t
}

func (p *parser) atKeywordType() bool {
	if p.tok.keyword.Class != ast.ColumnName {
		return p.atPhrase("double precision")
	}
	return plainTypes[p.tok.key] != "" || p.tok.in("float", "decimal", "dec", "numeric", "bit", "char",
		"character", "nchar", "national", "varchar", "time", "timestamp", "interval")
}

// keywordType parses a type that the grammar spells. It leaves an interval's
// qualifier and a default length to the caller: in a typed literal the first
// follows the string, and the second does not apply.
func (p *parser) keywordType() *ast.TypeName {
	t := &ast.TypeName{ObjectName: builtin(p.pos(), "")}
	switch word := p.take(); word {
	case "double":
		p.expect("precision")
		t.Name = "float8"
	case "float":
		t.Name = p.floatType()
	case "decimal", "dec", "numeric":
		t.Name, t.Modifiers = "numeric", p.typeModifiers()
	case "bit":
		if t.Name = "bit"; p.accept("varying") {
			t.Name = "varbit"
		}
		t.Modifiers = p.typeModifiers()
	case "national":
		p.expectAny("char", "character")
		fallthrough
	case "char", "character", "nchar", "varchar":
		if t.Name = "bpchar"; word == "varchar" || p.accept("varying") {
			t.Name = "varchar"
		}
		t.Modifiers = p.precision()
	case "time", "timestamp":
		t.Name, t.Modifiers = word, p.precision()
		if p.acceptPhrase("with time") {
			p.expect("zone")
			t.Name += "tz"
		} else {
			p.acceptClause("without", "time", "zone")
		}
	case "interval":
		t.Name, t.Modifiers = word, p.precision()
	default:
		t.Name = plainTypes[word]
	}
	return t
}

func (p *parser) floatType() string {
	pos := p.next.pos()
	switch bits := p.precision(); {
	case bits == nil:
		return "float8"
	case bits[0] < 1:
		panic(failure(pos, sqlerr.InvalidParameterValue, "precision for type float must be at least 1 bit"))
	case bits[0] > 53:
		panic(failure(pos, sqlerr.InvalidParameterValue, "precision for type float must be less than 54 bits"))
	case bits[0] <= 24:
		return "float4"
	}
	return "float8"
}

// precision parses an optional (n).
func (p *parser) precision() []int {
	if !p.accept("(") {
		return nil
	}
	n := p.smallInteger()
	p.expect(")")
	return []int{n}
}

func (p *parser) typeModifiers() []int {
	if !p.at("(") {
		return nil
	}
	return modifiersOf(parenList(p, p.expr))
}

func modifiersOf(args []ast.Expr) []int {
	modifiers := make([]int, len(args))
	for i, arg := range args {
		pos := ast.Pos(arg.Position())
		literal, ok := arg.(*ast.Literal)
		if !ok {
			panic(malformed(pos, "type modifiers must be integer constants"))
		}
		n, err := strconv.ParseInt(literal.Value, 10, 32)
		if err != nil {
			panic(failure(pos, sqlerr.InvalidTextRepresentation, `invalid input syntax for type integer: "%s"`, literal.Value))
		}
		modifiers[i] = int(n)
	}
	return modifiers
}

// intervalRanges gives each field of an interval the fields that may follow TO.
var intervalRanges = map[string][]string{
	"year":   {"month"},
	"month":  {},
	"day":    {"hour", "minute", "second"},
	"hour":   {"minute", "second"},
	"minute": {"second"},
	"second": {},
}

func (p *parser) intervalQualifier(t *ast.TypeName) {
	ends, ok := intervalRanges[p.tok.key]
	if !ok {
		return
	}
	last := p.take()
	t.IntervalFields = last
	if len(ends) > 0 && p.accept("to") {
		last = p.takeIf(slices.Contains(ends, p.tok.key))
		t.IntervalFields += " to " + last
	}
	if last == "second" {
		t.Modifiers = p.precision()
	}
}

// atTypedLiteral tells TIME '..' and its kin from a column named time.
func (p *parser) atTypedLiteral() bool {
	if !p.atKeywordType() {
		return false
	}
	switch p.next.key {
	case "(":
		return plainTypes[p.tok.key] == "" && !p.at("national")
	case "precision":
		return p.at("double")
	case "varying":
		return p.tok.in("bit", "char", "character", "nchar")
	case "char", "character":
		return p.at("national")
	case "with", "without":
		return p.tok.in("time", "timestamp") && (p.next.key == "without" || p.third().key == "time")
	}
	return p.next.kind == tokString
}

func (p *parser) typedLiteral() ast.Expr {
	t := p.keywordType()
	cast := &ast.Cast{Pos: t.Pos, Expr: p.stringLiteral(), Type: t}
	if t.Name == "interval" && t.Modifiers == nil {
		p.intervalQualifier(t)
	}
	return cast
}

func (p *parser) typedName() ast.TypedName {
	id := p.ident()
	return ast.TypedName{Pos: id.Pos, Name: id.Name, Type: p.typeName()}
}
