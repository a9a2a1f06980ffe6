package binder_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/internal/sql/binder"
	"github.com/mzlite/mzlite/internal/sql/parser"
	"github.com/mzlite/mzlite/internal/sql/sqltest"
)

var update = flag.Bool("update", false, "rewrite the expectations in testdata")

// A file of cases has a statement on one line and its outcome on the next.
// PostgreSQL has the same outcome, unless the line starts with ownOutcome.
const (
	sharedOutcome = "=> "
	ownOutcome    = "~> "
)

// runCases compares outcomes, in order, with those expected. reference says that they are PostgreSQL's.
func runCases(t *testing.T, folder string, reference bool, outcome func(t *testing.T, sql string) string) {
	files, err := filepath.Glob(filepath.Join("testdata", folder, "*.txt"))
	if err != nil || files == nil {
		t.Fatal("no cases", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			lines := strings.Split(readFile(t, file), "\n")
			for i, line := range lines {
				marker := line[:min(len(line), len(sharedOutcome))]
				if marker != sharedOutcome && (marker != ownOutcome || reference) {
					continue
				}
				got := marker + outcome(t, lines[i-1])
				if *update && reference == (marker == sharedOutcome) {
					lines[i] = got
				} else if got != line {
					t.Errorf("%s\n got %s\nwant %s", lines[i-1], got, line)
				}
			}
			if *update {
				if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func describeResult(fields, params []string) string {
	for i, param := range params {
		params[i] = fmt.Sprintf(" $%d %s", i+1, param)
	}
	return "(" + strings.Join(fields, ", ") + ")" + strings.Join(params, ",")
}

// describeError keeps the hints that suggest a name.
func describeError(code string, position int, message, hint string) string {
	text := fmt.Sprintf("%s at %d: %s", code, position, message)
	if strings.HasPrefix(hint, "Perhaps") || strings.HasPrefix(hint, "There is") {
		text += "; " + hint
	}
	return text
}

func schema(t *testing.T, more string) *catalog.Snapshot {
	t.Helper()
	snapshot, err := sqltest.Catalog(readFile(t, "testdata/schema.sql") + more)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// bind binds a query or a write, and checks the plan.
func bind(t *testing.T, cx *binder.Context, sql string) (*plan.Query, *binder.Facts, error) {
	t.Helper()
	statements, err := parser.Parse(sql)
	if err != nil {
		return nil, nil, err
	}
	var q *plan.Query
	var facts *binder.Facts
	if query, ok := statements[0].(*ast.Query); ok {
		q, facts, err = binder.Query(cx, query)
	} else {
		var m *binder.Mutation
		if m, facts, err = binder.Mutate(cx, statements[0]); err == nil {
			q = m.Rows
			checkMutation(t, sql, m)
		}
	}
	if err == nil {
		checkPlan(t, sql, q)
	}
	return q, facts, err
}

func TestTypesAndErrors(t *testing.T) {
	cx := sqltest.Context(schema(t, ""))
	runCases(t, "types", false, func(t *testing.T, sql string) string {
		q, facts, err := bind(t, cx, sql)
		if err != nil {
			e := sqlerr.From(err)
			return describeError(string(e.Code), e.Position, e.Message, e.Hint)
		}
		var fields, params []string
		for _, field := range q.Fields {
			fields = append(fields, field.Name+" "+field.Type.Format())
		}
		for _, param := range facts.Params {
			params = append(params, param.String())
		}
		return describeResult(fields, params)
	})
}
