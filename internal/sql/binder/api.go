// Package binder turns syntax trees into typed plans.
package binder

import (
	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// Context is what a statement is bound against.
type Context struct {
	Catalog *catalog.Snapshot
	Path    catalog.Path
	Style   *repr.Style
	// Params are the types that the client declared. Nil entries are inferred.
	Params []*repr.Type
	// Inline, if set, picks the materialized views and sinks to expand from
	// their definitions, as plain views always are.
	Inline func(*catalog.Item) bool
}

// Facts is what binding learnt about a statement.
type Facts struct {
	Params []*repr.Type
	// Uses is every object named, also inside expanded views and functions.
	Uses       []repr.ID
	Volatility expr.Volatility
	// Unstable is the first Stable or Volatile call, and Transient the first
	// Transient relation. Either keeps a query from being maintained.
	Unstable, Transient Mention
}

// Mention is a name in a statement. The zero value is none. A name inside a
// view or function has the position at which the statement names that.
type Mention struct {
	Name     string
	Position int
}

// Defined is SQL made ready for the catalog.
type Defined struct {
	Definition *catalog.Definition
	// Named is the objects that the SQL names itself, for catalog.Item.Uses.
	Named []repr.ID
	Facts *Facts
}

// Mutation is an INSERT, UPDATE or DELETE as a query.
type Mutation struct {
	Table *catalog.Item
	// Rows has a row for each row affected. Its Fields are those of RETURNING.
	Rows *plan.Query
	// Old and New give, for each position of the table, an index into the
	// columns of Rows.Root. At a dropped position Old has the stored value and
	// New has NULL. Old is nil for a plain INSERT, and New for DELETE.
	Old, New []int
	// HasOld is, for ON CONFLICT DO UPDATE, the index of a boolean that is true
	// if the row updates and false if it inserts. Otherwise it is -1.
	HasOld int
}

// Check is a CHECK constraint, which a row breaks if Expr is false.
type Check struct {
	Name string
	Expr expr.Expr
}

var errUnbuilt = sqlerr.Unsupported("binding")

// Query binds a SELECT, VALUES or set operation.
func Query(cx *Context, q *ast.Query) (*plan.Query, *Facts, error) { return nil, nil, errUnbuilt }

// Mutate binds an INSERT, UPDATE or DELETE.
func Mutate(cx *Context, s ast.Statement) (*Mutation, *Facts, error) { return nil, nil, errUnbuilt }

// Completion makes a whole row from inputs for the given positions, and defaults for the rest.
func Completion(cx *Context, table *catalog.Item, given []int) (inputs []*expr.Column, row []expr.Expr, facts *Facts, err error) {
	return nil, nil, nil, errUnbuilt
}

// Checks binds a table's CHECK constraints over row, which has a column for each position.
func Checks(cx *Context, table *catalog.Item) (row []*expr.Column, checks []Check, err error) {
	return nil, nil, errUnbuilt
}

// Stored binds the definition of a view, materialized view or sink.
func Stored(cx *Context, item *catalog.Item) (*plan.Query, *Facts, error) {
	return nil, nil, errUnbuilt
}

// Type finds the type that a name means.
func Type(cx *Context, name *ast.TypeName) (*repr.Type, error) { return nil, errUnbuilt }

// Constant binds an expression that reads no relation, and assigns it to a type unless that is nil.
func Constant(cx *Context, e ast.Expr, to *repr.Type) (expr.Expr, *Facts, error) {
	return nil, nil, errUnbuilt
}

// DefineQuery binds the query of a new view, materialized view or sink.
func DefineQuery(cx *Context, q *ast.Query) (*plan.Query, *Defined, error) {
	return nil, nil, errUnbuilt
}

// DefineDefault binds a column's new default. Only the column's Name and Type are read.
func DefineDefault(cx *Context, e *ast.StoredExpr, column catalog.Column) (expr.Expr, *Defined, error) {
	return nil, nil, errUnbuilt
}

// DefineCheck binds a new CHECK of a table, which need not be in the catalog yet.
// The definition's first reference is the table; Named leaves it out.
func DefineCheck(cx *Context, e *ast.StoredExpr, table *catalog.Item) (*Defined, error) {
	return nil, errUnbuilt
}

// DefineFunction binds the body of a new function, in either of its forms.
func DefineFunction(cx *Context, f *ast.CreateFunction, args []repr.Field, result *repr.Type) (*Defined, error) {
	return nil, errUnbuilt
}
