package expr

import (
	"slices"

	"github.com/mzlite/mzlite/internal/repr"
)

func allRows(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// connective is AND when the deciding value is 0, and OR when it is 1. Each
// operand sees only the rows that are still open.
func connective(deciding int64, operands []evaluate) evaluate {
	return func(f *frame) (repr.Vector, []Failure) {
		out := repr.Repeat(repr.Bool, repr.IntDatum(1-deciding), f.n)
		open := allRows(f.n)
		var failures []Failure
		for _, operand := range operands {
			values, more := evaluateSome(operand, f, open)
			failures = append(failures, more...)
			values = withoutFailed(values, more, open)
			still := make([]int32, 0, len(open))
			for i, row := range open {
				switch {
				case values.IsNull(i):
					out.Set(int(row), repr.Null)
				case values.Words[i] == deciding:
					out.Set(int(row), repr.IntDatum(deciding))
					continue
				}
				still = append(still, row)
			}
			if open = still; len(open) == 0 {
				break
			}
		}
		return out, slices.DeleteFunc(failures, func(x Failure) bool { return !out.IsNull(int(x.Row)) })
	}
}

// withoutFailed makes failed rows NULL: IS NULL of a failure must decide nothing.
func withoutFailed(values repr.Vector, failures []Failure, rows []int32) repr.Vector {
	if len(failures) == 0 {
		return values
	}
	values = values.Compact()
	for _, failure := range failures {
		i, _ := slices.BinarySearch(rows, failure.Row)
		values.Set(i, repr.Null)
	}
	return values
}

func choose(t *repr.Type, operands []evaluate) evaluate {
	return func(f *frame) (repr.Vector, []Failure) {
		out := repr.Vector{Words: make([]int64, f.n), Varlen: t.Varlen()}
		var failures []Failure
		take := func(branch evaluate, rows []int32) {
			if len(rows) == 0 {
				return
			}
			values, more := evaluateSome(branch, f, rows)
			failures = append(failures, more...)
			for i, row := range rows {
				out.Set(int(row), values.Datum(i))
			}
		}
		open := allRows(f.n)
		for i := 0; i+1 < len(operands) && len(open) > 0; i += 2 {
			holds, more := evaluateSome(operands[i], f, open)
			failures = append(failures, more...)
			var taken, still []int32
			for j, row := range open {
				if holds.Words[j] != 0 {
					taken = append(taken, row)
				} else {
					still = append(still, row)
				}
			}
			take(operands[i+1], taken)
			open = still
		}
		take(operands[len(operands)-1], open)
		return out, failures
	}
}

func firstNotNull(operands []evaluate) evaluate {
	return func(f *frame) (repr.Vector, []Failure) {
		out, failures := operands[0](f)
		if !out.HasNulls() {
			return out, failures
		}
		out = out.Compact()
		open := allRows(f.n)
		for _, operand := range operands[1:] {
			if open = slices.DeleteFunc(open, func(row int32) bool { return !out.IsNull(int(row)) }); len(open) == 0 {
				break
			}
			values, more := evaluateSome(operand, f, open)
			failures = append(failures, more...)
			for i, row := range open {
				out.Set(int(row), values.Datum(i))
			}
		}
		return out, failures
	}
}
