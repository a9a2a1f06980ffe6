package ddl

import (
	"fmt"
	"slices"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/internal/sql/binder"
	"github.com/mzlite/mzlite/internal/sql/parser"
	"github.com/mzlite/mzlite/internal/storage/persist"
)

func (e *editor) createView(s *ast.CreateView) error {
	if err := onlyOptions(s.Options); err != nil {
		return err
	}
	if s.Materialized && s.OrReplace {
		return sqlerr.Unsupported("CREATE OR REPLACE MATERIALIZED VIEW")
	}
	query, defined, err := binder.DefineQuery(&e.Bind, s.Query)
	if err != nil {
		return err
	}
	kind, temporary := catalog.KindMaterializedView, s.Temporary
	if !s.Materialized {
		kind, temporary = catalog.KindView, s.Temporary || e.usesTemporary(defined)
	}
	view, taken := e.newItem(kind, s.Name, temporary)
	if view == nil || taken != nil && !s.OrReplace {
		return e.unless(s.IfNotExists, taken, sqlerr.DuplicateTable)
	}
	if err := define(view, query.Fields, s.Columns, defined); err != nil {
		return err
	}
	switch {
	case taken != nil:
		return e.replaceView(e.catalog().Named(catalog.Relations, view.Schema, view.Name)[0], view)
	case s.Materialized:
		if err := e.maintain(view, defined); err != nil {
			return err
		}
	case temporary && !s.Temporary:
		e.notice(sqlerr.SuccessfulCompletion, `view "%s" will be a temporary view`, view.Name)
	}
	e.put(view)
	return nil
}

func define(item *catalog.Item, fields []repr.Field, names []ast.Ident, defined *binder.Defined) (err error) {
	item.Query, item.Uses = defined.Definition, withEnums(defined.Named, repr.TypesOf(fields)...)
	item.Columns, err = columnsOf(fields, names)
	return err
}

func (e *editor) usesTemporary(defined *binder.Defined) bool {
	return slices.ContainsFunc(defined.Named, func(id repr.ID) bool { return e.catalog().Item(id).Temporary })
}

// maintain gives an item a shard, if its query can be kept up to date.
func (e *editor) maintain(item *catalog.Item, defined *binder.Defined) error {
	if call := defined.Facts.Unstable; call.Name != "" {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s cannot be maintained: its value can change when no input does", call.Name).
			WithHint("Store the value in a table, or use it in a plain view or query over the %s.", item.Kind).At(call.Position)
	}
	if e.usesTemporary(defined) && !item.Temporary {
		return sqlerr.New(sqlerr.FeatureNotSupported, "a %s must not use temporary objects", item.Kind)
	}
	item.Shard, item.Start = persist.NewShardID(), e.Time
	return nil
}

// mirror makes an item hold all the rows of a relation.
func (e *editor) mirror(item, relation *catalog.Item) error {
	all, err := parser.ParseQuery("SELECT * FROM " + ast.QuoteIdent(e.catalog().Item(relation.Schema).Name) + "." + ast.QuoteIdent(relation.Name))
	if err != nil {
		return err
	}
	query, defined, err := binder.DefineQuery(&e.Bind, all)
	if err != nil {
		return err
	}
	defined.Facts.Unstable.Position = 0
	if err := define(item, query.Fields, nil, defined); err != nil {
		return err
	}
	return e.maintain(item, defined)
}

func (e *editor) createSink(s *ast.CreateSink) error {
	if err := onlyOptions(s.Options); err != nil {
		return err
	}
	from, err := e.readable(s.From)
	if err != nil {
		return err
	}
	sink, err := e.newItem(catalog.KindSink, s.Name, false)
	if err != nil {
		return e.unless(s.IfNotExists, err, sqlerr.DuplicateTable)
	}
	if err := e.mirror(sink, from); err != nil {
		return err
	}
	e.put(sink)
	e.notice(sqlerr.SuccessfulCompletion, `sink "%s" writes to shard %s`, sink.Name, sink.Shard)
	return nil
}

// replaceView keeps the old view's identity, and may only add columns at the end.
func (e *editor) replaceView(old, view *catalog.Item) error {
	if old.Kind != catalog.KindView {
		return wrongKind(old, catalog.KindView)
	}
	if len(view.Columns) < len(old.Columns) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch now := &view.Columns[i]; {
		case now.Name != was.Name:
			return sqlerr.New(sqlerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, was.Name, now.Name)
		case !now.Type.Same(was.Type) || now.Type.Typmod() != was.Type.Typmod():
			return sqlerr.New(sqlerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`, was.Name, was.Type.Format(), now.Type.Format())
		default:
			now.Comment = was.Comment
		}
	}
	return e.replace(old, view)
}

// replace gives an object a new definition, unless something is kept up to date from it.
func (e *editor) replace(old, replacement *catalog.Item) error {
	above := append(e.catalog().Above(old.ID), old)
	for _, user := range above {
		if user.Maintained() {
			return sqlerr.Unsupported(fmt.Sprintf("replacing a %s from which %s is maintained", old.Kind, describe(user))).
				WithHint("Drop %s first.", describe(user))
		}
		if slices.Contains(replacement.Uses, user.ID) && user.Kind != catalog.KindTable {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "%s would be defined by itself", describe(old))
		}
	}
	replacement.ID, replacement.Comment = old.ID, old.Comment
	e.put(replacement)
	return nil
}
