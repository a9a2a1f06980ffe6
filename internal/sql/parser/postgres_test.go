//go:build integration

package parser

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/test/peers"
)

var seed = flag.Uint64("seed", 1, "the seed of the random statements")

// reference is a connection to PostgreSQL.
type reference struct{ conn *pgconn.PgConn }

func TestAgainstPostgres(t *testing.T) {
	server := peers.Postgres(t, "fsync=off", "log_min_messages=fatal")
	conn, err := pgconn.Connect(t.Context(), server.URL)
	if err != nil {
		t.Fatal(err)
	}
	r := reference{conn}
	t.Run("keywords", r.testKeywords)
	t.Run("strings", r.testStrings)
	t.Run("acceptance", r.testAcceptance)
	t.Run("precedence", r.testPrecedence)
}

// rows runs statements and returns the rows of the last.
func (r reference) rows(t *testing.T, sql string) [][][]byte {
	t.Helper()
	results, err := r.conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return results[len(results)-1].Rows
}

// grammarError is what PostgreSQL's grammar says of the text, or nil. It parses
// a whole message before it runs any of it, so a first statement that fails
// keeps the rest from being analyzed or run.
func (r reference) grammarError(t *testing.T, sql string) *pgconn.PgError {
	t.Helper()
	const stop = "SELECT 1/0;"
	_, err := r.conn.Exec(t.Context(), stop+sql).ReadAll()
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		t.Fatalf("%s: %v", sql, err)
	}
	if e.Code == string(sqlerr.DivisionByZero) {
		return nil
	}
	e.Position -= int32(len(stop))
	return e
}

// raisedLater matches the errors that PostgreSQL gives only after its grammar.
var raisedLater = regexp.MustCompile(`^(type modifiers must|invalid input syntax for type integer|conflicting |` +
	`multiple (default|identity|column definition)|both default|SELECT \.\.\. INTO|ON CONFLICT DO UPDATE|` +
	`ROWS FROM\(\) with|WITH ORDINALITY cannot|column name must|analyze requires|sequence type must|parameter "parallel"|` +
	`no (language|function body)|function result type|duplicate function body|improper qualified name)`)

// compare requires that both parsers accept the text or both refuse it. If they
// refuse it in other words or at another place, it returns the difference.
func (r reference) compare(t *testing.T, sql string) (difference string) {
	t.Helper()
	theirs := r.grammarError(t, sql)
	statements, err := Parse(sql)
	if err == nil && theirs == nil || theirs != nil && isLenientAt(sql, theirs) {
		return ""
	}
	difference = fmt.Sprintf("%s\n  mzlite: %.120s\n  PostgreSQL: %v", sql, describe(statements, err), theirs)
	if sqlerr.Is(err, sqlerr.FeatureNotSupported) || err != nil && raisedLater.MatchString(err.Error()) {
		return ""
	}
	if err == nil || theirs == nil {
		t.Error(difference)
		return ""
	}
	ours := sqlerr.From(err)
	samePlace := !strings.Contains(ours.Message, " at ") || utf8.RuneCountInString(sql[:ours.Position-1])+1 == int(theirs.Position)
	if string(ours.Code) == theirs.Code && ours.Message == theirs.Message && samePlace {
		return ""
	}
	return difference
}

// compareExactly is compare that allows no difference.
func (r reference) compareExactly(t *testing.T, sql string) {
	t.Helper()
	if difference := r.compare(t, sql); difference != "" {
		t.Error(difference)
	}
}

// lenientPlace matches the text around a PostgreSQL error, marked by §, where
// mzlite takes more: table as a name, and an unreserved keyword as a time zone
// or as the field of EXTRACT.
var lenientPlace = regexp.MustCompile(`(?i)§table\b|\btable ?§|(set time zone|extract \() §[a-z]`)

func isLenientAt(sql string, e *pgconn.PgError) bool {
	chars := []rune(sql)
	at := min(max(int(e.Position)-1, 0), len(chars))
	return lenientPlace.MatchString(string(chars[:at]) + "§" + string(chars[at:]))
}

func (r reference) testKeywords(t *testing.T) {
	classes := map[string]ast.KeywordClass{"U": ast.Unreserved, "C": ast.ColumnName, "T": ast.TypeOrFunctionName, "R": ast.Reserved}
	for _, row := range r.rows(t, "SELECT word, catcode, barelabel, quote_ident(word) FROM pg_get_keywords()") {
		word := string(row[0])
		want := ast.Keyword{Class: classes[string(row[1])], NeedsAS: string(row[2]) == "f"}
		if got := ast.LookupKeyword(word); got != want || ast.QuoteIdent(word) != string(row[3]) {
			t.Errorf("%s is %+v and quotes as %s, want %+v and %s", word, got, ast.QuoteIdent(word), want, row[3])
		}
		for _, place := range []string{
			"SELECT _", "SELECT 1 _", "SELECT 1 AS _", "SELECT t._", "SELECT _.a", "SELECT _(1)", "SELECT _ 'x'", "SELECT 1::_",
			"SELECT _ + 1 _, 2", "SELECT FROM _", "SELECT FROM t _", "SELECT FROM _()", "SELECT f(_ => 1)", "SELECT f() OVER (_)",
			"CREATE TABLE _ (_ int)", "INSERT INTO _ (_) VALUES (1)", "UPDATE t _ SET _ = 1", "SET _ = _", "WITH _ AS (SELECT) SELECT",
			"CREATE INDEX _ ON t (_)", "ALTER TABLE t ADD _ int, DROP _", "DROP TABLE _",
		} {
			r.compareExactly(t, strings.ReplaceAll(place, "_", word))
		}
	}
}

// testStrings compares the values of the corpus's string constants.
func (r reference) testStrings(t *testing.T) {
	for _, sql := range corpus(t, "postgres/strings.txt") {
		q, err := ParseQuery(sql)
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		for i, want := range r.rows(t, sql)[0] {
			if got := q.Body.(*ast.Select).Targets[i].Expr.(*ast.Literal).Value; got != string(want) {
				t.Errorf("%s: column %d is %q, want %q", sql, i+1, got, want)
			}
		}
	}
}

func (r reference) testAcceptance(t *testing.T) {
	for _, sql := range corpus(t, "postgres/unsupported.txt") {
		if _, err := Parse(sql); !sqlerr.Is(err, sqlerr.FeatureNotSupported) || r.grammarError(t, sql) != nil {
			t.Errorf("%s: want valid for PostgreSQL and refused by mzlite, got %v and %v", sql, r.grammarError(t, sql), err)
		}
	}
	texts := corpus(t, "postgres/*.txt")
	for _, sql := range texts {
		r.compareExactly(t, sql)
	}
	m := newMutator(texts, *seed)
	// PostgreSQL's grammar reads on through some nonsense that it can only refuse,
	// such as a subscript on a table, so a few errors fall on another token.
	const mutants, allowed = 30_000, 100
	var differences []string
	for range mutants {
		if difference := r.compare(t, m.next()); difference != "" {
			differences = append(differences, difference)
		}
	}
	t.Logf("%d of %d mutants are refused in other words", len(differences), mutants)
	if len(differences) > allowed {
		t.Errorf("more than %d differ:\n%s", allowed, strings.Join(differences, "\n"))
	}
}

// testPrecedence gives every operator a meaning on booleans, so that any chain
// of them is valid. PostgreSQL must then read a chain as it reads mzlite's tree
// of it, written with all its parentheses.
func (r reference) testPrecedence(t *testing.T) {
	r.rows(t, `
		UPDATE pg_type SET typcollation = 100 WHERE typname = 'bool';
		CREATE TABLE t (a bool, b bool, c bool);
		CREATE FUNCTION pg_catalog.timezone(bool, bool) RETURNS bool RETURN true;
		CREATE FUNCTION unary(bool) RETURNS bool RETURN true`)
	for _, op := range []string{"+", "-", "*", "/", "%", "^", "||", "~~", "!~~*"} {
		r.rows(t, "CREATE OPERATOR "+op+" (LEFTARG = bool, RIGHTARG = bool, FUNCTION = booleq)")
	}
	for _, op := range []string{"+", "-", "@"} {
		r.rows(t, "CREATE OPERATOR "+op+" (RIGHTARG = bool, FUNCTION = unary)")
	}
	reading := func(e string) string {
		const view = "BEGIN; CREATE VIEW v AS SELECT FROM t WHERE %s; SELECT pg_get_viewdef('v')"
		defer r.rows(t, "ROLLBACK")
		return string(r.rows(t, fmt.Sprintf(view, e))[0][0])
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	for range 2000 {
		chain := randomChain(random)
		r.compareExactly(t, "SELECT "+chain)
		if e, err := ParseExpr(chain); err == nil && reading(chain) != reading(parenthesize(e)) {
			t.Errorf("%s\n  mzlite: %s\n  PostgreSQL: %s", chain, parenthesize(e), reading(chain))
		}
	}
}

func randomChain(random *rand.Rand) string {
	var words []string
	for n := 2 + random.IntN(3); n > 0; n-- {
		for random.IntN(4) == 0 {
			words = append(words, pick(random, []string{"NOT", "-", "+", "@"}))
		}
		words = append(words, pick(random, []string{"a", "b", "c"}))
		for random.IntN(4) == 0 {
			words = append(words, pick(random, []string{"IS NULL", "NOTNULL", "::bool", `COLLATE "C"`, "IN (a)", "= ANY (ARRAY[b])"}))
		}
		words = append(words, pick(random, []string{
			"OR", "AND", "=", "<", "<>", "IS DISTINCT FROM", "LIKE", "NOT ILIKE", "BETWEEN a AND", "||", "OPERATOR(public.*)",
			"+", "-", "*", "/", "%", "^", "AT TIME ZONE",
		}))
	}
	return strings.Join(words[:len(words)-1], " ")
}

func parenthesize(e ast.Expr) string {
	format := func(layout string, operands ...ast.Expr) string {
		for _, operand := range operands {
			layout = strings.Replace(layout, "_", parenthesize(operand), 1)
		}
		return "(" + layout + ")"
	}
	switch e := e.(type) {
	case *ast.Op:
		return format("_ "+e.Name+" _", e.Left, e.Right)
	case *ast.And:
		return format("_"+strings.Repeat(" AND _", len(e.Args)-1), e.Args...)
	case *ast.Or:
		return format("_"+strings.Repeat(" OR _", len(e.Args)-1), e.Args...)
	case *ast.Not:
		return format("NOT _", e.Expr)
	case *ast.Is:
		return format(map[bool]string{false: "_ ISNULL", true: "_ NOTNULL"}[e.Not], e.Expr)
	case *ast.IsDistinct:
		return format("_ IS DISTINCT FROM _", e.Left, e.Right)
	case *ast.Between:
		return format("_ BETWEEN _ AND _", e.Expr, e.Low, e.High)
	case *ast.InList:
		return format("_ IN (a)", e.Expr)
	case *ast.QuantifiedArray:
		return format("_ = ANY (ARRAY[b])", e.Left)
	case *ast.Cast:
		return format("_::bool", e.Expr)
	case *ast.Collate:
		return format(`_ COLLATE "C"`, e.Expr)
	case *ast.FuncCall:
		return format("_ AT TIME ZONE _", e.Args[1], e.Args[0])
	}
	return dump(e)
}
