package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/internal/sql/parser"
)

// functions is an execution as SQL's functions see it. It implements expr.Session.
type functions execution

func (f *functions) Context() context.Context    { return f.ctx }
func (f *functions) TransactionStart() time.Time { return f.env.Style.Now }
func (f *functions) StatementStart() time.Time   { return f.started }
func (f *functions) User() string                { return f.settings.User() }
func (f *functions) Database() string            { return f.settings.Database() }
func (f *functions) BackendPID() int32           { return f.pid }

func (f *functions) ReadTime() (repr.Time, error) {
	if f.asOf != 0 {
		return f.asOf, nil
	}
	t := f.useStore()
	if err := t.RoundTime(f.ctx); err != nil {
		return 0, err
	}
	if t.Time() != t.Time().Floor() {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "this transaction reads between two milliseconds, so its time cannot be shown").
			WithHint("Call mz_now() in the transaction's first query.")
	}
	return t.Time(), nil
}

func (f *functions) Schemas(implicit bool) []string {
	var names []string
	if implicit {
		names = []string{f.temporary, "pg_catalog"}
	}
	for _, name := range f.settings.SearchPath() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return f.catalog().SchemaNamed(name) == nil })
}

func (f *functions) Setting(name string) (string, error) {
	setting, err := f.settings.Get(name)
	return setting.Value, err
}

func (f *functions) Set(name, value string, local bool) error {
	return f.changeSettings(func() error { return f.settings.Set(name, value, local) })
}

func (f *functions) relationNamed(name string) (*catalog.Item, error) {
	parsed, err := parser.ParseName(name)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	}
	return f.catalog().Relation(f.path(), parsed.Parts())
}

func (f *functions) SerialSequence(tableName, columnName string) (string, error) {
	table, err := f.relationNamed(tableName)
	if err != nil {
		return "", err
	}
	position := table.Position(columnName)
	if position < 0 {
		return "", sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, columnName, table.Name)
	}
	column := table.Columns[position]
	feeders := []repr.ID{column.Sequence}
	if column.Default != nil {
		for _, reference := range column.Default.References {
			feeders = append(feeders, reference.ID)
		}
	}
	for _, id := range feeders {
		if item := f.catalog().Item(id); item != nil && item.Sequence != nil && item.Owner == table.ID {
			return ast.QuoteIdent(f.catalog().Item(item.Schema).Name) + "." + ast.QuoteIdent(item.Name), nil
		}
	}
	return "", nil
}

func (f *functions) Sequence(name string) (repr.ID, error) {
	item, err := f.relationNamed(name)
	if err != nil {
		return 0, err
	}
	_, err = f.sequence(item.ID)
	return item.ID, err
}

func (f *functions) sequence(id repr.ID) (*catalog.Item, error) {
	switch item := f.catalog().Item(id); {
	case item == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "the sequence does not exist any more")
	case item.Sequence == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a sequence`, item.Name)
	default:
		return item, nil
	}
}

func (f *functions) writableSequence(id repr.ID, function string) (*catalog.Item, error) {
	item, err := f.sequence(id)
	if err == nil && !item.Temporary {
		err = f.mayWrite(function)
	}
	return item, err
}

func (f *functions) NextValue(id repr.ID) (int64, error) {
	item, err := f.writableSequence(id, "nextval()")
	if err != nil {
		return 0, err
	}
	value, err := f.engine.sequences.Next(f.ctx, item)
	if err == nil {
		f.lastValues[id], f.lastSequence = value, id
	}
	return value, err
}

func (f *functions) CurrentValue(id repr.ID) (int64, error) {
	asked := cmp.Or(id, f.lastSequence)
	if value, ok := f.lastValues[asked]; ok && f.catalog().Item(asked) != nil {
		return value, nil
	}
	if item := f.catalog().Item(id); item != nil {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `currval of sequence "%s" is not yet defined in this session`, item.Name)
	}
	return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
}

func (f *functions) SetValue(id repr.ID, value int64, called bool) error {
	item, err := f.writableSequence(id, "setval()")
	if err == nil {
		err = f.engine.sequences.Set(f.ctx, item, value, called)
	}
	if err == nil && called {
		f.lastValues[id] = value
	}
	return err
}
