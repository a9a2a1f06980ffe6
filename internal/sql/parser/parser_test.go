package parser

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

func TestDepthLimit(t *testing.T) {
	shapes := []struct{ head, open, middle, close string }{
		{"SELECT ", "(", "1", ")"},
		{"SELECT ", "(1 + ", "1", ")"},
		{"SELECT ", "", "1", " + 1"},
		{"SELECT ", "", "1", "::int"},
		{"SELECT ", "", "a", " IS NULL"},
		{"SELECT ", "", "a", ` COLLATE "C"`},
		{"SELECT ", "", "(a)", ".b[1]"},
		{"SELECT ", "NOT ", "a", ""},
		{"SELECT ", "+", "a", ""},
		{"SELECT ", "f(", "a", ")"},
		{"SELECT ", "(a AND ", "a", " OR b)"},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END"},
		{"SELECT ARRAY", "[", "1", "]"},
		{"SELECT ", "(SELECT ", "1", ")"},
		{"SELECT ", "f() OVER (ORDER BY ", "1", ")"},
		{"SELECT 1 GROUP BY ", "GROUPING SETS (", "a", ")"},
		{"", "(", "SELECT 1", ")"},
		{"", "", "SELECT 1", " UNION SELECT 1"},
		{"SELECT 1 UNION ", "", "SELECT 1", " INTERSECT SELECT 1"},
		{"", "WITH w AS (", "SELECT 1", ") SELECT 1"},
		{"SELECT FROM ", "", "t", " CROSS JOIN t"},
		{"SELECT FROM ", "t JOIN ", "t", " ON true"},
		{"SELECT FROM ", "(", "t NATURAL JOIN t", ")"},
		{"SELECT FROM ", "(SELECT FROM ", "t", ") s"},
	}
	for _, s := range shapes {
		nested := func(n int) string {
			return s.head + strings.Repeat(s.open, n) + s.middle + strings.Repeat(s.close, n)
		}
		if _, err := Parse(nested(300)); err != nil {
			t.Errorf("%s, 300 deep: %v", nested(2), err)
		}
		if _, err := Parse(nested(200_000)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%s, 200,000 deep: got %v", nested(2), err)
		}
	}
}

// Each chain here is short and the parentheses are few, yet the tree is 10,000 deep.
func TestDepthLimitAddsNestedChains(t *testing.T) {
	for _, s := range []struct{ head, first, step string }{
		{"SELECT ", "1", " + 1"},
		{"", "SELECT 1", " UNION SELECT 1"},
		{"SELECT FROM ", "t", " CROSS JOIN t"},
	} {
		sql := s.head + strings.Repeat("(", 100) + s.first + strings.Repeat(strings.Repeat(s.step, 100)+")", 100)
		if _, err := Parse(sql); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("chains of%s: got %v", s.step, err)
		}
	}
}

func TestWidthIsNotDepth(t *testing.T) {
	for _, s := range []struct{ head, step, tail string }{
		{"SELECT a", " AND a + 1 = 2", ""},
		{"SELECT a", " OR a AND b", ""},
		{"SELECT a IN (1", ", 1 + 1", ")"},
		{"VALUES (1)", ", (1::int)", ""},
		{"SELECT CASE", " WHEN a THEN b", " END"},
		{"SELECT 'a'", "\n'b'", ""},
		{"SELECT 1", "; SELECT 1 UNION SELECT 2", ""},
	} {
		if _, err := Parse(s.head + strings.Repeat(s.step, 20_000) + s.tail); err != nil {
			t.Errorf("%s%s..: %v", s.head, s.step, err)
		}
	}
}

func TestFragments(t *testing.T) {
	show := func(tree any, err error) string {
		if err != nil {
			return describe(nil, err)
		}
		return dump(tree)
	}
	for _, c := range []struct{ got, want string }{
		{show(ParseExpr("a + 1 -- comment")), "(a + 1)"},
		{show(ParseExpr("a b")), `error 42601 at 3: syntax error at or near "b"`},
		{show(ParseQuery("VALUES (1);")), "Query{Body=Values{Rows=[[1]]}}"},
		{show(ParseQuery("DELETE FROM t")), `error 42601 at 1: syntax error at or near "DELETE"`},
		{show(ParseType("decimal(10, 2)[]")), "TypeName{pg_catalog.numeric Modifiers=[10, 2] ArrayBounds=[-1]}"},
		{show(ParseType("")), "error 42601 at 1: syntax error at end of input"},
		{show(ParseName(` Order . "My Seq"`)), "order.My Seq"},
		{show(ParseName("a b")), "error 42602 at 0: invalid name syntax"},
		{describe(Parse(" ; /* nothing */ ;")), ""},
		{describe(Parse("SELECT '\xe2\x28\xa1'")), `error 22021 at 0: invalid byte sequence for encoding "UTF8": 0xe2 0x28 0xa1`},
		{describe(Parse("SELECT 1\x00")), `error 22021 at 0: invalid byte sequence for encoding "UTF8": 0x00`},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestQuotingRoundTrips(t *testing.T) {
	for _, s := range []string{"a", "A", "select", "table", "int", "left", "1a", "a$", "é", `a"b`, `it's`, `\n`, " "} {
		name, err := ParseExpr(ast.QuoteIdent(s))
		if ref, ok := name.(*ast.ColumnRef); !ok || ref.Parts[0] != s {
			t.Errorf("%s parses to %s, %v", ast.QuoteIdent(s), dump(name), err)
		}
		constant, err := ParseExpr(ast.QuoteLiteral(s))
		if literal, ok := constant.(*ast.Literal); !ok || literal.Value != s {
			t.Errorf("%s parses to %s, %v", ast.QuoteLiteral(s), dump(constant), err)
		}
	}
}

func TestPositionsAndSpans(t *testing.T) {
	statements, err := Parse("BEGIN; CREATE VIEW v AS /* why */ SELECT 'é' || x::text, -1 FROM t -- end\n;")
	if err != nil {
		t.Fatal(err)
	}
	q := statements[1].(*ast.CreateView).Query
	if want := "SELECT 'é' || x::text, -1 FROM t"; q.Text != want {
		t.Errorf("the view's text is %q, want %q", q.Text, want)
	}
	var got []string
	ast.InspectDeep(q, func(n ast.Node) bool {
		got = append(got, fmt.Sprintf("%s@%d", reflect.TypeOf(n).Elem().Name(), n.Position()))
		return true
	})
	const want = "Query@35 Select@35 Op@47 Literal@42 Cast@51 ColumnRef@50 Literal@59 TableRef@67"
	if got := strings.Join(got, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// TestInspectMissesNothing holds the walker against one that uses reflection.
func TestInspectMissesNothing(t *testing.T) {
	for _, sql := range corpus(t, "*/*.txt") {
		statements, _ := Parse(sql)
		for _, s := range statements {
			switch s.(type) {
			case *ast.Query, *ast.Insert, *ast.Update, *ast.Delete:
			default:
				continue
			}
			var visited []ast.Expr
			ast.InspectDeep(s, func(n ast.Node) bool {
				if e, ok := n.(ast.Expr); ok {
					visited = append(visited, e)
				}
				return true
			})
			if all := expressionsIn(reflect.ValueOf(s)); !slices.Equal(visited, all) {
				t.Errorf("%s: visited %s, want %s", sql, dump(visited), dump(all))
			}
		}
	}
}

func expressionsIn(v reflect.Value) []ast.Expr {
	var found []ast.Expr
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if e, ok := v.Interface().(ast.Expr); ok && v.Kind() == reflect.Interface {
			found = append(found, e)
		}
		found = append(found, expressionsIn(v.Elem())...)
	case reflect.Slice:
		for i := range v.Len() {
			found = append(found, expressionsIn(v.Index(i))...)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			found = append(found, expressionsIn(v.Field(i))...)
		}
	default:
	}
	return found
}

func TestInspectStaysOutOfQueries(t *testing.T) {
	e, err := ParseExpr("a IN (SELECT b) AND f(c, (SELECT d)) AND NOT e")
	if err != nil {
		t.Fatal(err)
	}
	var columns []string
	ast.Inspect(e, func(e ast.Expr) bool {
		if ref, ok := e.(*ast.ColumnRef); ok {
			columns = append(columns, ref.Parts...)
		}
		_, pruned := e.(*ast.Not)
		return !pruned
	})
	if want := []string{"a", "c"}; !slices.Equal(columns, want) {
		t.Errorf("visited %v, want %v", columns, want)
	}
}

func BenchmarkParse(b *testing.B) {
	const insert = "INSERT INTO accounts VALUES (1, 'alice', 2.50)"
	for _, c := range []struct{ name, sql string }{
		{"insert", insert},
		{"lookup", "SELECT balance FROM accounts WHERE id = $1"},
		{"insert100000", insert + strings.Repeat(", (1, 'alice', 2.50)", 99_999)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(c.sql); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
