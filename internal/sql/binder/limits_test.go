package binder_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/binder"
	"github.com/mzlite/mzlite/internal/sql/parser"
	"github.com/mzlite/mzlite/internal/sql/sqltest"
)

func TestExpansionIsBounded(t *testing.T) {
	// chain defines each object by the one before, with the numbers as arguments 1 and 2.
	chain := func(first, next string, n int) string {
		for i := range n {
			first += ";" + fmt.Sprintf(next, i+1, i)
		}
		return first
	}
	nested := "ROW(1, 1, 1, 1)"
	for range 40 {
		nested = "ROW((" + nested + ").*)"
	}
	for name, script := range map[string]string{
		"doubling views": chain("CREATE VIEW v0 AS SELECT 1", "CREATE VIEW v%d AS SELECT 1 FROM v%[2]d a, v%[2]d b", 40),
		"multiplying functions": chain("CREATE FUNCTION f0() RETURNS int LANGUAGE sql RETURN 1",
			"CREATE FUNCTION f%d() RETURNS int LANGUAGE sql RETURN coalesce(f%d()"+strings.Repeat(", f%[2]d()", 30)+")", 10),
		"deep views":     chain("CREATE VIEW v0 AS SELECT 1", "CREATE VIEW v%d AS SELECT 1 FROM v%d", 300),
		"deep functions": chain("CREATE FUNCTION f0() RETURNS int LANGUAGE sql RETURN 1", "CREATE FUNCTION f%d() RETURNS int LANGUAGE sql RETURN f%d()"+strings.Repeat(" + 1", 500), 20),
		"nested stars":   "CREATE VIEW v AS SELECT " + nested,
		"grouping sets":  "CREATE VIEW v AS SELECT 1 FROM (SELECT 1 AS a) t GROUP BY ROLLUP (a)" + strings.Repeat(", ROLLUP (a)", 40),
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := sqltest.Catalog(script); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestLiteralRowsBecomeConstants(t *testing.T) {
	const rows = 5000
	q, _, err := bind(t, sqltest.Context(schema(t, "")), insertOf(rows))
	if err != nil {
		t.Fatal(err)
	}
	node := q.Root
	for len(node.Inputs()) == 1 {
		node = node.Inputs()[0]
	}
	values, ok := node.(*plan.Values)
	if !ok || len(values.Rows) != rows {
		t.Fatalf("the source is a %T", node)
	}
	for _, cell := range slices.Concat(values.Rows...) {
		if _, ok := cell.(*expr.Const); !ok {
			t.Fatalf("a cell is a %T", cell)
		}
	}
}

func insertOf(rows int) string {
	return "INSERT INTO u VALUES (1, DEFAULT, 2)" + strings.Repeat(", (-7, 'abc', 1.005)", rows-1)
}

func BenchmarkInsert(b *testing.B) {
	snapshot, err := sqltest.Catalog("CREATE TABLE u (a bigint, d varchar(10), e numeric(8,2))")
	if err != nil {
		b.Fatal(err)
	}
	statements, err := parser.Parse(insertOf(1000))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, _, err := binder.Mutate(sqltest.Context(snapshot), statements[0]); err != nil {
			b.Fatal(err)
		}
	}
}
