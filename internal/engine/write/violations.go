package write

import (
	"strings"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// shownBytes is how much of each value an error's detail quotes.
const shownBytes = 64

// show lists the names of some of the table's columns, and their values, which are cols.
func (t *Table) show(positions []int, cols []repr.Vector, row int) (names, values string) {
	var nameList, valueList []string
	for i, position := range positions {
		column, text := t.table.Columns[position], "null"
		if d := cols[i].Datum(row); !d.Null {
			text = string(column.Type.AppendText(nil, d, t.statement.Env.Style))
		}
		if len(text) > shownBytes {
			text = strings.ToValidUTF8(text[:shownBytes], "") + "..."
		}
		nameList, valueList = append(nameList, ast.QuoteIdent(column.Name)), append(valueList, text)
	}
	return strings.Join(nameList, ", "), strings.Join(valueList, ", ")
}

func (t *Table) failingRow(e *sqlerr.Error, rows repr.Batch, row int) *sqlerr.Error {
	e.Table = t.table.Name
	visible := t.table.Visible()
	_, values := t.show(visible, rows.Project(visible).Cols, row)
	return e.WithDetail("Failing row contains (%s).", values)
}

func (t *Table) nullViolation(column catalog.Column, rows repr.Batch, row int) error {
	e := sqlerr.New(sqlerr.NotNullViolation, `null value in column "%s" of relation "%s" violates not-null constraint`, column.Name, t.table.Name)
	if t.existing {
		e = sqlerr.New(sqlerr.NotNullViolation, `column "%s" of relation "%s" contains null values`, column.Name, t.table.Name)
	}
	e.Column = column.Name
	return t.failingRow(e, rows, row)
}

func (t *Table) checkViolation(name string, rows repr.Batch, row int) error {
	e := sqlerr.New(sqlerr.CheckViolation, `new row for relation "%s" violates check constraint "%s"`, t.table.Name, name)
	if t.existing {
		e = sqlerr.New(sqlerr.CheckViolation, `check constraint "%s" of relation "%s" is violated by some row`, name, t.table.Name)
	}
	e.Constraint = name
	return t.failingRow(e, rows, row)
}

func (t *Table) uniqueViolation(c catalog.Constraint, keys repr.Batch, row int) error {
	e, state := sqlerr.New(sqlerr.UniqueViolation, `duplicate key value violates unique constraint "%s"`, c.Name), "already exists"
	if t.existing {
		e, state = sqlerr.New(sqlerr.UniqueViolation, `could not create unique index "%s"`, c.Name), "is duplicated"
	}
	e.Table, e.Constraint = t.table.Name, c.Name
	names, values := t.show(c.Positions, keys.Cols, row)
	return e.WithDetail("Key (%s)=(%s) %s.", names, values, state)
}

func (t *Table) missingKey(c catalog.Constraint, keys repr.Batch, row int) error {
	e := sqlerr.New(sqlerr.ForeignKeyViolation, `insert or update on table "%s" violates foreign key constraint "%s"`, t.table.Name, c.Name)
	e.Table, e.Constraint = t.table.Name, c.Name
	names, values := t.show(c.Positions, keys.Cols, row)
	return e.WithDetail(`Key (%s)=(%s) is not present in table "%s".`, names, values, t.statement.Txn.Catalog.Item(c.References).Name)
}

func (t *Table) stillReferenced(r referrer, keys repr.Batch, row int) error {
	e := sqlerr.New(sqlerr.ForeignKeyViolation, `update or delete on table "%s" violates foreign key constraint "%s" on table "%s"`,
		t.table.Name, r.key.Name, r.table.Name)
	e.Table, e.Constraint = r.table.Name, r.key.Name
	names, values := t.show(r.key.Referenced, keys.Cols, row)
	return e.WithDetail(`Key (%s)=(%s) is still referenced from table "%s".`, names, values, r.table.Name)
}
