package arrays_test

import (
	"math/rand/v2"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/builtin/arrays"
	"github.com/mzlite/mzlite/internal/expr/builtin/calltest"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/numeric"
)

func quantified(t *testing.T, operator string, all bool, x, array expr.Expr) expr.Expr {
	t.Helper()
	test, err := builtin.Resolve(expr.Operator, operator, []expr.Expr{x, &expr.Column{T: array.Type().Elem}})
	if err != nil {
		t.Fatal(err)
	}
	return arrays.Quantified(all, test, array)
}

func TestCalls(t *testing.T) {
	ints := repr.ArrayOf(repr.Int4)
	calltest.Run(t, "testdata/calls.txt", calltest.Constructors{
		"array":        func(args []expr.Expr) expr.Expr { return arrays.Construct(ints, args) },
		"subscript":    func(args []expr.Expr) expr.Expr { return arrays.Subscript(args[0], args[1:]...) },
		"slice":        func(args []expr.Expr) expr.Expr { return arrays.Slice(args[0], args[1:]...) },
		"assign":       func(args []expr.Expr) expr.Expr { return arrays.Assign(args[0], args[1], args[2:]...) },
		"assign_slice": func(args []expr.Expr) expr.Expr { return arrays.AssignSlice(args[0], args[1], args[2:]...) },
		"row": func(args []expr.Expr) expr.Expr {
			return arrays.Row(repr.RecordOf([]repr.Field{{Type: args[0].Type()}, {Type: args[1].Type()}}), args)
		},
		"f2":          func(args []expr.Expr) expr.Expr { return arrays.Field(args[0], 1) },
		"is_null":     func(args []expr.Expr) expr.Expr { return arrays.RowIsNull(args[0]) },
		"is_not_null": func(args []expr.Expr) expr.Expr { return arrays.RowIsNotNull(args[0]) },
		"= ANY":       func(args []expr.Expr) expr.Expr { return quantified(t, "=", false, args[0], args[1]) },
		"< ALL":       func(args []expr.Expr) expr.Expr { return quantified(t, "<", true, args[0], args[1]) },
		"~ ANY":       func(args []expr.Expr) expr.Expr { return quantified(t, "~", false, args[0], args[1]) },
	})
}

// Kernels take shortcuts when rows share an array. A row's result must not depend on its batch.
func TestBatchesAgreeWithSingleRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	number := func() repr.Datum {
		n := r.Int64N(9)
		return []repr.Datum{repr.NumericDatum(numeric.FromInt(n)), repr.NumericDatum(numeric.New(10*n, 1)), repr.Null}[r.IntN(9)/4]
	}
	x, array, index := &expr.Column{T: repr.Numeric}, &expr.Column{T: repr.ArrayOf(repr.Numeric)}, &expr.Column{T: repr.Int4}
	columns, env := []*expr.Column{x, array, index}, &expr.Env{Style: repr.DefaultStyle}
	if !expr.Equal(quantified(t, "=", false, x, array), quantified(t, "=", false, x, array)) {
		t.Error("one expression, built twice, is not equal to itself")
	}
	for _, e := range []expr.Expr{
		quantified(t, "=", false, x, array), quantified(t, "=", true, x, array),
		quantified(t, "<>", true, x, array), quantified(t, "<>", false, x, array), arrays.Subscript(array, index),
	} {
		evaluator := expr.Compile(e, columns, env)
		for round := range 20 {
			b := repr.NewBatch(expr.Types(columns), 0)
			for range []int{1500, 20, 20, 20, 20}[round%5] {
				elements := make([]repr.Datum, r.IntN(8))
				for i := range elements {
					elements[i] = number()
				}
				b.AppendRow(1, number(), []repr.Datum{repr.ArrayDatum(elements...), repr.Null}[r.IntN(9)/8], repr.IntDatum(r.Int64N(9)))
			}
			if round%5 > 0 {
				b.Cols[1] = repr.Repeat(array.T, b.Cols[1].Datum(0), b.Len())
			}
			got, _ := evaluator.Eval(b.Cols, b.Len())
			for i := range b.Len() {
				if want, _ := expr.Compile(e, columns, env).Eval(b.Slice(i, i+1).Cols, 1); !got.Datum(i).Identical(want.Datum(0)) {
					t.Fatalf("%s of %v is %v in a batch, and %v alone", e.(*expr.Call).Func.Name, b.Row(i), got.Datum(i), want.Datum(0))
				}
			}
		}
	}
}
