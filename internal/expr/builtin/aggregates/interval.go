package aggregates

import (
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
)

// An intervalSum cannot overflow until it is made an interval again.
type intervalSum struct {
	// fields are the months, days and microseconds, which add separately.
	fields [3]wide
	rows   int64
}

func (s *intervalSum) add(v datetime.Interval, diff int64) {
	for i, field := range [...]int64{int64(v.Months), int64(v.Days), v.Micros} {
		s.fields[i], _ = s.fields[i].plus(product(field, diff))
	}
	s.rows += diff
}

func (s *intervalSum) interval() (datetime.Interval, error) {
	var words [3]int64
	for i, sum := range s.fields {
		var ok bool
		if words[i], ok = sum.word(); !ok {
			return datetime.Interval{}, datetime.ErrIntervalRange
		}
	}
	return datetime.NewInterval(words[0], words[1], words[2])
}

type intervalSums struct{ cells []intervalSum }

func (s *intervalSums) Grow(n int) { s.cells = grown(s.cells, n) }

func (s *intervalSums) Footprint() int { return footprint(s.cells) }

func (s *intervalSums) Add(groups []int32, args []repr.Vector, diffs []int64) {
	for i, group := range groups {
		s.cells[group].add(args[0].Interval(i), diffs[i])
	}
}

// intervalResult appends a group's sum, or its mean.
func intervalResult(mean bool) finisher[*intervalSums] {
	return func(s *intervalSums, group int32, out *repr.Vector) error {
		cell := &s.cells[group]
		if cell.rows <= 0 {
			return null(out)
		}
		result, err := cell.interval()
		if err == nil && mean {
			result, err = result.Div(float64(cell.rows))
		}
		if err == nil {
			out.AppendInterval(result)
		}
		return err
	}
}

func betweenIntervals(low, high repr.Datum, share float64) (repr.Datum, error) {
	v, err := repr.IntervalOf(high).Sub(repr.IntervalOf(low))
	if err == nil {
		v, err = v.Mul(share)
	}
	if err == nil {
		v, err = v.Add(repr.IntervalOf(low))
	}
	return repr.IntervalDatum(v), err
}
