package slt

import (
	"crypto/md5" //nolint:gosec // The format prescribes it, as a checksum.
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

const (
	hashWords = " values hashing to "
	// visibleSpace stands for a space inside a value, where spaces part values.
	visibleSpace = "␠"
)

// A table is a query's result, as the values are written in a script.
type table struct {
	// names is nil unless the record asks for them.
	names []string
	rows  [][]string
}

func newTable(r *record, result *pgconn.Result, cockroach bool) (table, error) {
	var t table
	types := r.word(1)
	if len(types) != len(result.FieldDescriptions) {
		return t, fmt.Errorf("got %d columns, want %d", len(result.FieldDescriptions), len(types))
	}
	if r.has("colnames") {
		for _, field := range result.FieldDescriptions {
			t.names = append(t.names, field.Name)
		}
	}
	for _, values := range result.Rows {
		row := make([]string, len(values))
		for c, value := range values {
			row[c] = render(value, result.FieldDescriptions[c].DataTypeOID, types[c], cockroach)
		}
		t.rows = append(t.rows, row)
	}
	if r.has("valuesort") {
		t.rows = slices.Collect(slices.Chunk(slices.Concat(t.rows...), 1))
	}
	if r.sorts() {
		slices.SortFunc(t.rows, slices.Compare)
	}
	return t, nil
}

func (r *record) sorts() bool {
	return r.has("rowsort") || r.has("valuesort") || strings.Contains(r.word(2), "partialsort")
}

// render coerces a value to the type that a letter names.
func render(value []byte, oid uint32, letter byte, cockroach bool) string {
	text := string(value)
	switch {
	case value == nil:
		return "NULL"
	case text == "":
		return "(empty)"
	case oid == pgtype.BoolOID && letter != 'I' && letter != 'R':
		return strconv.FormatBool(text == "t")
	case oid == pgtype.BoolOID:
		text = map[string]string{"t": "1", "f": "0"}[text]
	}
	isFloat := oid == pgtype.Float4OID || oid == pgtype.Float8OID
	rounded := letter == 'T' && isFloat || (letter == 'R' || letter == 'F') && !cockroach
	if letter != 'I' && !rounded {
		return text
	}
	number, ok := new(big.Rat).SetString(text)
	switch {
	case !ok:
		return text
	case letter == 'I':
		return new(big.Int).Quo(number.Num(), number.Denom()).String()
	}
	f, _ := number.Float64()
	return strconv.FormatFloat(f, 'f', 3, 64)
}

func (t table) values() []string { return append(slices.Clone(t.names), slices.Concat(t.rows...)...) }

func (t table) hash() string {
	values, sum := t.values(), md5.New() //nolint:gosec // As above.
	for _, value := range values {
		sum.Write([]byte(value + "\n"))
	}
	return fmt.Sprintf("%d%s%x", len(values), hashWords, sum.Sum(nil))
}

// lines is the table as a record spells it out.
func (t table) lines(r *record, cockroach bool) []string {
	lines := t.values()
	if r.has("multiline") {
		return strings.Split(strings.TrimSuffix(strings.Join(lines, "\n"), "\n")+"\n"+endMultiline, "\n")
	}
	if cockroach {
		lines = nil
		for _, row := range slices.Insert(slices.Clone(t.rows), 0, t.names) {
			if len(row) > 1 {
				lines = append(lines, strings.ReplaceAll(strings.ReplaceAll(strings.Join(row, "\x00"), " ", visibleSpace), "\x00", "  "))
			} else {
				lines = append(lines, row...)
			}
		}
	}
	// A value stays on one line.
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(line, "\n", "⏎")
	}
	return lines
}

// sameLines compares a query's lines with the expected ones.
func sameLines(r *record, got []string, cockroach bool) bool {
	if !cockroach || r.has("multiline") {
		return slices.Equal(got, r.expected)
	}
	normal := func(lines []string) []string {
		lines = slices.Clone(lines)
		for i, line := range lines {
			if len(r.word(1)) > 1 && !r.has("valuesort") {
				line = strings.Join(strings.Fields(line), "\x00")
			}
			lines[i] = strings.ReplaceAll(line, visibleSpace, " ")
		}
		if r.sorts() && r.has("colnames") {
			slices.Sort(lines[min(1, len(lines)):])
		} else if r.sorts() {
			slices.Sort(lines)
		}
		return lines
	}
	return slices.Equal(normal(got), normal(r.expected))
}
