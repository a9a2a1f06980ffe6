package repr

import (
	"bytes"
	"strings"
	"testing"
)

// The expected texts are PostgreSQL 15's.
func TestIntervalQualifiers(t *testing.T) {
	for _, c := range []struct{ text, fields, want string }{
		{"1", "year", "1 year"},
		{"2", "year to month", "2 mons"},
		{"1-11", "year", "1 year"},
		{"3", "day", "3 days"},
		{"1 2", "day to hour", "1 day 02:00:00"},
		{"1 2:03:04", "day to minute", "1 day 02:03:00"},
		{"2:03", "hour to second", "02:03:00"},
		{"-2:03", "minute to second", "-00:02:03"},
		{"1 year 2 days 90.5 minutes", "hour", "1 year 2 days 01:00:00"},
	} {
		d, err := Interval.WithIntervalFields(c.fields).Parse(c.text, DefaultStyle)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(Interval.AppendText(nil, d, DefaultStyle)); got != c.want {
			t.Errorf("interval '%s' %s is %s, want %s", c.text, c.fields, got, c.want)
		}
	}
}

func TestTimeValuesKeepTheirOrderAndBinaryForms(t *testing.T) {
	stamps := "-infinity < 4714-11-24 BC < epoch = 1970-01-01 < 294276-12-31 < infinity"
	for typ, chain := range map[*Type]string{
		Date: stamps, Timestamp: stamps, TimestampTz: stamps, TimeOfDay: "allballs < 12:00 < 23:59:60 = 24:00",
		Interval: "-178000000 years < -1 day < -1 us < 0 = 1 day -24:00 < 1 mon = 30 days = 720:00 < 1 year = 360 days < 178000000 years",
	} {
		var previous Datum
		for i, equals := range strings.Split(chain, " < ") {
			for j, text := range strings.Split(equals, " = ") {
				d, err := typ.Parse(text, DefaultStyle)
				if err != nil {
					t.Fatal(err)
				}
				if want := 1 - min(j, 1); i+j > 0 && (typ.Compare(d, previous) != want ||
					bytes.Compare(typ.AppendKey(nil, d, Order{}), typ.AppendKey(nil, previous, Order{})) != want) {
					t.Errorf("%s %s is out of order", typ, text)
				}
				back, data := NewVector(typ, 1), typ.AppendBinary(nil, d)
				if err := typ.ParseBinary(&back, data); err != nil || !back.Datum(0).Identical(d) {
					t.Errorf("%s %s does not come back from %x: %v", typ, text, data, err)
				}
				previous = d
			}
		}
		out := NewVector(typ, 1)
		for _, data := range [][]byte{nil, bytes.Repeat([]byte{0x80}, min(int(typ.Size()), 8))} {
			if typ.ParseBinary(&out, data) == nil || out.Len() != 0 {
				t.Errorf("%s takes %x", typ, data)
			}
		}
	}
}
