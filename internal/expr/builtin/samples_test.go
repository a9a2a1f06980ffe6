//go:build integration

package builtin_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// An enum and a record, which PostgreSQL is given under the same names.
var (
	mood = &repr.Type{Kind: repr.KindEnum, Enum: &repr.Enum{
		Name: "mood", Labels: []repr.Label{{Name: "sad", Rank: -7}, {Name: "ok", Rank: 0}, {Name: "happy", Rank: 90}},
	}}
	pair = repr.RecordOf([]repr.Field{{Name: "f1", Type: repr.Int4}, {Name: "f2", Type: repr.Text}})
)

// These come from testdata/values.txt.
var (
	samples      = map[string][]value{}
	sampledTypes []*repr.Type
	// gridTypes is unknown, and the sampled types that have no modifier.
	gridTypes = []*repr.Type{repr.Unknown}
)

// A value is a literal's text.
type value struct {
	text string
	null bool
}

func (v value) sql(t *repr.Type) string {
	literal := ast.QuoteLiteral(v.text)
	if v.null {
		literal = "NULL"
	}
	if t.Kind == repr.KindUnknown {
		return literal
	}
	return literal + "::" + sqlName(t)
}

func (v value) datum(t *testing.T, typ *repr.Type) repr.Datum {
	t.Helper()
	if v.null {
		return repr.Null
	}
	d, err := typ.Parse(v.text, repr.DefaultStyle)
	if err != nil {
		t.Fatalf("sample %s: %v", v.sql(typ), err)
	}
	return d
}

func sqlName(t *repr.Type) string { return strings.Replace(t.Format(), "record", "pair", 1) }

var typePattern = regexp.MustCompile(`^(\w+)(?:\(([-\d,]+)\))?(\[\])?$`)

func parseType(name string) (*repr.Type, error) {
	parts := typePattern.FindStringSubmatch(name)
	if parts == nil {
		return nil, fmt.Errorf("bad type %q", name)
	}
	t := map[string]*repr.Type{"mood": mood, "pair": pair}[parts[1]]
	if t == nil {
		if t = repr.TypeNamed(parts[1]); t == nil {
			return nil, fmt.Errorf("no type %q", name)
		}
	}
	if parts[3] != "" {
		t = repr.ArrayOf(t)
	}
	var modifiers []int32
	for digits := range strings.FieldsFuncSeq(parts[2], func(r rune) bool { return r == ',' }) {
		n, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			return nil, err
		}
		modifiers = append(modifiers, int32(n))
	}
	return t.WithModifiers(modifiers)
}

func typeNamed(t *testing.T, name string) *repr.Type {
	t.Helper()
	typ, err := parseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

// samplesOf is a type's values and NULL. An array type that has none of its own
// gets arrays of several shapes made from its element's.
func samplesOf(t *repr.Type) []value {
	if t.Kind == repr.KindUnknown {
		t = repr.Text
	}
	values := samples[t.Format()]
	if values == nil && t.Kind == repr.KindArray {
		var e []string
		for _, v := range samples[t.Elem.Format()] {
			e = append(e, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(v.text)+`"`)
		}
		for _, text := range []string{
			"{" + e[0] + "," + e[1] + "," + e[0] + "}", "{" + e[1] + "}", "{}", "{" + e[0] + ",NULL}",
			"{{" + e[0] + "," + e[1] + "},{NULL," + e[0] + "}}", "[-1:0]={" + e[1] + "," + e[0] + "}", "{" + strings.Join(e, ",") + "}",
		} {
			values = append(values, value{text: text})
		}
	}
	return append(slices.Clip(values), value{null: true})
}

var tokenPattern = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"\\]|\\.)*"|,|[^\s,]+`)

// parseColumns reads lists of values, with commas between the lists.
func parseColumns(line string) ([][]value, error) {
	columns := [][]value{nil}
	for _, token := range tokenPattern.FindAllString(line, -1) {
		v := value{text: token, null: token == "NULL"}
		switch token[0] {
		case ',':
			columns = append(columns, nil)
			continue
		case '\'':
			v.text = strings.ReplaceAll(token[1:len(token)-1], "''", "'")
		case '"':
			var err error
			if v.text, err = strconv.Unquote(token); err != nil {
				return nil, fmt.Errorf("%s: %w", token, err)
			}
		}
		columns[len(columns)-1] = append(columns[len(columns)-1], v)
	}
	return columns, nil
}

// A section of a data file is a heading and the indented lines below it.
type section struct {
	heading string
	lines   []string
}

func readSections(name string) ([]section, error) {
	data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	var sections []section
	for line := range strings.Lines(string(data)) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#':
		case line[0] == trimmed[0] || sections == nil:
			sections = append(sections, section{heading: trimmed})
		default:
			last := &sections[len(sections)-1]
			last.lines = append(last.lines, trimmed)
		}
	}
	return sections, err
}

func readSamples() error {
	sections, err := readSections("values")
	for _, s := range sections {
		t, typeErr := parseType(s.heading)
		columns, valueErr := parseColumns(strings.Join(s.lines, " "))
		if err := errors.Join(typeErr, valueErr); err != nil {
			return err
		}
		samples[t.Format()], sampledTypes = columns[0], append(sampledTypes, t)
		if t.Typmod() < 0 {
			gridTypes = append(gridTypes, t)
		}
	}
	return err
}

var headingPattern = regexp.MustCompile(`^(function|operator|aggregate|cast) ?([^\s(]*) ?\((.*)\)$`)

// readProbes reads a family's own samples, if it has a file.
func readProbes(t *testing.T, family string) []probe {
	sections, err := readSections(family)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	var probes []probe
	for _, s := range sections {
		parts := headingPattern.FindStringSubmatch(s.heading)
		if parts == nil {
			t.Fatalf("bad heading %q", s.heading)
		}
		p := probe{name: parts[2]}
		for name := range strings.SplitSeq(parts[3], ", ") {
			name, p.variadic = strings.CutPrefix(name, "variadic ")
			p.types = append(p.types, typeNamed(t, name))
		}
		combine := crossed
		switch parts[1] {
		case "operator":
			p.syntax = expr.Operator
		case "aggregate":
			combine = zipped
		case "cast":
			p.syntax, p.name, p.types, p.target = expr.Cast, "cast", p.types[:1], p.types[1]
		}
		for _, line := range s.lines {
			columns, err := parseColumns(line)
			if err != nil || len(columns) != len(p.types) {
				t.Fatalf("%s: bad line %s: %v", s.heading, line, err)
			}
			p.groups = append(p.groups, combine(columns)...)
		}
		probes = append(probes, p)
	}
	return probes
}

// crossed is every choice of one value from each column, each a group of one row.
func crossed(columns [][]value) [][][]value {
	groups := [][][]value{{nil}}
	for _, column := range columns {
		var longer [][][]value
		for _, group := range groups {
			for _, v := range column {
				longer = append(longer, [][]value{append(slices.Clip(group[0]), v)})
			}
		}
		groups = longer
	}
	return groups
}

// zipped is one group whose rows go down the columns. A shorter column repeats.
func zipped(columns [][]value) [][][]value {
	longest := slices.MaxFunc(columns, func(a, b []value) int { return len(a) - len(b) })
	rows := make([][]value, len(longest))
	for i := range rows {
		for _, column := range columns {
			rows[i] = append(rows[i], column[i%len(column)])
		}
	}
	return [][][]value{rows}
}
