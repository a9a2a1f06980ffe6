package formatting

import (
	"cmp"
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func readDate(_ *expr.Site, items []timeItem, values *repr.Vector, i int, out *repr.Vector) error {
	var s scan
	date, _, err := s.resolve(items, expr.Text.Get(values, i))
	if err != nil {
		return err
	}
	if !date.InRange() {
		return s.outOfRange("date")
	}
	out.AppendWord(int64(date))
	return nil
}

func readTimestamp(site *expr.Site, items []timeItem, values *repr.Vector, i int, out *repr.Vector) error {
	var s scan
	date, clock, err := s.resolve(items, expr.Text.Get(values, i))
	if err != nil {
		return err
	}
	zone := site.Env.Style.Zone
	if s.offsetSign != 0 {
		zone = time.UTC
		clock -= datetime.Time(s.offsetSign * (s.values[offsetHours]*datetime.Hour + s.values[offsetMinutes]*datetime.Minute))
	}
	t, err := date.At(clock, zone)
	if err == nil {
		t, err = t.Round(s.precision)
	}
	if err == nil {
		out.AppendWord(int64(t))
	}
	return err
}

func (s *scan) outOfRange(what string) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, `%s out of range: "%s"`, what, s.text)
}

const fieldValue = "date/time field value"

// resolve scans a text, and puts its fields together. What it lacks is that of 0001-01-01 00:00 BC.
func (s *scan) resolve(items []timeItem, text string) (datetime.Date, datetime.Time, error) {
	if err := s.run(items, text); err != nil {
		return 0, 0, err
	}
	clock, clockErr := s.clock()
	date, dateErr := s.date()
	err := cmp.Or(clockErr, dateErr)
	if err == nil && (uint64(s.values[offsetHours]) > datetime.MaxOffsetHours || uint64(s.values[offsetMinutes]) > 59) {
		err = sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	}
	return date, clock, err
}

func (s *scan) clock() (datetime.Time, error) {
	v := &s.values
	hours := cmp.Or(v[hour24], v[secondOfDay]/3600)
	minutes := cmp.Or(v[minute], v[secondOfDay]/60%60)
	seconds := cmp.Or(v[second], v[secondOfDay]%60)
	micros := 1000*v[millisecond] + v[microsecond]
	if s.twelveHours {
		if hours < 1 || hours > 12 {
			return 0, malformed(`hour "%d" is invalid for the 12-hour clock`, hours).WithHint("Write HH24, or give an hour from 1 to 12.")
		}
		hours = hours%12 + 12*v[meridiem]
	}
	t, ok := datetime.TimeOf(hours, minutes, seconds*datetime.Second+micros)
	if !ok || hours == 24 || uint64(seconds) > 59 || uint64(micros) >= datetime.Second {
		return 0, s.outOfRange(fieldValue)
	}
	return t, nil
}

// year is astronomical.
func (s *scan) year() int64 {
	y, c := s.values[year], s.values[century]
	if s.values[era] != 0 {
		y, c = -y, -c
	}
	switch within := s.values[year] % 100; {
	case c == 0 || y != 0 && s.yearDigits > 2:
	case y == 0 && c > 0:
		y = 100*c - 99
	case within == 0:
		y = 100 * c
	case c > 0:
		y = 100*(c-1) + within
	default:
		y = 100*(c+1) - within
	}
	if y < 0 {
		return y + 1
	}
	return y
}

func (s *scan) date() (datetime.Date, error) {
	v := &s.values
	y, m, d, yearDay := s.year(), int64(1), int64(1), v[dayOfYear]
	if v[julianDay] != 0 {
		y, m, d = (datetime.FirstDate + datetime.Date(v[julianDay])).Civil()
	}
	switch {
	case v[week] != 0 && s.iso:
		sinceMonday := (cmp.Or(v[weekday], 2) + 5) % 7
		y, m, d = (datetime.ISOYearStart(y) + datetime.Date(7*(v[week]-1)+sinceMonday)).Civil()
	case v[week] != 0:
		yearDay = 7*v[week] - 6
	}
	if d = cmp.Or(v[day], d); v[weekOfMonth] != 0 {
		d = 7*v[weekOfMonth] - 6
	}
	switch m = cmp.Or(v[month], m); {
	case yearDay == 0 || m > 1 && d > 1:
	case y == 0 && v[era] == 0:
		return 0, malformed("cannot calculate day of year without year information")
	case s.iso:
		y, m, d = (datetime.ISOYearStart(y) + datetime.Date(yearDay-1)).Civil()
	default:
		countedYear, countedMonth, countedDay := datetime.DateOf(y, 1, yearDay).Civil()
		if countedYear != y {
			return 0, s.outOfRange(fieldValue)
		}
		if m <= 1 {
			m = countedMonth
		}
		if d <= 1 {
			d = countedDay
		}
	}
	if !datetime.Exists(y, m, d) {
		return 0, s.outOfRange(fieldValue)
	}
	return datetime.DateOf(y, m, d), nil
}
