// Package introspection declares the system relations.
//
// Most are ordinary views over the registers, which are collections like any
// other. So a statement sees the catalog, the statistics and the users' data as
// of one time, and a materialized view or sink can follow any of them.
package introspection

import (
	"fmt"
	"strings"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/compute/durable"
	"github.com/mzlite/mzlite/internal/metrics"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/sinks"
	"github.com/mzlite/mzlite/internal/sources"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/internal/sql/binder"
	"github.com/mzlite/mzlite/internal/sql/parser"
)

// A view's id is part of the format, since users' views refer to it.
type view struct {
	id     repr.ID
	schema repr.ID
	name   string
	sql    string
}

const (
	header  = "id, oid, schema_id, name"
	objects = " FROM mz_internal.mz_catalog_raw"
	// usersSources leaves out the registers, which count nothing.
	usersSources = "o.type = 'source' AND o.subtype <> 'log'"
)

var (
	sourceStatistics = statistics(sources.Counters, &sources.Statistics, usersSources)
	sinkStatistics   = statistics(sinks.Register, &sinks.Statistics, "o.type = 'sink'")
)

var views = []view{
	{-100, catalog.MzCatalog, "mz_objects", "SELECT " + header + ", type" + objects + " WHERE type <> 'schema'"},
	{-101, catalog.MzCatalog, "mz_schemas", "SELECT id, oid, NULL::text AS database_id, name" + objects + " WHERE type = 'schema'"},
	{-102, catalog.MzCatalog, "mz_tables", "SELECT " + header + objects + " WHERE type = 'table'"},
	{-103, catalog.MzCatalog, "mz_views", "SELECT " + header + ", definition->'query'->>'sql' AS definition" + objects + " WHERE type = 'view'"},
	{-104, catalog.MzCatalog, "mz_materialized_views", "SELECT " + header +
		", NULL::text AS cluster_id, definition->'query'->>'sql' AS definition" + objects + " WHERE type = 'materialized-view'"},
	{-105, catalog.MzCatalog, "mz_indexes", "SELECT id, oid, name, 'u' || (definition->>'owner') AS on_id" + objects + " WHERE type = 'index'"},
	{-106, catalog.MzCatalog, "mz_sources", "SELECT " + header + `, subtype AS type, NULL::text AS connection_id, NULL::text AS size,
		CASE WHEN subtype = 'file' THEN 'none' END AS envelope_type, NULL::text AS key_format,
		definition->'source'->'format'->>'name' AS value_format` + objects + " WHERE type = 'source'"},
	{-107, catalog.MzCatalog, "mz_sinks", "SELECT " + header + ", subtype AS type" + objects + " WHERE type = 'sink'"},

	{-120, catalog.MzInternal, "mz_storage_shards", "SELECT id AS object_id, shard_id" + objects + " WHERE shard_id IS NOT NULL"},
	{-121, catalog.MzInternal, "mz_source_statuses", `SELECT o.id, o.name, o.subtype AS type, s.last_status_change_at,
		coalesce(s.status, 'created') AS status, s.error, s.details` + objects + ` o
		LEFT JOIN mz_internal.mz_source_statuses_raw s ON s.id = o.id WHERE ` + usersSources},
	{-122, catalog.MzInternal, "mz_source_statistics_raw", "SELECT o.id" + sourceStatistics},
	{-123, catalog.MzInternal, "mz_source_statistics", "SELECT o.id" + sourceStatistics},
	{-124, catalog.MzInternal, "mz_sink_statistics_raw", "SELECT o.id" + sinkStatistics},
	{-125, catalog.MzInternal, "mz_sink_statistics", "SELECT o.id" + sinkStatistics},

	{-140, catalog.Introspection, "source_statistics_raw", "SELECT o.id, o.name" + sourceStatistics},
	{-141, catalog.Introspection, "source_statistics", "SELECT o.id, o.name" + sourceStatistics},
	{-142, catalog.Introspection, "sink_statistics_raw", "SELECT o.id, o.name" + sinkStatistics},
	{-143, catalog.Introspection, "sink_statistics", "SELECT o.id, o.name" + sinkStatistics},
}

// statistics is the rest of a query that has a row for each object from its
// creation on: until one is stored, that of the statistics' first values.
func statistics(register *catalog.Item, table *metrics.Table, which string) string {
	var sql strings.Builder
	sql.WriteString(", NULL::text AS replica_id")
	for _, s := range table.Statistics {
		if s.First.Null {
			fmt.Fprintf(&sql, ", s.%s", s.Name)
		} else {
			fmt.Fprintf(&sql, ", coalesce(s.%[1]s, %[2]s) AS %[1]s", s.Name, ast.QuoteLiteral(string(s.Type.AppendText(nil, s.First, repr.DefaultStyle))))
		}
	}
	fmt.Fprintf(&sql, "%s o LEFT JOIN mz_internal.%s s ON s.id = o.id WHERE %s", objects, register.Name, which)
	return sql.String()
}

// Items is every system object: the schemas, the registers and the views.
func Items(moreRegisters ...*catalog.Item) ([]*catalog.Item, error) {
	items := append(catalog.SystemSchemas(), catalog.Objects,
		sources.Bindings, sources.Checkpoints, sources.Counters, sources.Statuses, sinks.Register, durable.Register)
	items = append(items, moreRegisters...)
	for _, c := range computedRelations {
		items = append(items, &catalog.Item{ID: c.id, Kind: catalog.KindSource, Schema: c.schema, Name: c.name, Columns: c.columns})
	}
	cx := &binder.Context{Catalog: catalog.Empty().With(items...)}
	for _, v := range views {
		item, err := v.item(cx)
		if err != nil {
			return nil, fmt.Errorf("system view %s: %w", v.name, err)
		}
		items = append(items, item)
	}
	return items, nil
}

func (v view) item(cx *binder.Context) (*catalog.Item, error) {
	syntax, err := parser.ParseQuery(v.sql)
	if err != nil {
		return nil, err
	}
	query, facts, err := binder.Query(cx, syntax)
	if err != nil {
		return nil, err
	}
	item := &catalog.Item{ID: v.id, Kind: catalog.KindView, Schema: v.schema, Name: v.name, Query: &catalog.Definition{SQL: v.sql}, Uses: facts.Uses}
	for _, field := range query.Fields {
		item.Columns = append(item.Columns, catalog.Column{Name: field.Name, Type: field.Type})
	}
	return item, nil
}
