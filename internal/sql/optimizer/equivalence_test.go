package optimizer_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/expr/plan/explain"
	"github.com/mzlite/mzlite/internal/expr/plan/plantest"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/optimizer"
	"github.com/mzlite/mzlite/internal/sql/sqltest"
)

var seeds = flag.Int("seeds", 1200, "how many random queries each test tries")

// fixture is the schema of the random tables.
type fixture struct {
	*testing.T
	catalog *catalog.Snapshot
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	snapshot, err := sqltest.Catalog(plantest.Schema)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{t, snapshot}
}

func (f fixture) database(random *rand.Rand) *plantest.Database {
	ids := map[string]repr.ID{}
	for _, item := range f.catalog.Items() {
		ids[item.Name] = item.ID
	}
	return plantest.NewDatabase(random, ids)
}

func (f fixture) bind(sql string) *plan.Query {
	f.Helper()
	bound, err := sqltest.Query(f.catalog, sql)
	if err != nil {
		f.Fatalf("%s\n%v", sql, err)
	}
	return bound
}

// agree checks that a query's plans, one-time and maintained, give what the
// bound plan does. It reports whether that gave rows, rather than an error.
func (f fixture) agree(db *plantest.Database, sql string, sameErrors bool) bool {
	f.Helper()
	bound := f.bind(sql)
	var plans []*plan.Query
	for _, maintained := range []bool{false, true} {
		q, err := optimizer.Optimize(f.Context(), bound, optimizer.Options{Stats: db, Maintained: maintained})
		if err != nil {
			f.Fatalf("%s\n%v", sql, err)
		}
		if err := plantest.Check(q); err != nil {
			f.Fatalf("%s\n%v\n%s", sql, err, printed(q))
		}
		plans = append(plans, q)
	}
	// Coming second, this also shows that the bound plan is unharmed.
	want, wantErr := outcome(db, bound)
	if errors.Is(wantErr, plantest.ErrTooLong) || wantErr != nil && !sameErrors {
		return false
	}
	for _, q := range plans {
		if got, err := outcome(db, q); got != want && !errors.Is(err, plantest.ErrTooLong) {
			f.Fatalf("%s\n%s\n%swant:\n%sgot:\n%s", sql, printed(q), db, want, got)
		}
	}
	return wantErr == nil
}

func outcome(db *plantest.Database, q *plan.Query) (string, error) {
	rows, err := db.Interpret(q)
	if err != nil {
		return fmt.Sprintln("error", sqlerr.From(err).Code), err
	}
	return plantest.Text(q.Fields, rows), nil
}

func printed(q *plan.Query) string { return strings.Join(explain.Tree(q, explain.Options{}), "\n") }

func (f fixture) agreeOnRandom(sameErrors bool, query func(g *plantest.Generator, depth int) string) {
	f.Helper()
	compared := 0
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		if f.agree(f.database(random), query(plantest.NewGenerator(random), 1+seed%3), sameErrors) {
			compared++
		}
	}
	if compared < *seeds/2 {
		f.Errorf("only %d of %d queries gave rows to compare", compared, *seeds)
	}
}

func TestRandomQueriesKeepTheirRows(t *testing.T) {
	newFixture(t).agreeOnRandom(true, (*plantest.Generator).Query)
}

func TestNoFailureIsAdded(t *testing.T) {
	newFixture(t).agreeOnRandom(false, (*plantest.Generator).Risky)
}

func TestDelicateQueriesKeepTheirRowsAndErrors(t *testing.T) {
	f := newFixture(t)
	for _, c := range readCases(t, "testdata/delicate.sql") {
		for seed := range *seeds / 40 {
			f.agree(f.database(rand.New(rand.NewPCG(uint64(seed), 0))), c.sql, true)
		}
	}
}
