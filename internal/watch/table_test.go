package watch

import (
	"math"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rivo/uniseg"

	"github.com/mzlite/mzlite/internal/repr"
)

// tableOf begins a subscription with columns such as "a int4, b text".
func tableOf(t *testing.T, query, columns string) *table {
	t.Helper()
	subject, err := parseSubject(query)
	if err != nil {
		t.Fatal(err)
	}
	var fields []pgconn.FieldDescription
	for column := range strings.SplitSeq(columns, ", ") {
		name, typ, _ := strings.Cut(column, " ")
		fields = append(fields, pgconn.FieldDescription{Name: name, DataTypeOID: repr.TypeNamed(typ).OID()})
	}
	table := newTable(fields, subject)
	send(t, table, "0|t")
	return table
}

// send takes rows of SUBSCRIBE, with bars between the values.
func send(t *testing.T, table *table, rows ...string) {
	t.Helper()
	for _, row := range rows {
		var values [][]byte
		for text := range strings.SplitSeq(row, "|") {
			if values = append(values, []byte(text)); text == "NULL" {
				values[len(values)-1] = nil
			}
		}
		if err := table.receive(values); err != nil {
			t.Fatal(err)
		}
	}
}

func fill(t *testing.T, table *table, rows ...string) *table {
	t.Helper()
	for _, row := range rows {
		send(t, table, "0|f|1|"+row)
	}
	send(t, table, "1|t")
	return table
}

func expect(t *testing.T, got string, want ...string) {
	t.Helper()
	if want := strings.Join(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestOnlyWholeTimesArePrinted(t *testing.T) {
	table := tableOf(t, "t", "n numeric")
	var out strings.Builder
	display := &printer{out: &out}
	prints := func(rows string, want ...string) {
		t.Helper()
		out.Reset()
		send(t, table, strings.Fields(rows)...)
		if err := display.draw(table); err != nil {
			t.Fatal(err)
		}
		expect(t, strings.TrimSpace(out.String()), want...)
	}
	prints("")
	prints("1|t", "n", "-", "0 rows at 1970-01-01 00:00:00.000 UTC")
	prints("5|f|2|7 5|f|1|7.0")
	prints("6|t 8|f|-1|7", "n", "---", "  7", "  7", "7.0", "3 rows at 1970-01-01 00:00:00.005 UTC")
	prints("8|f|-1|7.0 9|t", "n", "-", "7", "1 row at 1970-01-01 00:00:00.008 UTC")
	prints("20|t")
}

func TestNullIsNotEmptyText(t *testing.T) {
	table := fill(t, tableOf(t, "t", "s text"), "NULL", "", "a")
	send(t, table, "1|f|-1|", "2|t")
	expect(t, strings.Join(table.page(9).lines(9), ","), "s,-,a,")
}

func TestOrder(t *testing.T) {
	for query, want := range map[string]string{
		"t":                       "bcad",
		"TABLE t ORDER BY s":      "abcd",
		"TABLE t ORDER BY n DESC": "dabc",
		"TABLE t ORDER BY 1 DESC NULLS LAST, 2 DESC":        "acbd",
		"TABLE t ORDER BY n NULLS FIRST":                    "dbca",
		"TABLE t ORDER BY hidden, s DESC":                   "bcad",
		"TABLE t ORDER BY 3":                                "bcad",
		"SELECT sum(x), t.s FROM t ORDER BY SUM( x ) DESC":  "dabc",
		"SELECT sum(x), t.s FROM t ORDER BY sum(y) DESC":    "bcad",
		"SELECT *, lower(u) FROM t ORDER BY lower(u) DESC":  "dcba",
		"SELECT s AS n, n AS s FROM t ORDER BY s":           "abcd",
		"TABLE t UNION TABLE u ORDER BY s DESC LIMIT 4; --": "dcba",
	} {
		var got string
		for _, cells := range fill(t, tableOf(t, query, "n int4, s text"), "10|a", "9|c", "NULL|d", "9|b").page(9).rows {
			got += cells[1]
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestValuesSortByType(t *testing.T) {
	for typ, values := range map[string][]string{
		"float8": {"-Infinity", "-2", "1e-05", "3", "1e+20", "NaN"}, "interval": {"-1 days", "23:00:00", "2 days", "1 mon"},
		"date": {"0044-03-15 BC", "0001-01-01"}, "json": {"10", "9"},
	} {
		for i, cells := range fill(t, tableOf(t, "t", "v "+typ), values...).page(9).rows {
			expect(t, cells[0], values[i])
		}
	}
}

func TestSubscribeStatement(t *testing.T) {
	for text, want := range map[string]string{
		`S."My table"`: `"s"."My table"`, "table": `"table"`, "SELECT 1; -- one": "(SELECT 1)", "(SELECT 1) ORDER BY 1": "((SELECT 1) ORDER BY 1)",
	} {
		subject, err := parseSubject(text)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, subject.subscribe, "SUBSCRIBE "+want+" WITH (PROGRESS)")
	}
}

func TestLayout(t *testing.T) {
	table := fill(t, tableOf(t, "t", "s\a text, n int8"), "\x1b[2J\n\u009b|1", "e\u0301|22", "日本語の長い長い長い文章|1234567890")
	expect(t, strings.Join(table.page(9).lines(math.MaxInt), "\n"),
		`s\a                      |          n`,
		`-------------------------+-----------`,
		`\x1b[2J\n\u009b          |          1`,
		"e\u0301                        |         22",
		`日本語の長い長い長い文章 | 1234567890`)
	expect(t, strings.Join(fit(table, 23, 7), "\n"),
		`s\a        |          n`,
		`-----------+-----------`,
		`\x1b[2J\n… |          1`,
		"e\u0301          |         22",
		`日本語の…  | 1234567890`,
		``,
		`3 rows at 1970-01-01 0…`)
	expect(t, fit(table, 80, 4)[3], "3 rows (2 not shown) at 1970-01-01 00:00:00.000 UTC")
	for width := 1; width < 40; width++ {
		for height := 1; height < 8; height++ {
			for _, line := range fit(table, width, height) {
				if uniseg.StringWidth(line) > width {
					t.Errorf("%q is wider than %d", line, width)
				}
			}
		}
	}
}
