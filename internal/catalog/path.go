package catalog

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// Path is how a session finds unqualified names.
type Path struct {
	// Database is the name that the client asked for, which may qualify a name.
	Database string
	// Temporary names the session's own schema, which need not exist yet.
	Temporary string
	// Search is search_path. Schemas that do not exist are passed over.
	Search []string
}

// Searched is the schemas in which a name is looked for, in order. The
// introspection schema comes last, so that users may have its names too.
func (s *Snapshot) Searched(path Path) []repr.ID {
	ids := make([]repr.ID, 0, len(path.Search)+4)
	if temporary := s.SchemaNamed(path.Temporary); temporary != nil {
		ids = append(ids, temporary.ID)
	}
	ids = append(ids, MzCatalog, PgCatalog)
	for _, schemaName := range path.Search {
		if schema := s.SchemaNamed(schemaName); schema != nil && !slices.Contains(ids, schema.ID) {
			ids = append(ids, schema.ID)
		}
	}
	return append(ids, Introspection)
}

// Qualifier is the schema that a name of two or three parts names, or nil for
// a name of one.
func (s *Snapshot) Qualifier(path Path, parts []string) (*Item, error) {
	switch {
	case len(parts) == 1:
		return nil, nil
	case len(parts) > 3:
		return nil, sqlerr.New(sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
	case len(parts) == 3 && parts[0] != path.Database:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cross-database references are not implemented: %s", strings.Join(parts, "."))
	}
	written := parts[len(parts)-2]
	schema := s.SchemaNamed(written)
	if written == "pg_temp" {
		schema = s.SchemaNamed(path.Temporary)
	}
	if schema == nil || schema.Temporary && schema.Name != path.Temporary {
		return nil, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", written)
	}
	return schema, nil
}

// Find is every object that a name could mean, the nearest first. It fails
// only if the name's qualifier does.
func (s *Snapshot) Find(path Path, space Space, parts []string) ([]*Item, error) {
	schema, err := s.Qualifier(path, parts)
	if err != nil {
		return nil, err
	}
	last := parts[len(parts)-1]
	if schema != nil {
		return s.Named(space, schema.ID, last), nil
	}
	var found []*Item
	for _, id := range s.Searched(path) {
		found = append(found, s.Named(space, id, last)...)
	}
	return found, nil
}

// Relation is the relation, index or sequence that a name means.
func (s *Snapshot) Relation(path Path, parts []string) (*Item, error) {
	found, err := s.Find(path, Relations, parts)
	switch {
	case len(found) > 0:
		return found[0], nil
	case err != nil && !sqlerr.Is(err, sqlerr.InvalidSchemaName):
		return nil, err
	}
	return nil, NoRelation(parts)
}

// unbuiltRelations names the tables and views in PostgreSQL 15's pg_catalog.
//
//go:embed unbuilt.txt
var unbuiltRelations string

// NoRelation is the error for a name that means no relation. PostgreSQL's
// catalogs are a missing feature rather than the user's mistake.
func NoRelation(parts []string) error {
	written := strings.Join(parts, ".")
	if n := len(parts); n > 1 && (parts[n-2] == "pg_catalog" || parts[n-2] == "information_schema") ||
		n == 1 && slices.Contains(strings.Fields(unbuiltRelations), written) {
		return sqlerr.Unsupported("the system relation " + written).WithHint("Use SHOW TABLES, or query mz_objects.")
	}
	return sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, written)
}
