package binder

import (
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// Defined is SQL made ready for the catalog.
type Defined struct {
	Definition *catalog.Definition
	// Named is the objects that the SQL names itself, for catalog.Item.Uses. It
	// includes the index of a primary key on which a GROUP BY relies.
	Named []repr.ID
	Facts *Facts
}

// define binds SQL while recording what its names mean.
func define(cx *Context, sql string, bind func(*binder)) (*Defined, error) {
	from := statement(cx)
	from.style, from.recording = timeless(from.style.Zone), true
	lasting := *cx
	lasting.Params, lasting.Inline = nil, nil
	facts, err := run(&lasting, from, bind)
	if err != nil {
		return nil, err
	}
	d := &catalog.Definition{SQL: strings.Clone(sql), Zone: from.style.Zone.String(), References: []catalog.Reference{}}
	for _, r := range from.recorded {
		r.Name = slices.Clone(r.Name)
		for i, part := range r.Name {
			r.Name[i] = strings.Clone(part) // Or it would keep the whole statement alive.
		}
		d.References = append(d.References, *r)
	}
	return &Defined{Definition: d, Named: from.named, Facts: facts}, nil
}

// ownName is what a CHECK called its table, or a function itself: the name of the first reference.
func ownName(d *catalog.Definition) string {
	if len(d.References) == 0 {
		return ""
	}
	return d.References[0].Name[0]
}

// DefineQuery binds the query of a new view, materialized view or sink.
func DefineQuery(cx *Context, q *ast.Query) (bound *plan.Query, d *Defined, err error) {
	d, err = define(cx, q.Text, func(b *binder) { bound = b.finish(b.query(q)) })
	return bound, d, err
}

// DefineDefault binds a column's new default. Only the column's Name and Type are read.
func DefineDefault(cx *Context, e *ast.StoredExpr, column catalog.Column) (value expr.Expr, d *Defined, err error) {
	d, err = define(cx, e.Text, func(b *binder) { value = b.finishScalar(b.defaultValue(e.Expr, &column), e) })
	return value, d, err
}

// DefineCheck binds a new CHECK of a table, which need not be in the catalog yet.
// The definition's first reference is the table; Named leaves it out.
func DefineCheck(cx *Context, e *ast.StoredExpr, table *catalog.Item) (*Defined, error) {
	return define(cx, e.Text, func(b *binder) {
		b.origin.record(table, []string{table.Name})
		b.checkOf(e.Expr, table, table.Name, rowOf(table))
	})
}

func (b *binder) checkOf(e ast.Expr, item *catalog.Item, name string, row []*expr.Column) expr.Expr {
	return b.rowCondition(e, item, name, row, "check constraints", "CHECK")
}

// rowCondition binds a condition on one row of a table that goes by the given name.
func (b *binder) rowCondition(e ast.Expr, item *catalog.Item, name string, row []*expr.Column, clauseName, construct string) expr.Expr {
	b.level.show(b.declareRelation(item, &ast.TableRef{Name: ast.ObjectName{Name: name}}, row))
	b.in(clauseName, 0)
	return b.finishScalar(b.condition(e, construct), e)
}

// DefineFunction binds the body of a new function, in either of its forms. The
// definition's first reference has no ID: it is the name that qualifies arguments.
func DefineFunction(cx *Context, f *ast.CreateFunction, args []repr.Field, result *repr.Type) (*Defined, error) {
	var sql string
	if f.Return != nil {
		sql = f.Return.Text
	} else {
		sql = f.Body.Value
	}
	return define(cx, sql, func(b *binder) {
		b.origin.recorded = []*catalog.Reference{{Space: catalog.Functions, Name: []string{f.Name.Name}}}
		var syntax ast.Node
		if f.Return != nil {
			syntax = f.Return.Expr
		} else {
			// Positions in the body are not those of the statement.
			b.origin.expansions, b.origin.at = 1, f.Body.Position()
			syntax = parseQuery(sql)
		}
		values := make([]expr.Expr, len(args))
		for i, arg := range args {
			values[i] = &expr.Column{Name: arg.Name, T: arg.Type}
		}
		b.finished(b.functionBody(syntax, f.Name.Name, args, values, result))
	})
}
