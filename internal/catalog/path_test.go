package catalog

import (
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestWhatANameMeans(t *testing.T) {
	const other, mine, theirs = fresh, fresh + 1, fresh + 2
	s := sample().With(&Item{ID: other, Kind: KindSchema, Name: "other"},
		&Item{ID: mine, Kind: KindSchema, Name: "pg_temp_1", Temporary: true},
		&Item{ID: theirs, Kind: KindSchema, Name: "pg_temp_2", Temporary: true})
	id := theirs
	for schema, names := range map[repr.ID]string{other: "t", mine: "v", theirs: "s", PgCatalog: "m v", Introspection: "k stats", MzInternal: "raw"} {
		for name := range strings.FieldsSeq(names) {
			id++
			s = s.With(&Item{ID: id, Kind: KindTable, Schema: schema, Name: name})
		}
	}
	path := Path{Database: "db", Temporary: "pg_temp_1", Search: []string{"absent", "other", "public"}}
	for name, want := range map[string]string{
		"t":               "other.t",
		"s":               "public.s",
		"v":               "pg_temp_1.v",
		"m":               "pg_catalog.m",
		"k":               "public.k",
		"stats":           "introspection.stats",
		"public.t":        "public.t",
		"db.public.t":     "public.t",
		"pg_temp.v":       "pg_temp_1.v",
		"mz_internal.raw": "mz_internal.raw",
		"raw":             "42P01",
		"f":               "42P01",
		"other.s":         "42P01",
		"absent.t":        "42P01",
		"pg_temp_2.s":     "42P01",
		"far.public.t":    "0A000",
		"a.db.public.t":   "42601",
	} {
		item, err := s.Relation(path, strings.Split(name, "."))
		if err != nil && !sqlerr.Is(err, sqlerr.Code(want)) || err == nil && s.FullName(item) != want {
			t.Errorf("%s means %v, %v; want %s", name, item, err, want)
		}
	}
	if _, err := s.Find(path, Functions, []string{"absent", "f"}); !sqlerr.Is(err, sqlerr.InvalidSchemaName) {
		t.Errorf("a function of an absent schema gives %v", err)
	}
}
