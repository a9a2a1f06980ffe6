package optimizer_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/expr/plan/plantest"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/optimizer"
)

// chain joins n copies of a table in a line, written in an order in which no neighbours are connected.
func chain(n int) string {
	var tables, conds []string
	for i := range n {
		tables = append(tables, fmt.Sprint("changes t", i*27%n))
		conds = append(conds, fmt.Sprintf("t%d.id = t%d.n", i, i+1))
	}
	return "SELECT count(*) FROM " + strings.Join(tables, ", ") + " WHERE " + strings.Join(conds[:n-1], " AND ")
}

// nest applies a template n times, each time to the text before, at its %[1]s. %[2]d is the level.
func nest(n int, template, innermost string) string {
	for level := n; level > 0; level-- {
		innermost = fmt.Sprintf(template, innermost, level)
	}
	return innermost
}

func TestLongJoinHasNoCrossProduct(t *testing.T) {
	got := newShop(t).explain(t, chain(64))
	if joins := strings.Count(got, "Join on"); joins != 63 {
		t.Errorf("%d of 63 joins have keys:\n%s", joins, got)
	}
}

func TestPlansStaySmall(t *testing.T) {
	s := newShop(t)
	for name, sql := range map[string]string{
		"squares":    "SELECT n FROM " + nest(60, "(SELECT n * n AS n FROM %[1]s) t%[2]d", "changes") + " WHERE n > 0",
		"doubling":   nest(40, "WITH t%[2]d AS (%[1]s) SELECT a.n FROM t%[2]d a JOIN t%[2]d b USING (n)", "SELECT n FROM changes"),
		"not in":     nest(30, "SELECT n FROM changes t%[2]d WHERE id NOT IN (%[1]s)", "SELECT n FROM changes"),
		"correlated": nest(12, "SELECT max(n) FROM changes t%[2]d WHERE id < (%[1]s)", "SELECT t1.n + t5.n"),
		"wide":       "SELECT id" + strings.Repeat(", (SELECT count(*) FROM changes c WHERE c.n < e.n)", 50) + " FROM changes e",
	} {
		if got := s.explain(t, sql); len(got) > 1<<20 || strings.HasPrefix(got, "error") {
			t.Errorf("%s: the plan takes %d bytes: %.100s", name, len(got), got)
		}
	}
}

func TestPlansAreDeterministic(t *testing.T) {
	f := newFixture(t)
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		db, sql := f.database(random), plantest.NewGenerator(random).Query(2)
		if first, second := printed(f.optimize(db, sql)), printed(f.optimize(db, sql)); first != second {
			t.Fatalf("%s\n%s\nand then:\n%s", sql, first, second)
		}
	}
}

func (f fixture) optimize(db *plantest.Database, sql string) *plan.Query {
	f.Helper()
	q, err := optimizer.Optimize(f.Context(), f.bind(sql), optimizer.Options{Stats: db})
	if err != nil {
		f.Fatal(err)
	}
	return q
}

func TestRunawayGrowthIsRefused(t *testing.T) {
	sql := "SELECT (SELECT sum(n) FROM (VALUES " + strings.Repeat("(e.n), ", 200_000) + "(1)) v (n)) FROM events e"
	if got := newShop(t).explain(t, sql); !strings.HasPrefix(got, "error 54001") {
		t.Errorf("got %.200s", got)
	}
}

func TestCancellationStopsPlanning(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := optimizer.Optimize(ctx, newShop(t).bind(t, chain(64)), optimizer.Options{})
	if !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Errorf("got %v", err)
	}
}

func TestLiteralRowsPassThrough(t *testing.T) {
	bound := newShop(t).bind(t, "INSERT INTO changes VALUES (1, $1), (-3, NULL)")
	q, err := optimizer.Optimize(t.Context(), bound, optimizer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	values, ok := q.Root.(*plan.Values)
	if !ok || !plan.Contains(bound.Root, func(n plan.Node) bool {
		original, ok := n.(*plan.Values)
		return ok && &original.Rows[0] == &values.Rows[0]
	}) {
		t.Errorf("the rows were copied, or are not all of the plan:\n%s", printed(q))
	}
}

func BenchmarkOptimize(b *testing.B) {
	s := newShop(b)
	for _, c := range []struct{ name, sql string }{
		{"lookup", "SELECT name FROM customers WHERE id = $1"},
		{"update", "UPDATE customers SET credit = credit + 1 WHERE id = $1"},
		{"join64", chain(64)},
	} {
		bound := s.bind(b, c.sql)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := optimizer.Optimize(b.Context(), bound, optimizer.Options{Stats: s}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkNestedSubqueries(b *testing.B) {
	s := newShop(b)
	for name, sql := range map[string]string{
		"scalar": nest(50, "SELECT max(n) FROM changes t%[2]d WHERE id < (%[1]s)", "SELECT t1.n + t5.n"),
		"exists": nest(50, "SELECT FROM changes t%[2]d WHERE n > t1.n AND EXISTS (%[1]s)", "SELECT WHERE t1.n + t5.n > 0"),
	} {
		bound := s.bind(b, sql)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := optimizer.Optimize(b.Context(), bound, optimizer.Options{Stats: s}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
