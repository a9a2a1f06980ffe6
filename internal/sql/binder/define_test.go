package binder_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/binder"
	"github.com/mzlite/mzlite/internal/sql/parser"
	"github.com/mzlite/mzlite/internal/sql/sqltest"
)

func item(t *testing.T, snapshot *catalog.Snapshot, name string) *catalog.Item {
	t.Helper()
	for _, item := range snapshot.Items() {
		if item.Name == name {
			return item.Clone()
		}
	}
	t.Fatalf("no object %q", name)
	return nil
}

// restarted is the catalog as the store would give it back.
func restarted(t *testing.T, snapshot *catalog.Snapshot) *catalog.Snapshot {
	data, err := json.Marshal(snapshot.Items())
	var items []*catalog.Item
	if err != nil || json.Unmarshal(data, &items) != nil {
		t.Fatal("the catalog does not survive JSON", err)
	}
	return catalog.Empty().With(items...)
}

func (db *database) expect(t *testing.T, sql, want string) {
	t.Helper()
	if got := db.outcome(t, sql); got != want {
		t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func TestDefinitionKeepsItsMeaning(t *testing.T) {
	snapshot := schema(t, `CREATE VIEW v AS SELECT x.*, public.u.d, twice(b), 'sad'::mood FROM t x NATURAL JOIN u;
		CREATE VIEW narrow AS SELECT q FROM u y(p, o, q)`)
	db := newDatabase(snapshot)
	db.expect(t, "INSERT INTO t VALUES (1, 2, 'c')", "1")
	db.expect(t, "INSERT INTO u VALUES (1, 'd', 3)", "1")

	tableT, tableU, twice, mood := item(t, snapshot, "t"), item(t, snapshot, "u"), item(t, snapshot, "twice"), item(t, snapshot, "mood")
	tableT.Name, tableU.Name, twice.Name, mood.Name = "u", "t", "double", "temper"
	tableT.Columns[0].Name, tableT.Columns[1].Name = "b", "a"
	tableU.Columns = append(tableU.Columns, catalog.Column{Name: "c", Type: repr.Text})
	db.rows[tableU.ID][0] = append(db.rows[tableU.ID][0], repr.Null)
	db.cx.Catalog = restarted(t, snapshot.With(tableT, tableU, twice, mood))
	db.expect(t, "SELECT * FROM v", "1 [1|2|c|d|4|sad]")

	tableU.Columns[1].Dropped = true
	db.cx.Catalog = snapshot.With(tableU)
	db.expect(t, "SELECT * FROM narrow", "1 [3.00]")
}

func TestDroppedColumnIsRetractedAsStored(t *testing.T) {
	db := newDatabase(schema(t, ""))
	db.expect(t, "INSERT INTO t VALUES (1, 2, 'c')", "1")
	table := item(t, db.cx.Catalog, "t")
	table.Columns[1].Dropped = true
	db.cx.Catalog = db.cx.Catalog.With(table)
	db.expect(t, "UPDATE t SET a = 5 RETURNING *", "1 [5|c]")
	db.expect(t, "INSERT INTO t VALUES (6, 'd') RETURNING *", "1 [6|d]")
	db.expect(t, "SELECT b FROM t", "42703")
	if row := db.rows[table.ID][0]; !row[1].Null {
		t.Errorf("the dropped column holds %v after an update", row[1])
	}
}

func defineQuery(t *testing.T, cx *binder.Context, sql string) (*binder.Defined, error) {
	t.Helper()
	q, err := parser.ParseQuery(sql)
	if err != nil {
		t.Fatal(err)
	}
	_, defined, err := binder.DefineQuery(cx, q)
	return defined, err
}

func TestDefinitionRecordsWhatItNames(t *testing.T) {
	snapshot := schema(t, "")
	for sql, want := range map[string]string{
		"SELECT c FROM t JOIN u USING (a)":           "t[0 2] u[0]",
		"SELECT count(*) FROM t":                     "t[]",
		"SELECT t FROM t":                            "t[0 1 2]",
		"SELECT who, nextval('tickets') FROM named":  "named[0] tickets[]",
		"SELECT name_of(1), NULL::mood":              "name_of[] mood[]",
		"SELECT name FROM people GROUP BY id":        "people[0 1] people_pkey",
		"WITH t AS (SELECT 1 AS a) SELECT a FROM t":  "",
		"SELECT q FROM (t CROSS JOIN pairs) j(p, q)": "t[1] pairs[]",
	} {
		defined, err := defineQuery(t, sqltest.Context(snapshot), sql)
		if err != nil {
			t.Fatal(sql, err)
		}
		var got []string
		for _, id := range defined.Named {
			name := snapshot.Item(id).Name
			for _, r := range defined.Definition.References {
				if r.ID == id {
					name += fmt.Sprint(r.Reads)
				}
			}
			got = append(got, name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s names %v, want %s", sql, got, want)
		}
	}
}

func TestDefinitionKeepsItsZone(t *testing.T) {
	db := newDatabase(schema(t, ""))
	for _, name := range []string{"Asia/Tokyo", "<+09>-09"} {
		zone, err := datetime.LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		abroad := *db.cx
		abroad.Style = &repr.Style{Zone: zone}
		defined, err := defineQuery(t, &abroad, "SELECT timestamptz '2000-01-01 09:00'")
		if err != nil {
			t.Fatal(err)
		}
		view := item(t, db.cx.Catalog, "named")
		view.Query, view.Columns = defined.Definition, []catalog.Column{{Name: "at", Type: repr.TimestampTz}}
		db.cx.Catalog = db.cx.Catalog.With(view)
		db.expect(t, "SELECT * FROM named", "1 [2000-01-01 00:00:00+00]")
	}
}

func TestBadDefinitions(t *testing.T) {
	snapshot := schema(t, "")
	for sql, code := range map[string]sqlerr.Code{
		"CREATE VIEW v AS SELECT $1":                                      sqlerr.UndefinedParameter,
		"CREATE TABLE x (a int DEFAULT b)":                                sqlerr.FeatureNotSupported,
		"CREATE TABLE x (a int DEFAULT (SELECT 1))":                       sqlerr.FeatureNotSupported,
		"CREATE TABLE x (a int DEFAULT true)":                             sqlerr.DatatypeMismatch,
		"CREATE TABLE x (a text DEFAULT name_of(1))":                      sqlerr.FeatureNotSupported,
		"CREATE TABLE x (a int CHECK (a))":                                sqlerr.DatatypeMismatch,
		"CREATE TABLE x (a int CHECK (sum(a) > 0))":                       sqlerr.GroupingError,
		"CREATE FUNCTION f(a int) RETURNS int LANGUAGE sql RETURN $2":     sqlerr.UndefinedParameter,
		"CREATE FUNCTION f() RETURNS int LANGUAGE sql RETURN true":        sqlerr.InvalidFunctionDefinition,
		"CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1, 2'":   sqlerr.InvalidFunctionDefinition,
		"CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'DELETE FROM t'": sqlerr.FeatureNotSupported,
	} {
		if _, err := sqltest.Apply(snapshot, sql); !sqlerr.Is(err, code) {
			t.Errorf("%s: got %v, want %s", sql, err, code)
		}
	}
}

func TestChecksAndDefaultsSurviveRenames(t *testing.T) {
	snapshot := schema(t, "CREATE TABLE x (a int, b bigint DEFAULT twice(4), CHECK (x.a < b))")
	table := item(t, snapshot, "x")
	table.Name, table.Columns[0].Name, table.Columns[1].Name = "y", "b", "a"
	cx := sqltest.Context(restarted(t, snapshot.With(table)))
	inputs, completed, _, err := binder.Completion(cx, table, []int{0})
	if err != nil {
		t.Fatal(err)
	}
	row, checks, err := binder.Checks(cx, table)
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[int64]bool{7: true, 8: false} {
		test := checks[0].Expr
		for i, col := range row {
			test = &expr.With{Name: col, Value: completed[i], Body: test}
		}
		test = &expr.With{Name: inputs[0], Value: &expr.Const{Value: repr.IntDatum(given), T: repr.Int4}, Body: test}
		if got, err := expr.Scalar(test, &expr.Env{}); err != nil || !got.Identical(repr.BoolDatum(want)) {
			t.Errorf("the check of %d gives %v, %v", given, got, err)
		}
	}
}

func TestFacts(t *testing.T) {
	snapshot := schema(t, "CREATE VIEW dice AS SELECT a, random() FROM t")
	cx := sqltest.Context(snapshot)
	cx.Inline = func(item *catalog.Item) bool { return item.Name == "totals" }
	for _, c := range []struct {
		sql, uses  string
		volatility expr.Volatility
		unstable   binder.Mention
	}{
		{sql: "SELECT * FROM totals", uses: "totals orders"},
		{sql: "SELECT placed::date FROM orders", uses: "orders", volatility: expr.Styled},
		{sql: "SELECT 1, current_date, now()", volatility: expr.Stable, unstable: binder.Mention{Name: "current_date", Position: 11}},
		{sql: "SELECT born < 'today' FROM people", uses: "people", volatility: expr.Stable, unstable: binder.Mention{Name: "'today'", Position: 15}},
		{sql: "SELECT a FROM dice", uses: "dice t", volatility: expr.Volatile, unstable: binder.Mention{Name: "random", Position: 15}},
	} {
		_, facts, err := bind(t, cx, c.sql)
		if err != nil {
			t.Error(c.sql, err)
			continue
		}
		var uses []string
		for _, id := range facts.Uses {
			uses = append(uses, snapshot.Item(id).Name)
		}
		if strings.Join(uses, " ") != c.uses || facts.Volatility != c.volatility || facts.Unstable != c.unstable {
			t.Errorf("%s uses %v and has %+v", c.sql, uses, facts)
		}
	}
}
