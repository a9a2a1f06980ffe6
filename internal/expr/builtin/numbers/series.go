package numbers

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/numeric"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")

func series() []*expr.Func {
	var funcs []*expr.Func
	for _, t := range []*repr.Type{repr.Int4, repr.Int8, repr.Numeric} {
		open := integerSeries
		if t == repr.Numeric {
			open = numericSeries
		}
		for _, arity := range []int{2, 3} {
			args := slices.Repeat([]*repr.Type{t}, arity)
			funcs = append(funcs, &expr.Func{Name: "generate_series", Args: args, Result: t, Table: &expr.Table{Open: open}})
		}
	}
	return funcs
}

func integerSeries(*expr.Site) expr.Generator {
	row := make([]repr.Datum, 1)
	return func(args []repr.Datum, yield func(...repr.Datum) bool) error {
		value, stop, step := args[0].Word, args[1].Word, int64(1)
		if len(args) > 2 {
			step = args[2].Word
		}
		if step == 0 {
			return errZeroStep
		}
		for step > 0 && value <= stop || step < 0 && value >= stop {
			row[0].Word = value
			if wraps := (value+step < value) != (step < 0); !yield(row...) || wraps {
				break
			}
			value += step
		}
		return nil
	}
}

func numericSeries(*expr.Site) expr.Generator {
	row := make([]repr.Datum, 1)
	return func(args []repr.Datum, yield func(...repr.Datum) bool) error {
		given := [3]number{2: numeric.FromInt(1)}
		for i, role := range []string{"start value", "stop value", "step size"}[:len(args)] {
			switch given[i] = numeric.Decode(args[i].Bytes); {
			case given[i].IsNaN():
				return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be NaN", role)
			case given[i].IsInf():
				return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be infinity", role)
			}
		}
		value, stop, step := given[0], given[1], given[2]
		if step.Sign() == 0 {
			return errZeroStep
		}
		// A value that overflows lies beyond any stop.
		for inRange := true; inRange && numeric.Compare(value, stop) != step.Sign(); {
			row[0].Bytes = value.AppendEncoded(row[0].Bytes[:0])
			if !yield(row...) {
				break
			}
			next, err := value.Add(step)
			value, inRange = next, err == nil
		}
		return nil
	}
}
