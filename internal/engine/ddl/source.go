package ddl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sources/format"
	"github.com/mzlite/mzlite/internal/sources/generator"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/internal/sql/binder"
	"github.com/mzlite/mzlite/internal/storage/persist"
)

func (e *editor) createSource(s *ast.CreateSource) error {
	source, err := e.newItem(catalog.KindSource, s.Name, false)
	if err != nil {
		return e.unless(s.IfNotExists, err, sqlerr.DuplicateTable)
	}
	source.Shard, source.Start, source.Source = persist.NewShardID(), e.Time, &catalog.Source{}
	switch connector := s.Connector.(type) {
	case *ast.FileConnector:
		err = e.defineFile(source, s, connector.Path)
	case *ast.LoadGenerator:
		err = e.defineGenerator(source, s, connector.Name)
	}
	if err != nil {
		return sqlerr.From(err).At(s.Connector.Position())
	}
	source.Uses = withEnums(nil, source.Types()...)
	e.put(source)
	return checkColumns(source.Columns)
}

func invalidOption(option ast.Option, wanted string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s must be %s", strings.ToUpper(option.Name), wanted).At(option.Position())
}

func (e *editor) defineFile(item *catalog.Item, s *ast.CreateSource, path string) (err error) {
	if err := onlyOptions(s.Options, "tail"); err != nil {
		return err
	}
	if s.Format == "" || s.ForAllTables {
		return sqlerr.New(sqlerr.SyntaxError, "a file source takes FORMAT JSON, TEXT or CSV, and has no subsources")
	}
	source := item.Source
	source.File, source.Format = &catalog.FileSource{}, &catalog.Format{Name: strings.Clone(s.Format), Header: s.Header, Zone: e.Bind.Style.Zone.String()}
	for _, option := range s.Options {
		var ok bool
		if source.File.Tail, ok = option.Bool(); !ok {
			return invalidOption(option, "true or false")
		}
	}
	if source.File.Path, err = e.Files.Relative(strings.Clone(path)); err != nil {
		return err
	}
	first, err := e.Files.First(source)
	if err != nil {
		return err
	}
	if item.Columns, err = e.listedColumns(s); err != nil {
		return err
	}
	if s.Format == format.CSV {
		return e.defineCSV(item, first)
	}
	// A list of names alone renames the format's one column.
	typed := slices.ContainsFunc(s.Columns, func(c ast.TypedName) bool { return c.Type != nil })
	whole := map[string]repr.Field{format.JSON: {Name: "data", Type: repr.JSONB}, format.Text: {Name: "text", Type: repr.Text}}[s.Format]
	switch {
	case s.Format == format.JSON && typed:
		source.Format.Fields = item.Names(item.Visible())
	case len(s.Columns) > 1:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "FORMAT %s gives one column here", strings.ToUpper(s.Format)).
			WithHint("To fill columns from JSON fields, give each a type.")
	case !typed:
		item.Columns, err = renamed([]repr.Field{whole}, s.Columns)
	}
	if doubt := format.Doubt(source.Format, first); doubt != "" {
		e.notice("%s", doubt)
	}
	return err
}

// listedColumns is a source's column list. A column without a type is text.
func (e *editor) listedColumns(s *ast.CreateSource) ([]catalog.Column, error) {
	columns := make([]catalog.Column, len(s.Columns))
	for i, listed := range s.Columns {
		columns[i] = catalog.Column{Name: strings.Clone(listed.Name), Type: repr.Text}
		if listed.Type == nil {
			continue
		}
		var err error
		if columns[i].Type, err = binder.Type(&e.Bind, listed.Type); err != nil {
			return nil, err
		}
		if err := storable(listed.Name, columns[i].Type); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func renamed(fields []repr.Field, listed []ast.TypedName) ([]catalog.Column, error) {
	names := make([]ast.Ident, len(listed))
	for i, column := range listed {
		if column.Type != nil {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "this source's columns can be renamed, but not given types").At(column.Position())
		}
		names[i] = ast.Ident{Pos: column.Pos, Name: column.Name}
	}
	return columnsOf(fields, names)
}

func (e *editor) defineCSV(item *catalog.Item, first []byte) error {
	f := item.Source.Format
	f.Fields = item.Names(item.Visible())
	if !f.Header || first == nil {
		if len(f.Fields) > 0 {
			return nil
		}
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a CSV source takes its columns from a list or a header, and has neither").
			WithHint("List the columns after the source's name or, once the file has a header, say FORMAT CSV WITH HEADER.")
	}
	layout, err := format.Match(f.Fields, first)
	if err == nil && !layout.ByName {
		e.notice("the header names other columns, so its fields are taken in order: %s", strings.Join(layout.Headings, ", "))
	}
	if err != nil || len(f.Fields) > 0 {
		return err
	}
	for i, heading := range layout.Headings {
		name := cmp.Or(strings.ToValidUTF8(heading[:min(len(heading), maxNameLength)], ""), "column"+strconv.Itoa(i+1))
		item.Columns = append(item.Columns, catalog.Column{Name: name, Type: repr.Text})
	}
	f.Fields = item.Names(item.Visible())
	return nil
}

func (e *editor) defineGenerator(item *catalog.Item, s *ast.CreateSource, name string) (err error) {
	kind, known := generator.Kinds[name]
	several := len(kind.Outputs) > 1
	switch {
	case !known:
		return sqlerr.Unsupported("LOAD GENERATOR " + strings.ToUpper(name))
	case s.Format != "":
		return sqlerr.New(sqlerr.SyntaxError, "a load generator takes no FORMAT")
	case several && (!s.ForAllTables || len(s.Columns) > 0):
		return sqlerr.New(sqlerr.SyntaxError, "LOAD GENERATOR %s fills several tables", strings.ToUpper(name)).
			WithHint("End the statement with FOR ALL TABLES, and list no columns.")
	case !several && s.ForAllTables:
		return sqlerr.New(sqlerr.SyntaxError, "LOAD GENERATOR %s has no subsources", strings.ToUpper(name))
	}
	if item.Source.Generator, err = generatorConfig(name, s.Options); err != nil {
		return err
	}
	if !several {
		item.Columns, err = renamed(kind.Outputs[0].Columns, s.Columns)
		return err
	}
	e.put(item.Clone()) // So that no subsource takes its name.
	for _, output := range kind.Outputs {
		sub := e.ownedItem(item, catalog.KindSource, output.Name)
		sub.Shard, sub.Start, sub.Source = persist.NewShardID(), e.Time, &catalog.Source{}
		if sub.Columns, err = columnsOf(output.Columns, nil); err != nil {
			return err
		}
		if err := e.checkFree(sub); err != nil {
			return err
		}
		e.put(sub)
		item.Source.Outputs = append(item.Source.Outputs, sub.ID)
	}
	return nil
}

func generatorConfig(name string, options []ast.Option) (*catalog.GeneratorSource, error) {
	const tick, cardinality = "tick interval", "max cardinality"
	known := []string{tick}
	if name == "counter" {
		known = append(known, cardinality)
	}
	if err := onlyOptions(options, known...); err != nil {
		return nil, err
	}
	config := &catalog.GeneratorSource{Name: strings.Clone(name), Tick: time.Second}
	for _, option := range options {
		if option.Name == cardinality {
			var err error
			if config.MaxCardinality, err = strconv.ParseInt(option.Value, 10, 64); err != nil || config.MaxCardinality <= 0 {
				return nil, invalidOption(option, "a positive integer")
			}
			continue
		}
		var err error
		if config.Tick, err = Duration(option); err != nil {
			return nil, err
		} else if config.Tick == 0 {
			return nil, invalidOption(option, "positive")
		}
	}
	return config, nil
}
