package parser

import (
	"slices"

	"github.com/mzlite/mzlite/internal/sql/ast"
)

// selectCore parses what follows the keyword SELECT, up to ORDER BY.
func (p *parser) selectCore(pos ast.Pos) *ast.Select {
	s := &ast.Select{Pos: pos}
	s.Distinct = p.acceptAny("distinct", "all") == "distinct"
	if s.Distinct && p.accept("on") {
		s.DistinctOn = parenList(p, p.expr)
	}
	if s.Distinct || !p.tok.endsTarget() {
		s.Targets = commaList(p, p.target)
	}
	if p.accept("into") {
		p.into(s)
	}
	if p.accept("from") {
		s.From = commaList(p, p.tableExpr)
	}
	s.Where = p.exprAfter("where")
	if p.acceptClause("group", "by") {
		s.GroupDistinct = p.acceptAny("distinct", "all") == "distinct"
		s.GroupBy = commaList(p, p.groupItem)
	}
	s.Having = p.exprAfter("having")
	if p.accept("window") {
		s.Windows = commaList(p, p.windowDefinition)
	}
	return s
}

// endsTarget reports whether the token may follow an output column.
func (t *token) endsTarget() bool {
	switch t.key {
	case ",", ")", ";", "from", "into", "where", "group", "having", "window", "union", "intersect", "except",
		"order", "limit", "offset", "fetch", "for", "on", "returning", "with":
		return true
	}
	return t.kind == tokEnd
}

func (p *parser) target() ast.Target {
	t := ast.Target{Pos: p.pos()}
	if p.accept("*") {
		t.Expr = &ast.ColumnRef{Pos: t.Pos, Star: true}
		return t
	}
	t.Expr = p.exprAbove(precNone, beforeLabel)
	if p.acceptAs() || p.tok.isLabel() && !p.tok.keyword.NeedsAS {
		t.Alias = p.label()
	}
	return t
}

// acceptAs takes the AS before an alias.
func (p *parser) acceptAs() bool { return !p.atAsOf() && p.accept("as") }

func (p *parser) groupItem() ast.Expr {
	pos := p.pos()
	switch {
	case p.acceptPhrase("( )"):
		return &ast.GroupingSet{Pos: pos, Kind: ast.EmptyGrouping}
	case p.next.key == "(" && p.accept("rollup"):
		return &ast.GroupingSet{Pos: pos, Kind: ast.Rollup, Items: parenList(p, p.expr)}
	case p.next.key == "(" && p.accept("cube"):
		return &ast.GroupingSet{Pos: pos, Kind: ast.Cube, Items: parenList(p, p.expr)}
	case p.acceptPhrase("grouping sets"):
		defer p.leave(p.enter())
		return &ast.GroupingSet{Pos: pos, Kind: ast.GroupingSets, Items: parenList(p, p.groupItem)}
	}
	return p.expr()
}

// selectInto is an INTO clause, and the SELECT that has it.
type selectInto struct {
	core  *ast.Select
	table *ast.CreateTableAs
}

func (p *parser) into(core *ast.Select) {
	table := &ast.CreateTableAs{}
	if p.next.isName() {
		table.Temporary = p.temporary()
	}
	p.acceptTableKeyword()
	table.Name = p.objectName()
	p.intos = append(p.intos, selectInto{core, table})
}

// claimInto turns a statement's query into CREATE TABLE AS if its first SELECT
// has INTO. That is the only place for one.
func (p *parser) claimInto(s ast.Statement) ast.Statement {
	q, ok := s.(*ast.Query)
	if !ok || len(p.intos) == 0 {
		return s
	}
	first := q.Body
	for op, ok := first.(*ast.SetOp); ok; op, ok = first.(*ast.SetOp) {
		first = op.Left.Body
	}
	i := slices.IndexFunc(p.intos, func(into selectInto) bool { return into.core == first })
	if i < 0 {
		return s
	}
	table := p.intos[i].table
	table.Span, table.Query = q.Span, q
	p.intos = slices.Delete(p.intos, i, i+1)
	return table
}

func (p *parser) refuseUnclaimedInto() {
	if len(p.intos) > 0 {
		panic(malformed(p.intos[0].table.Name.Pos, "SELECT ... INTO is not allowed here"))
	}
}
