package repr

import (
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestModifiers(t *testing.T) {
	for _, c := range []struct {
		base    *Type
		written []int32
		fields  string
		typmod  int32
		want    string
	}{
		{Char, nil, "", -1, "bpchar"},
		{Char, []int32{3}, "", 7, "character(3)"},
		{ArrayOf(Varchar), []int32{10}, "", 14, "character varying(10)[]"},
		{Numeric, []int32{5}, "", 327684, "numeric(5,0)"},
		{Numeric, []int32{2, -1}, "", 133123, "numeric(2,-1)"},
		{TimestampTz, []int32{9}, "", 6, "timestamp(6) with time zone"},
		{TimeOfDay, []int32{0}, "", 0, "time(0) without time zone"},
		{Interval, []int32{2}, "", 2147418114, "interval(2)"},
		{Interval, nil, "year to month", 458751, "interval year to month"},
		{Interval, []int32{3}, "day to second", 470286339, "interval day to second(3)"},
		{Varchar, []int32{0}, "", 0, "22023"},
		{Varchar, []int32{1, 2}, "", 0, "22023"},
		{Numeric, []int32{1001}, "", 0, "22023"},
		{Timestamp, []int32{-1}, "", 0, "22023"},
		{Text, []int32{1}, "", 0, "42601"},
	} {
		got, err := c.base.WithModifiers(c.written)
		if err != nil {
			if !sqlerr.Is(err, sqlerr.Code(c.want)) {
				t.Errorf("%s%v: %v, want %s", c.base, c.written, err, c.want)
			}
		} else if got = got.WithIntervalFields(c.fields); got.Typmod() != c.typmod || got.Format() != c.want {
			t.Errorf("got %s (%d), want %s (%d)", got.Format(), got.Typmod(), c.want, c.typmod)
		}
	}
}
