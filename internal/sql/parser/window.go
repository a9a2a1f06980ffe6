package parser

import (
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

var frameModes = map[string]ast.FrameMode{"range": ast.FrameRange, "rows": ast.FrameRows, "groups": ast.FrameGroups}

func (p *parser) windowDefinition() *ast.Window {
	name := p.name()
	p.expect("as")
	w := p.windowSpecification()
	w.Name = name
	return w
}

func (p *parser) windowSpecification() *ast.Window {
	w := &ast.Window{Pos: p.pos()}
	p.expect("(")
	if p.tok.isName() && !p.tok.in("partition", "range", "rows", "groups") {
		w.Base = p.take()
	}
	if p.acceptClause("partition", "by") {
		w.PartitionBy = commaList(p, p.expr)
	}
	w.OrderBy = p.orderBy()
	if _, ok := frameModes[p.tok.key]; ok {
		w.Frame = p.frame()
	}
	p.expect(")")
	return w
}

func (p *parser) frame() *ast.Frame {
	f := &ast.Frame{Pos: p.pos()}
	f.Mode = frameModes[p.take()]
	between := p.accept("between")
	f.Start = p.frameBound()
	f.End = ast.FrameBound{Pos: f.Start.Pos, Kind: ast.CurrentRow}
	if between {
		p.expect("and")
		f.End = p.frameBound()
	}
	checkFrame(f, between)
	switch {
	case !p.accept("exclude"), p.acceptClause("no", "others"):
	case p.acceptClause("current", "row"):
		f.Exclude = ast.ExcludeCurrentRow
	case p.accept("group"):
		f.Exclude = ast.ExcludeGroup
	default:
		p.expect("ties")
		f.Exclude = ast.ExcludeTies
	}
	return f
}

func (p *parser) frameBound() ast.FrameBound {
	bound := ast.FrameBound{Pos: p.pos()}
	switch {
	case p.acceptPhrase("unbounded preceding"):
		bound.Kind = ast.UnboundedPreceding
	case p.acceptPhrase("unbounded following"):
		bound.Kind = ast.UnboundedFollowing
	case p.acceptPhrase("current row"):
		bound.Kind = ast.CurrentRow
	default:
		bound.Kind, bound.Offset = ast.OffsetPreceding, p.expr()
		if p.expectAny("preceding", "following") == "following" {
			bound.Kind = ast.OffsetFollowing
		}
	}
	return bound
}

func checkFrame(f *ast.Frame, between bool) {
	var problem string
	pos := f.End.Pos
	switch start, end := f.Start.Kind, f.End.Kind; {
	case start == ast.UnboundedFollowing:
		pos, problem = f.Start.Pos, "frame start cannot be UNBOUNDED FOLLOWING"
	case end == ast.UnboundedPreceding:
		problem = "frame end cannot be UNBOUNDED PRECEDING"
	case start <= end:
		return
	case start == ast.CurrentRow:
		problem = "frame starting from current row cannot have preceding rows"
	case between:
		problem = "frame starting from following row cannot have preceding rows"
	default:
		problem = "frame starting from following row cannot end with current row"
	}
	panic(failure(pos, sqlerr.WindowingError, "%s", problem))
}
