//go:build integration

// The differential tests hold every row of the table against a real PostgreSQL.
// testdata/README.md says how to add samples and how to run one part.

package builtin_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/repr"
)

// maxCombinations bounds the rows made up for one signature.
const maxCombinations = 120

// eachName runs a subtest, family/name, for the overloads of each name that a query can call.
func eachName(t *testing.T, run func(t *testing.T, overloads []*expr.Func, written []probe)) {
	for _, family := range builtin.Families() {
		t.Run(family.Name, func(t *testing.T) {
			overloads, written := map[string][]*expr.Func{}, map[string][]probe{}
			for _, f := range family.Funcs {
				if f.Syntax == expr.Function || f.Syntax == expr.Operator {
					overloads[f.Name] = append(overloads[f.Name], f)
				}
			}
			for _, p := range readProbes(t, family.Name) {
				written[p.name] = append(written[p.name], p)
				overloads[p.name] = slices.Clip(overloads[p.name])
			}
			for _, name := range slices.Sorted(maps.Keys(overloads)) {
				t.Run(name, func(t *testing.T) { run(t, overloads[name], written[name]) })
			}
		})
	}
}

func TestValuesAgreeWithPostgres(t *testing.T) {
	eachName(t, func(t *testing.T, overloads []*expr.Func, probes []probe) {
		for _, f := range overloads {
			if f.Volatility > expr.Styled || f.Window != 0 || needsColumnList(f) {
				continue
			}
			for _, types := range signatures(t, f) {
				p := probe{syntax: f.Syntax, name: f.Name, types: types}
				if f.Aggregate != nil {
					p.groups = someGroups(types)
				} else {
					p.groups = someRows(types)
				}
				probes = append(probes, p)
			}
		}
		var answers []answer
		for _, p := range probes {
			answers = append(answers, p.values(t)...)
		}
		compare(t, answers)
	})
}

// TestTypesAgreeWithPostgres covers Stable and Volatile functions too. It puts
// each type in each place of each overload, and for operators, in all places.
func TestTypesAgreeWithPostgres(t *testing.T) {
	eachName(t, func(t *testing.T, overloads []*expr.Func, _ []probe) {
		answers := map[string]answer{}
		for _, f := range overloads {
			if needsColumnList(f) {
				continue
			}
			grid := [][]*repr.Type{slices.Repeat([]*repr.Type{repr.Unknown}, len(f.Args))}
			grid = append(grid, signatures(t, f)...)
			for i := range f.Args {
				grid = append(grid, varied(grid[1+len(f.Defaults)], i)...)
			}
			if f.Syntax == expr.Operator && len(f.Args) == 2 && len(answers) < len(gridTypes)*len(gridTypes) {
				for _, left := range varied(grid[0], 0) {
					grid = append(grid, varied(left, 1)...)
				}
			}
			for _, types := range grid {
				a := probe{syntax: f.Syntax, name: f.Name, types: types}.resultType(f)
				answers[a.call] = a
			}
		}
		var sorted []answer
		for _, call := range slices.Sorted(maps.Keys(answers)) {
			sorted = append(sorted, answers[call])
		}
		compare(t, sorted)
	})
}

func TestCastsAgreeWithPostgres(t *testing.T) {
	for _, from := range sampledTypes {
		t.Run(from.Format(), func(t *testing.T) {
			var answers []answer
			for _, to := range sampledTypes {
				p := probe{syntax: expr.Cast, types: []*repr.Type{from}, target: to}
				if p.groups = someRows(p.types); !builtin.CanCoerce(from, to, expr.Explicit) {
					p.groups = p.groups[:1]
				}
				answers = append(answers, p.values(t)...)
			}
			compare(t, answers)
		})
	}
}

func TestBinaryFormsAgreeWithPostgres(t *testing.T) {
	for _, typ := range sampledTypes {
		t.Run(typ.Format(), func(t *testing.T) {
			defer reportPanic(t, typ.Format())
			for _, v := range samplesOf(typ) {
				if v.null {
					continue
				}
				want, datum := binaryForm(t, v.sql(typ)), v.datum(t, typ)
				if got := typ.AppendBinary(nil, datum); !bytes.Equal(got, want) && !known(v.sql(typ)+" in binary") {
					t.Errorf("%s is sent as %x, and by PostgreSQL as %x", v.sql(typ), got, want)
				}
				back := repr.NewVector(typ, 1)
				if err := typ.ParseBinary(&back, want); err != nil || !back.Datum(0).Identical(datum) {
					t.Errorf("%s does not come back from %x: %v", v.sql(typ), want, err)
				}
			}
		})
	}
}

// needsColumnList reports whether only the query can say what columns f returns.
func needsColumnList(f *expr.Func) bool {
	return f.Result.Kind == repr.KindRecord && (f.Table == nil || len(f.Table.Columns) == 0)
}

func varied(types []*repr.Type, place int) [][]*repr.Type {
	var grid [][]*repr.Type
	for _, t := range gridTypes {
		grid = append(grid, slices.Replace(slices.Clone(types), place, place+1, t))
	}
	return grid
}

// signatures is f's arguments at each number that it allows, with placeholders
// standing for several types in turn.
func signatures(t *testing.T, f *expr.Func) [][]*repr.Type {
	elements := []string{"int4"}
	switch has := func(k repr.Kind) bool {
		return slices.ContainsFunc(f.Args, func(t *repr.Type) bool { return t.Kind == k })
	}; {
	case has(repr.KindAnyEnum):
		elements = []string{"mood"}
	case has(repr.KindAnyArray) || has(repr.KindAnyCompatibleArray):
		elements = []string{"int4", "text", "numeric", "mood"}
	case slices.ContainsFunc(f.Args, (*repr.Type).Polymorphic):
		elements = []string{"int4", "text", "numeric", "bool", "float8", "bpchar", "timestamptz", "jsonb", "mood", "int4[]", "pair"}
	}
	var all [][]*repr.Type
	for _, name := range elements {
		types := slices.Clone(f.Args)
		for i, param := range types {
			switch {
			case param.Kind == repr.KindAnyArray || param.Kind == repr.KindAnyCompatibleArray:
				types[i] = typeNamed(t, name+"[]")
			case param.Polymorphic():
				types[i] = typeNamed(t, name)
			case param.Kind == repr.KindRecord:
				types[i] = pair
			}
		}
		for n := len(types) - len(f.Defaults); n <= len(types); n++ {
			all = append(all, types[:n])
		}
		for more := 0; f.Variadic && more < 2; more++ {
			types = append(slices.Clip(types), types[len(types)-1])
			all = append(all, types)
		}
	}
	return all
}

// someRows is every combination of the types' samples, each a group of one row,
// or a seeded choice of them in which every sample occurs.
func someRows(types []*repr.Type) [][][]value {
	columns, count := make([][]value, len(types)), 1
	for c, t := range types {
		columns[c] = samplesOf(t)
		count = min(count*len(columns[c]), maxCombinations+1)
	}
	if count <= maxCombinations || len(types) == 1 {
		return crossed(columns)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var groups [][][]value
	for i := range maxCombinations {
		row := make([]value, len(types))
		for c, column := range columns {
			if row[c] = column[i%len(column)]; i >= maxCombinations/4 {
				row[c] = column[random.IntN(len(column))]
			}
		}
		groups = append(groups, [][]value{row})
	}
	return groups
}

// someGroups is the input of an aggregate: no rows, each sample alone, and runs of samples.
func someGroups(types []*repr.Type) [][][]value {
	var rows [][]value
	for i := 0; i < 4 || len(types) > 0 && i < len(samplesOf(types[0])); i++ {
		row := make([]value, len(types))
		for c, t := range types {
			samples := samplesOf(t)
			row[c] = samples[(i+c*(i%3+1))%len(samples)]
		}
		rows = append(rows, row)
	}
	groups := [][][]value{nil, rows}
	for i := range rows {
		groups = append(groups, rows[i:i+1], rows[i:min(i+4, len(rows))])
	}
	return groups
}
