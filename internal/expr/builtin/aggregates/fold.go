package aggregates

import (
	"math"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// A fold appends the value of a group that has rows, or fails having appended nothing.
type fold func(site *expr.Site, args []repr.Vector, out *repr.Vector) error

func folded(f fold) expr.Aggregate {
	return expr.Aggregate{Fold: func(site *expr.Site) expr.Kernel {
		return func(args []repr.Vector, out *expr.Output) {
			if args[0].Len() == 0 {
				out.AppendNull()
			} else if err := f(site, args, &out.Vector); err != nil {
				out.Fail(err)
			}
		}
	}}
}

func withinGroup(direct int, f fold) expr.Aggregate {
	how := folded(f)
	how.Direct, how.WithinGroup = direct, true
	return how
}

func folds() []*expr.Func {
	funcs := []*expr.Func{
		declare("mode", "The most frequent value; of several, the first in order.", withinGroup(0, mode), repr.AnyElement, repr.AnyElement),
	}
	for _, t := range []*repr.Type{repr.Text, repr.Bytea} {
		f := declare("string_agg", "Joins the values that are not NULL, each but the first after its delimiter.", folded(join), t, t, t)
		f.TakesNulls = true
		funcs = append(funcs, f)
	}
	const discrete = "The first value whose place in the order reaches a fraction, or one for each in an array."
	const continuous = "The value at a fraction of the order, between two rows if need be, or one for each in an array."
	return slices.Concat(funcs,
		percentile(discretePercentile).declare("percentile_disc", discrete, repr.AnyElement, repr.AnyArray),
		interpolated(betweenFloats).declare("percentile_cont", continuous, repr.Float8, repr.ArrayOf(repr.Float8)),
		interpolated(betweenIntervals).declare("percentile_cont", continuous, repr.Interval, repr.ArrayOf(repr.Interval)))
}

func join(_ *expr.Site, args []repr.Vector, out *repr.Vector) error {
	values, delimiters := &args[0], &args[1]
	data, started := out.Data, false
	for i := range values.Words {
		if values.IsNull(i) {
			continue
		}
		if started {
			data = append(data, delimiters.Bytes(i)...)
		}
		data, started = append(data, values.Bytes(i)...), true
		if err := repr.CheckSize(len(data) - len(out.Data)); err != nil {
			return err
		}
	}
	if !started {
		return null(out)
	}
	out.AppendTail(data)
	return nil
}

func mode(site *expr.Site, args []repr.Vector, out *repr.Vector) error {
	values := &args[0]
	var best, longest, start int
	for i := range values.Words {
		if site.Args[0].Compare(values.Datum(start), values.Datum(i)) != 0 {
			start = i
		}
		if length := i + 1 - start; length > longest {
			best, longest = start, length
		}
	}
	out.Append(values.Datum(best))
	return nil
}

// A percentile picks from sorted values, given a fraction from 0 to 1.
type percentile func(values *repr.Vector, fraction float64) (repr.Datum, error)

func discretePercentile(values *repr.Vector, fraction float64) (repr.Datum, error) {
	return values.Datum(max(int(math.Ceil(fraction*float64(values.Len()))), 1) - 1), nil
}

func interpolated(between func(low, high repr.Datum, share float64) (repr.Datum, error)) percentile {
	return func(values *repr.Vector, fraction float64) (repr.Datum, error) {
		row, share := math.Modf(fraction * float64(values.Len()-1))
		if share == 0 {
			return values.Datum(int(row)), nil
		}
		return between(values.Datum(int(row)), values.Datum(int(row)+1), share)
	}
}

func betweenFloats(low, high repr.Datum, share float64) (repr.Datum, error) {
	// The conversion keeps a processor from fusing the product into the sum.
	return repr.FloatDatum(low.Float() + float64(share*(high.Float()-low.Float()))), nil
}

func (p percentile) declare(name, doc string, t, array *repr.Type) []*expr.Func {
	return []*expr.Func{
		declare(name, doc, withinGroup(1, p.ofOne), t, repr.Float8, t),
		declare(name, doc, withinGroup(1, p.ofEach), array, repr.ArrayOf(repr.Float8), t),
	}
}

func (p percentile) at(values *repr.Vector, fraction repr.Datum) (repr.Datum, error) {
	switch f := fraction.Float(); {
	case fraction.Null:
		return repr.Null, nil
	case 0 <= f && f <= 1:
		return p(values, f)
	}
	return repr.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %s is not between 0 and 1",
		repr.Float8.AppendText(nil, fraction, repr.DefaultStyle))
}

func (p percentile) ofOne(_ *expr.Site, args []repr.Vector, out *repr.Vector) error {
	value, err := p.at(&args[1], args[0].Datum(0))
	if err == nil {
		out.Append(value)
	}
	return err
}

func (p percentile) ofEach(_ *expr.Site, args []repr.Vector, out *repr.Vector) error {
	fractions := repr.ReadArray(args[0].Bytes(0))
	data := repr.AppendArrayHeader(out.Data, fractions.Dims()...)
	for _, fraction := range fractions.Elements.All() {
		value, err := p.at(&args[1], fraction)
		if err == nil {
			data = repr.AppendCell(data, value)
			err = repr.CheckSize(len(data) - len(out.Data))
		}
		if err != nil {
			return err
		}
	}
	return out.AppendChecked(data)
}
