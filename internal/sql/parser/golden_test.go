package parser

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

var update = flag.Bool("update", false, "rewrite the results in testdata")

const separator = "\n----\n"

// goldenCase is SQL, a line of dashes, and its trees or its error. Blank lines
// separate the cases of a file.
type goldenCase struct{ sql, want string }

func readCases(tb testing.TB, path string) []goldenCase {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	var cases []goldenCase
	for block := range strings.SplitSeq(strings.TrimSuffix(string(data), "\n"), "\n\n") {
		sql, want, _ := strings.Cut(block, separator)
		cases = append(cases, goldenCase{sql, want})
	}
	return cases
}

func goldenFiles(tb testing.TB, pattern string) []string {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no files match %s: %v", pattern, err)
	}
	return paths
}

// corpus is the SQL of the files that match. Those in testdata/postgres keep to
// PostgreSQL's dialect.
func corpus(tb testing.TB, pattern string) []string {
	tb.Helper()
	var texts []string
	for _, path := range goldenFiles(tb, pattern) {
		for _, c := range readCases(tb, path) {
			texts = append(texts, c.sql)
		}
	}
	return texts
}

func TestGolden(t *testing.T) {
	for _, path := range goldenFiles(t, "*/*.txt") {
		var blocks []string
		for _, c := range readCases(t, path) {
			got := describe(Parse(c.sql))
			if got != c.want && !*update {
				t.Errorf("%s: %s\n got: %s\nwant: %s", path, c.sql, got, c.want)
			}
			blocks = append(blocks, c.sql+separator+got)
		}
		if *update {
			if err := os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func describe(statements []ast.Statement, err error) string {
	if err != nil {
		e := sqlerr.From(err)
		return fmt.Sprintf("error %s at %d: %s", e.Code, e.Position, e.Message)
	}
	var lines []string
	for _, s := range statements {
		lines = append(lines, dump(s))
	}
	return strings.Join(lines, "\n")
}

// dump prints a tree on one line, without positions, spans and zero fields.
func dump(node any) string {
	switch n := node.(type) {
	case *ast.Literal:
		return map[ast.LiteralKind]string{
			ast.NullLiteral: "null", ast.BoolLiteral: n.Value, ast.IntegerLiteral: n.Value,
			ast.NumericLiteral: n.Value + "n", ast.StringLiteral: fmt.Sprintf("%q", n.Value),
		}[n.Kind]
	case *ast.ColumnRef:
		if n.Star {
			return strings.Join(append(n.Parts[:len(n.Parts):len(n.Parts)], "*"), ".")
		}
		return strings.Join(n.Parts, ".")
	case *ast.Op:
		return "(" + strings.TrimSpace(dump(n.Left)+" "+dump(n.Operator)+" "+dump(n.Right)) + ")"
	case ast.Operator:
		return ast.ObjectName{Schema: n.Schema, Name: n.Name}.String()
	case ast.ObjectName:
		return n.String()
	case ast.Ident:
		return n.Name
	case ast.Target:
		if n.Alias == "" {
			return dump(n.Expr)
		}
	case nil:
		return ""
	}
	return dumpValue(reflect.Indirect(reflect.ValueOf(node)))
}

func dumpValue(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i).Interface()))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct:
		for i := range v.NumField() {
			switch field, value := v.Type().Field(i), v.Field(i); {
			case value.IsZero(), field.Name == "Pos", field.Name == "Span":
			case field.Anonymous:
				parts = append(parts, dump(value.Interface()))
			case value.Kind() == reflect.Bool:
				parts = append(parts, field.Name)
			default:
				parts = append(parts, field.Name+"="+dump(value.Interface()))
			}
		}
		return v.Type().Name() + "{" + strings.Join(parts, " ") + "}"
	case reflect.String:
		return fmt.Sprintf("%q", v.String())
	default:
		return fmt.Sprint(v.Interface())
	}
}
