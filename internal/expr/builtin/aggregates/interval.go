package aggregates

import (
	"encoding/binary"
	"math"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// The fields of an interval, which add separately.
const (
	microseconds = iota
	days
	months
	intervalFields
)

var errIntervalRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")

type interval [intervalFields]int64

func readInterval(data []byte) interval {
	order := binary.LittleEndian
	return interval{int64(order.Uint64(data)), int64(int32(order.Uint32(data[8:]))), int64(int32(order.Uint32(data[12:])))}
}

func (v interval) appendTo(dst []byte) []byte {
	order := binary.LittleEndian
	return order.AppendUint32(order.AppendUint32(order.AppendUint64(dst, uint64(v[microseconds])), uint32(v[days])), uint32(v[months]))
}

// scaled multiplies each field by at most 1. The fraction of a month goes to
// the days, at 30 to a month, and that of a day to the time.
func (v interval) scaled(scale func(field float64) float64) interval {
	const daysPerMonth, secondsPerDay = 30, 86400
	toMillionths := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	wholeMonths, monthRest := math.Modf(scale(float64(v[months])))
	wholeDays, dayRest := math.Modf(scale(float64(v[days])))
	carried := toMillionths(monthRest * daysPerMonth)
	seconds := toMillionths((dayRest + carried - math.Trunc(carried)) * secondsPerDay)
	wholeDays += math.Trunc(carried) + math.Trunc(seconds/secondsPerDay)
	time := math.RoundToEven(scale(float64(v[microseconds])) + float64(math.Mod(seconds, secondsPerDay)*1e6))
	return interval{int64(min(time, math.Nextafter(math.MaxInt64, 0))), int64(wholeDays), int64(wholeMonths)}
}

// An intervalSum cannot overflow until it is made an interval again.
type intervalSum struct {
	fields [intervalFields]wide
	rows   int64
}

func (s *intervalSum) add(v interval, diff int64) {
	for i, field := range v {
		s.fields[i], _ = s.fields[i].plus(product(field, diff))
	}
	s.rows += diff
}

func (s *intervalSum) interval() (v interval, err error) {
	for i, sum := range s.fields {
		word, ok := sum.word()
		if !ok || i != microseconds && word != int64(int32(word)) {
			return interval{}, errIntervalRange
		}
		v[i] = word
	}
	return v, nil
}

type intervalSums struct{ cells []intervalSum }

func (s *intervalSums) Grow(n int) { s.cells = grown(s.cells, n) }

func (s *intervalSums) Footprint() int { return footprint(s.cells) }

func (s *intervalSums) Add(groups []int32, args []repr.Vector, diffs []int64) {
	for i, group := range groups {
		s.cells[group].add(readInterval(args[0].Bytes(i)), diffs[i])
	}
}

// intervalResult appends a group's sum, or its mean.
func intervalResult(mean bool) finisher[*intervalSums] {
	return func(s *intervalSums, group int32, out *repr.Vector) error {
		cell := &s.cells[group]
		result, err := cell.interval()
		switch {
		case cell.rows <= 0:
			return null(out)
		case err != nil:
			return err
		case mean:
			result = result.scaled(func(field float64) float64 { return field / float64(cell.rows) })
		}
		out.AppendTail(result.appendTo(out.Data))
		return nil
	}
}

func betweenIntervals(low, high repr.Datum, share float64) (repr.Datum, error) {
	var span, sum intervalSum
	span.add(readInterval(high.Bytes), 1)
	span.add(readInterval(low.Bytes), -1)
	width, err := span.interval()
	if err != nil {
		return repr.Null, err
	}
	sum.add(readInterval(low.Bytes), 1)
	sum.add(width.scaled(func(field float64) float64 { return float64(field * share) }), 1)
	result, err := sum.interval()
	return repr.Datum{Bytes: result.appendTo(nil)}, err
}
