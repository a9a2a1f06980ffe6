package datetime

import (
	"cmp"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

// comparisons are those between a date, a timestamp and a timestamptz. Unlike
// a cast to the wider type, they hold for values beyond that type's range.
func comparisons() []*expr.Func {
	var funcs []*expr.Func
	for _, op := range []struct {
		name string
		// holds is the result for less, equal and greater.
		holds [3]int64
	}{
		{"=", [3]int64{0, 1, 0}}, {"<>", [3]int64{1, 0, 1}},
		{"<", [3]int64{1, 0, 0}}, {"<=", [3]int64{1, 1, 0}},
		{">", [3]int64{0, 0, 1}}, {">=", [3]int64{0, 1, 1}},
	} {
		for _, pair := range widenings {
			for narrowAt := range 2 {
				args := make([]*repr.Type, 2)
				args[narrowAt], args[1-narrowAt] = pair.narrow, pair.wide.Type
				funcs = append(funcs, &expr.Func{
					Name: op.name, Syntax: expr.Operator, Args: args, Result: repr.Bool, Total: true, Volatility: pair.wide.volatility,
					Eval: func(site *expr.Site) expr.Kernel { return pair.wide.comparison(site, narrowAt, op.holds) },
				})
			}
		}
	}
	return funcs
}

func (s *stamps) comparison(site *expr.Site, narrowAt int, holds [3]int64) expr.Kernel {
	if narrowAt == 1 {
		slices.Reverse(holds[:])
	}
	isDate := site.Args[narrowAt].Kind == repr.KindDate
	return func(args []repr.Vector, out *expr.Output) {
		narrow, wide, zone := args[narrowAt].Words, args[1-narrowAt].Words, s.zone(site)
		out.Words = out.Words[:out.Rows]
		var widened int64
		for i := range out.Words {
			if i == 0 || narrow[i] != narrow[i-1] {
				widened = widen(narrow[i], isDate, zone)
			}
			out.Words[i] = holds[1+cmp.Compare(widened, wide[i])]
		}
	}
}

// A period has a start, and an end that may be unknown.
type period struct{ start, end repr.Datum }

// overlaps declares OVERLAPS for a type. Each period ends at a value or after an interval.
func overlaps[T ~int64](form expr.Form[T], add func(*expr.Site, T, interval) (T, error), adding expr.Volatility) []*expr.Func {
	read := func(site *expr.Site, args []repr.Vector, first, i int) (period, error) {
		p := period{args[first].Datum(i), args[first+1].Datum(i)}
		if site.Args[first+1].Kind == repr.KindInterval && !p.end.Null {
			if p.start.Null {
				return period{repr.Null, repr.Null}, nil
			}
			end, err := add(site, T(p.start.Word), repr.IntervalOf(p.end))
			if p.end = repr.IntDatum(int64(end)); err != nil {
				return p, err
			}
		}
		if p.start.Null || !p.end.Null && p.start.Word > p.end.Word {
			p.start, p.end = p.end, p.start
		}
		return p, nil
	}
	eval := func(site *expr.Site) expr.Kernel {
		return expr.EachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			a, errA := read(site, args, 0, i)
			b, errB := read(site, args, 2, i)
			if err := cmp.Or(errA, errB); err != nil {
				return err
			}
			out.Append(a.overlaps(b))
			return nil
		})
	}
	var funcs []*expr.Func
	for _, firstEnd := range []*repr.Type{form.Type, repr.Interval} {
		for _, secondEnd := range []*repr.Type{form.Type, repr.Interval} {
			f := &expr.Func{
				Name: "overlaps", Args: []*repr.Type{form.Type, firstEnd, form.Type, secondEnd}, Result: repr.Bool, TakesNulls: true, Eval: eval,
				Doc: "Whether two periods share a moment, each given by its ends or by its start and length.",
			}
			if slices.Contains(f.Args, repr.Interval) {
				f.Volatility = adding
			}
			funcs = append(funcs, f)
		}
	}
	return funcs
}

func (p period) overlaps(o period) repr.Datum {
	if p.start.Word > o.start.Word {
		p, o = o, p
	}
	switch {
	case p.start.Null || o.start.Null || p.end.Null:
		return repr.Null
	case p.start.Word < o.start.Word && o.start.Word < p.end.Word:
		return repr.BoolDatum(true)
	case o.end.Null:
		return repr.Null
	}
	return repr.BoolDatum(p.start.Word == o.start.Word)
}
