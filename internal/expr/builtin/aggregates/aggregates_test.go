package aggregates

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
)

func signature(f *expr.Func) string { return fmt.Sprint(f.Name, f.Args) }

func find(t *testing.T, name string) *expr.Func {
	t.Helper()
	funcs := Funcs()
	i := slices.IndexFunc(funcs, func(f *expr.Func) bool { return signature(f) == name })
	if i < 0 {
		t.Fatalf("there is no %s", name)
	}
	return funcs[i]
}

// siteOf takes numeric for any placeholder.
func siteOf(f *expr.Func) *expr.Site {
	types := append(slices.Clone(f.Args), f.Result)
	for i, t := range types {
		if t.Kind == repr.KindAnyArray {
			types[i] = repr.ArrayOf(repr.Numeric)
		} else if t.Polymorphic() {
			types[i] = repr.Numeric
		}
	}
	return &expr.Site{Args: types[:len(f.Args)], Result: types[len(f.Args)]}
}

// intervalFormat spells an interval's stored fields.
const intervalFormat = "%dmon%dd%dus"

func parse(t *testing.T, typ *repr.Type, text string) repr.Datum {
	t.Helper()
	if text == "NULL" {
		return repr.Null
	}
	if typ.Kind == repr.KindInterval {
		var v datetime.Interval
		if _, err := fmt.Sscanf(text, intervalFormat, &v.Months, &v.Days, &v.Micros); err != nil {
			t.Fatal(err)
		}
		return repr.IntervalDatum(v)
	}
	d, err := typ.Parse(text, repr.DefaultStyle)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func shown(site *expr.Site, compute func(out *expr.Output)) string {
	out := &expr.Output{Vector: repr.NewVector(site.Result, 1), Rows: 1}
	switch compute(out); {
	case out.Len() != 1:
		return fmt.Sprint(out.Len(), " values")
	case out.Failures != nil:
		return "ERROR " + string(out.Failures[0].Err.Code)
	case out.IsNull(0):
		return "NULL"
	case site.Result.Kind == repr.KindInterval:
		v := out.Interval(0)
		return fmt.Sprintf(intervalFormat, v.Months, v.Days, v.Micros)
	}
	return string(site.Result.AppendText(nil, out.Datum(0), repr.DefaultStyle))
}

func resultOf(site *expr.Site, a expr.Accumulator, group int32) string {
	return shown(site, func(out *expr.Output) { a.Result([]int32{group}, out) })
}

// fresh computes f over one group.
func fresh(f *expr.Func, rows repr.Batch) string {
	site := siteOf(f)
	if f.Aggregate.Fold != nil {
		return shown(site, func(out *expr.Output) { f.Aggregate.Fold(site)(rows.Cols, out) })
	}
	a := f.Aggregate.Accumulate(site)
	a.Grow(1)
	a.Add(make([]int32, rows.Len()), rows.Cols, rows.Diffs)
	return resultOf(site, a, 0)
}

// Each line of the file is a signature, the values of each argument, and
// PostgreSQL 15's answer.
func TestAnswersOfPostgres(t *testing.T) {
	data, err := os.ReadFile("testdata/postgres.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		f := find(t, fields[0])
		rows := repr.NewBatch(siteOf(f).Args, 0)
		for c, typ := range siteOf(f).Args {
			for text := range strings.FieldsSeq(fields[1+c]) {
				rows.Cols[c].Append(parse(t, typ, text))
			}
		}
		rows.Diffs = repr.Ones(rows.Cols[0].Len())
		if got := fresh(f, rows); got != fields[len(fields)-1] {
			t.Errorf("%q: got %s", fields, got)
		}
	}
}

// samples lists each type's values with the troublesome ones last.
var samples = map[repr.Kind]string{
	repr.KindBool:     "t t t f",
	repr.KindInt2:     "0 1 -5 -32768 32767",
	repr.KindInt4:     "0 1 -5 -2147483648 2147483647",
	repr.KindInt8:     "0 1 -5 -9223372036854775808 9223372036854775807",
	repr.KindFloat4:   "-0 0 0.1 -2.5 1e10 1e-45 3e38 -3e38 Infinity -Infinity NaN",
	repr.KindFloat8:   "-0 0 0.1 -0.3 1e16 1e-20 5e-324 1e308 -1e308 Infinity -Infinity NaN",
	repr.KindInterval: "0mon0d0us 1mon-3d7us 0mon1d9223372036854775807us -2147483648mon0d0us",
	repr.KindNumeric:  "0 1 1.50 -1.5 0.000 9223372036854775807 1e-30 1e60 -1e60 1e-9000 Infinity -Infinity NaN",
}

func TestRetractionsLeaveNoResidue(t *testing.T) {
	const groups = 3
	for _, f := range Funcs() {
		if f.Aggregate == nil || f.Aggregate.Accumulate == nil {
			continue
		}
		r, site := rand.New(rand.NewPCG(1, 1)), siteOf(f)
		a := f.Aggregate.Accumulate(site)
		a.Grow(groups)
		var held [groups]repr.Batch
		for step := range 300 {
			group := int32(r.IntN(groups))
			change, rows := randomUpdate(t, r, site.Args), &held[group]
			if n := rows.Len(); r.IntN(6) < n {
				gone := r.IntN(n)
				change, *rows = rows.Slice(gone, gone+1).Negated(), rows.Where(func(i int) bool { return i != gone })
			} else {
				rows.AppendBatch(change)
			}
			// A row that goes before it comes must leave no trace either.
			passing := randomUpdate(t, r, site.Args)
			for _, b := range []repr.Batch{passing.Negated(), change, passing} {
				a.Add([]int32{group}, b.Cols, b.Diffs)
			}
			if got, want := resultOf(site, a, group), fresh(f, *rows); got != want {
				t.Fatalf("%s at step %d: got %.80s, but afresh %.80s", signature(f), step, got, want)
			}
		}
	}
}

func randomUpdate(t *testing.T, r *rand.Rand, types []*repr.Type) repr.Batch {
	b, row := repr.NewBatch(types, 1), make([]repr.Datum, len(types))
	for c, typ := range types {
		values := strings.Fields(samples[typ.Kind])
		row[c] = parse(t, typ, values[r.IntN(1+r.IntN(len(values)))])
	}
	b.AppendRow([]int64{1, 1, 2, 1 << 40}[r.IntN(4)], row...)
	return b
}

func TestFloatSumsAreRoundedOnce(t *testing.T) {
	r, f := rand.New(rand.NewPCG(2, 2)), find(t, "sum[double precision]")
	for range 2000 {
		rows, exact := repr.NewBatch(f.Args, 0), new(big.Rat)
		spread, lowest := 1+r.IntN(200), r.IntN(1800)-1090
		for range 1 + r.IntN(10) {
			x, diff := math.Ldexp(float64(r.Int64()>>r.IntN(63))-0.5, lowest+r.IntN(spread)), 1+r.Int64N(3)
			x *= float64(1 - 2*r.IntN(2))
			rows.AppendRow(diff, repr.FloatDatum(x))
			exact.Add(exact, new(big.Rat).Mul(new(big.Rat).SetFloat64(x), big.NewRat(diff, 1)))
		}
		want, _ := exact.Float64()
		if got := fresh(f, rows); parse(t, repr.Float8, got).Float() != want {
			t.Fatalf("got %s, want %v", got, want)
		}
	}
}

func TestWideProductsAgreeWithBigIntegers(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	word := func() int64 {
		return []int64{0, -1, math.MinInt64, math.MaxInt64, int64(r.Uint64()) >> r.IntN(64)}[min(r.IntN(8), 4)]
	}
	for range 50000 {
		w, x := wide{uint64(word()), word()}, word()
		want := new(big.Int).Mul(w.into(new(big.Int)), big.NewInt(x))
		got, ok := w.times(x)
		if ok && got.into(new(big.Int)).Cmp(want) != 0 || !ok && want.BitLen() < 127 && x != 0 {
			t.Fatalf("%v × %d = %v, %v; want %v", w, x, got, ok, want)
		}
	}
}

func TestEverydayRowsAllocateNothing(t *testing.T) {
	for name, values := range map[string]string{
		"sum[bigint]": "1 9223372036854775807", "sum[numeric]": "19.99 5 0.125",
		"avg[double precision]": "0.1 1234.56 -7", "variance[integer]": "5 2147483647",
	} {
		f := find(t, name)
		a, column := f.Aggregate.Accumulate(siteOf(f)), []repr.Vector{repr.NewVector(f.Args[0], 0)}
		for text := range strings.FieldsSeq(values) {
			column[0].Append(parse(t, f.Args[0], text))
		}
		a.Grow(1)
		groups := make([]int32, column[0].Len())
		if n := testing.AllocsPerRun(100, func() { a.Add(groups, column, repr.Ones(len(groups))) }); n != 0 || a.Footprint() > 128 {
			t.Errorf("%s: %v allocations, %d bytes", name, n, a.Footprint())
		}
	}
}
