package datetime

import (
	"cmp"
	"math"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
)

// assemble declares a function of many arguments, whose names are given in one string.
func assemble[R any](name, argNames string, result expr.Form[R], f func(site *expr.Site, args []repr.Datum) (R, error)) *expr.Func {
	declared := &expr.Func{Name: name, ArgNames: strings.Fields(argNames), Result: result.Type, Eval: func(site *expr.Site) expr.Kernel {
		row := make([]repr.Datum, len(site.Args))
		return expr.EachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			for c := range args {
				row[c] = args[c].Datum(i)
			}
			value, err := f(site, row)
			if err != nil {
				return err
			}
			return result.Put(out, value)
		})
	}}
	for _, arg := range declared.ArgNames {
		t := repr.Int4
		switch arg {
		case "sec", "secs":
			t = repr.Float8
		case "timezone":
			t = repr.Text
		}
		declared.Args = append(declared.Args, t)
	}
	return declared
}

func constructors() []*expr.Func {
	const stampArgs = "year month mday hour min sec"
	fromFields := assemble("make_interval", "years months weeks days hours mins secs", intervals, makeInterval).
		Described("The interval with these fields, each zero unless given.")
	fromFields.Defaults = make([]repr.Datum, len(fromFields.Args))
	return []*expr.Func{
		fromFields,
		assemble("make_date", "year month day", dates, makeDate).Described("The date with these fields; a negative year is BC."),
		assemble("make_time", "hour min sec", times, makeTime).Described("The time with these fields."),
		assemble("make_timestamp", stampArgs, locals.Form, locals.fromFields).Described("The timestamp with these fields."),
		assemble("make_timestamptz", stampArgs, instants.Form, instants.fromFields).Is(expr.Styled).
			Described("The instant with these fields in the session's time zone."),
		assemble("make_timestamptz", stampArgs+" timezone", instants.Form, instants.fromFields).
			Described("The instant with these fields in the given time zone."),
		expr.Unary("to_timestamp", expr.Float8, instants.Form, fromUnix).Described("The instant some seconds after 1970-01-01 00:00 UTC."),
	}
}

func makeDate(_ *expr.Site, args []repr.Datum) (date, error) {
	written, month, day := args[0].Word, args[1].Word, args[2].Word
	year := written
	if year < 0 {
		year++
	}
	if written == 0 || !datetime.Exists(year, month, day) {
		return 0, outOfRange("date field value out of range: %d-%02d-%02d", written, month, day)
	}
	d := datetime.DateOf(year, month, day)
	if !d.InRange() {
		return 0, outOfRange("date out of range: %d-%02d-%02d", written, month, day)
	}
	return d, nil
}

func makeTime(_ *expr.Site, args []repr.Datum) (timeOfDay, error) {
	hour, minute, second := args[0].Word, args[1].Word, args[2].Float()
	if micros := math.RoundToEven(second * datetime.Second); micros >= 0 && micros <= datetime.Minute {
		if t, ok := datetime.TimeOf(hour, minute, int64(micros)); ok {
			return t, nil
		}
	}
	return 0, outOfRange("time field value out of range: %d:%02d:%02g", hour, minute, second)
}

func (s *stamps) fromFields(site *expr.Site, args []repr.Datum) (timestamp, error) {
	d, dateErr := makeDate(site, args)
	t, timeErr := makeTime(site, args[3:])
	if err := cmp.Or(dateErr, timeErr); err != nil {
		return 0, err
	}
	if len(args) == 6 {
		return d.At(t, s.zone(site))
	}
	zone, err := datetime.ZoneOfValue(string(args[6].Bytes))
	if err != nil {
		return 0, err
	}
	return d.At(t, zone)
}

func makeInterval(_ *expr.Site, args []repr.Datum) (interval, error) {
	years, months, weeks, days, hours, minutes := args[0].Word, args[1].Word, args[2].Word, args[3].Word, args[4].Word, args[5].Word
	v, err := datetime.NewInterval(12*years+months, 7*weeks+days, hours*datetime.Hour+minutes*datetime.Minute)
	if err != nil {
		return v, err
	}
	seconds, err := interval{Micros: datetime.Second}.Mul(args[6].Float())
	if err != nil {
		return v, err
	}
	return v.Add(seconds)
}

func fromUnix(_ *expr.Site, seconds float64) (timestamp, error) {
	micros := math.RoundToEven((seconds + float64(datetime.UnixEpoch/datetime.Second)) * datetime.Second)
	switch {
	case math.IsNaN(seconds):
		return 0, outOfRange("timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return datetime.Infinity, nil
	case math.IsInf(seconds, -1):
		return datetime.NegativeInfinity, nil
	case math.Abs(micros) < math.MaxInt64:
		if t, err := timestamp(micros).Checked(); err == nil {
			return t, nil
		}
	}
	return 0, outOfRange(`timestamp out of range: "%g"`, seconds)
}
