package datetime

import (
	"cmp"
	"math"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/numeric"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// A quantity is the value of a field: exactly whole + part/per, and as a float.
// The float is summed in PostgreSQL's order, which decides its last digit.
type quantity struct {
	whole, part, per int64
	float            float64
}

func integer(n int64) quantity { return quantity{whole: n, float: float64(n)} }

func mixed(whole, part, per int64) quantity {
	return quantity{whole, part, per, float64(whole) + float64(part)/float64(per)}
}

// unknown is a field of an infinity that does not grow with time.
var unknown = quantity{float: math.NaN()}

func (q quantity) number() (numeric.Number, error) {
	switch {
	case math.IsInf(q.float, 0):
		return numeric.Inf(cmp.Compare(q.float, 0)), nil
	case q.per == 0:
		return numeric.FromInt(q.whole), nil
	case q.per == 1000:
		return numeric.FromInt(q.whole).Add(numeric.New(q.part, 3))
	case q.per == datetime.Second:
		return numeric.FromInt(q.whole).Add(numeric.New(q.part, 6))
	}
	fraction, err := numeric.FromInt(q.part).Div(numeric.FromInt(q.per))
	if err != nil {
		return fraction, err
	}
	return fraction.Add(numeric.FromInt(q.whole))
}

// A source is a type that has fields.
type source struct {
	typ        *repr.Type
	volatility expr.Volatility
	has        func(datetime.Unit) bool
	field      func(site *expr.Site, unit datetime.Unit, d repr.Datum) quantity
}

func isClockUnit(unit datetime.Unit) bool { return unit <= datetime.Hours }
func isZoneUnit(unit datetime.Unit) bool {
	return unit >= datetime.Timezone && unit <= datetime.TimezoneMinute
}

func extractions() []*expr.Func {
	sources := []source{
		{repr.Date, expr.Immutable, func(u datetime.Unit) bool { return !isClockUnit(u) && !isZoneUnit(u) }, dateField},
		{repr.TimeOfDay, expr.Immutable, func(u datetime.Unit) bool { return isClockUnit(u) || u == datetime.Epoch }, timeField},
		{repr.Timestamp, expr.Immutable, func(u datetime.Unit) bool { return !isZoneUnit(u) }, locals.field},
		{repr.TimestampTz, expr.Styled, func(datetime.Unit) bool { return true }, instants.field},
		{repr.Interval, expr.Immutable, func(u datetime.Unit) bool {
			return u <= datetime.Millennia && u != datetime.Weeks || u == datetime.Epoch
		}, intervalField},
	}
	var funcs []*expr.Func
	for _, s := range sources {
		funcs = append(funcs, s.declare("extract", repr.Numeric).Described("A field, such as 'year', 'dow' or 'epoch', as a numeric."))
		if s.typ == repr.Date {
			// date_part takes a date for its midnight.
			s.has = func(u datetime.Unit) bool { return !isZoneUnit(u) }
		}
		funcs = append(funcs, s.declare("date_part", repr.Float8).Described("A field, as extract gives it, but as a float."))
	}
	return funcs
}

func (s source) unit(name string) (datetime.Unit, error) {
	unit := datetime.UnitNamed(strings.ToLower(name))
	switch {
	case unit == datetime.NoUnit:
		return 0, unitError(sqlerr.InvalidParameterValue, name, "recognized", s.typ)
	case !s.has(unit):
		return 0, unitError(sqlerr.FeatureNotSupported, name, "supported", s.typ)
	}
	return unit, nil
}

func (s source) declare(name string, result *repr.Type) *expr.Func {
	eval := func(site *expr.Site) expr.Kernel {
		units := lastLookup[datetime.Unit]{find: s.unit}
		return expr.EachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			unit, err := units.of(args[0].Bytes(i))
			if err != nil {
				return err
			}
			switch q := s.field(site, unit, args[1].Datum(i)); {
			case math.IsNaN(q.float):
				out.AppendNull()
			case result == repr.Float8:
				out.AppendFloat(q.float)
			default:
				n, err := q.number()
				if err != nil {
					return err
				}
				out.AppendNumeric(n)
			}
			return nil
		})
	}
	return &expr.Func{Name: name, Args: []*repr.Type{repr.Text, s.typ}, Result: result, Volatility: s.volatility, Eval: eval}
}

func infiniteField(unit datetime.Unit, word int64) quantity {
	if unit >= datetime.Years && unit <= datetime.Millennia || unit >= datetime.ISOYear {
		return quantity{float: math.Inf(cmp.Compare(word, 0))}
	}
	return unknown
}

// clockField takes any microseconds, since an interval's hours have no bound.
func clockField(unit datetime.Unit, t timeOfDay) quantity {
	hour, minute, micros := t.Clock()
	switch unit {
	case datetime.Microseconds:
		return integer(micros)
	case datetime.Milliseconds:
		return mixed(micros/datetime.Second*1000, micros%datetime.Second, 1000)
	case datetime.Seconds:
		return mixed(micros/datetime.Second, micros%datetime.Second, datetime.Second)
	case datetime.Minutes:
		return integer(minute)
	}
	return integer(hour)
}

func timeField(_ *expr.Site, unit datetime.Unit, d repr.Datum) quantity {
	if unit == datetime.Epoch {
		return mixed(0, d.Word, datetime.Second)
	}
	return clockField(unit, timeOfDay(d.Word))
}

func calendarField(unit datetime.Unit, d date) int64 {
	year, month, day := d.Civil()
	switch unit {
	case datetime.Days:
		return day
	case datetime.Weeks:
		_, week := d.ISOWeek()
		return week
	case datetime.Months:
		return month
	case datetime.Quarters:
		return (month + 2) / 3
	case datetime.Decades:
		decade, _ := datetime.FloorDiv(year, 10)
		return decade
	case datetime.DayOfWeek:
		return int64(d.Weekday())
	case datetime.ISODayOfWeek:
		return int64(d-d.Monday()) + 1
	case datetime.DayOfYear:
		return d.YearDay()
	case datetime.ISOYear:
		year, _ = d.ISOWeek()
		return datetime.Ordinal(year, 1)
	case datetime.Julian:
		return int64(d - datetime.FirstDate)
	case datetime.Epoch:
		return int64(d) * (datetime.Day / datetime.Second)
	}
	return datetime.Ordinal(year, int64(unit.Size().Months/12))
}

func dateField(_ *expr.Site, unit datetime.Unit, d repr.Datum) quantity {
	switch {
	case !date(d.Word).Finite():
		return infiniteField(unit, d.Word)
	case isClockUnit(unit):
		return integer(0)
	}
	return integer(calendarField(unit, date(d.Word)))
}

func (s *stamps) field(site *expr.Site, unit datetime.Unit, value repr.Datum) quantity {
	t, zone := timestamp(value.Word), s.zone(site)
	switch {
	case !t.Finite():
		return infiniteField(unit, value.Word)
	case unit == datetime.Epoch && t-datetime.UnixEpoch > t:
		return mixed(0, int64(t-datetime.UnixEpoch), datetime.Second)
	case unit == datetime.Epoch:
		// In the type's last thirty years, the count no longer fits a word.
		return mixed(int64(-datetime.UnixEpoch/datetime.Second), int64(t), datetime.Second)
	case unit == datetime.Timezone:
		return integer(t.Offset(zone))
	case unit == datetime.TimezoneHour:
		return integer(t.Offset(zone) / 3600)
	case unit == datetime.TimezoneMinute:
		return integer(t.Offset(zone) / 60 % 60)
	}
	d, clock := t.In(zone)
	switch {
	case isClockUnit(unit):
		return clockField(unit, clock)
	case unit == datetime.Julian:
		return mixed(calendarField(unit, d), int64(clock), datetime.Day)
	}
	return integer(calendarField(unit, d))
}

func intervalField(_ *expr.Site, unit datetime.Unit, d repr.Datum) quantity {
	const secondsPerDay = datetime.Day / datetime.Second
	v := repr.IntervalOf(d)
	years, months := int64(v.Months/12), int64(v.Months%12)
	switch {
	case isClockUnit(unit):
		return clockField(unit, timeOfDay(v.Micros))
	case unit == datetime.Days:
		return integer(int64(v.Days))
	case unit == datetime.Months:
		return integer(months)
	case unit == datetime.Quarters:
		return integer(months/3 + 1)
	case unit != datetime.Epoch:
		return integer(int64(v.Months / unit.Size().Months))
	}
	q := mixed(0, v.Micros, datetime.Second)
	for _, seconds := range [...]int64{years * (365.25 * secondsPerDay), months * datetime.DaysPerMonth * secondsPerDay, int64(v.Days) * secondsPerDay} {
		q.whole, q.float = q.whole+seconds, q.float+float64(seconds)
	}
	return q
}
