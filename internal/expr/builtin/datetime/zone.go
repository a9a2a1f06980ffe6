package datetime

import (
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func zoneFuncs() []*expr.Func {
	const (
		toLocal   = "AT TIME ZONE: what a zone's clock shows at an instant."
		toInstant = "AT TIME ZONE: the instant when a zone's clock shows a timestamp."
	)
	return []*expr.Func{
		{Name: "timezone", Args: []*repr.Type{repr.Text, repr.TimestampTz}, Result: repr.Timestamp, Eval: atNamedZone, Doc: toLocal},
		{Name: "timezone", Args: []*repr.Type{repr.Text, repr.Timestamp}, Result: repr.TimestampTz, Eval: atNamedZone, Doc: toInstant},
		expr.Binary("timezone", intervals, instants.Form, locals.Form, atOffset).Described(toLocal),
		expr.Binary("timezone", intervals, locals.Form, instants.Form, atOffset).Described(toInstant),
		{
			Name: "date_trunc", Args: []*repr.Type{repr.Text, repr.TimestampTz, repr.Text}, Result: repr.TimestampTz, Eval: truncateInZone,
			Doc: "Drops what is smaller than a unit on the calendar of the given time zone.",
		},
	}
}

// zoneFor finds the zone in which to see a timestamp. An infinity needs none.
func zoneFor(t timestamp, zones *lastLookup[*time.Location], name []byte) (*time.Location, error) {
	if !t.Finite() {
		return time.UTC, nil
	}
	return zones.of(name)
}

func atNamedZone(site *expr.Site) expr.Kernel {
	zones := &lastLookup[*time.Location]{find: datetime.ZoneNamed}
	return expr.EachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
		t, to := timestamp(args[1].Words[i]), time.UTC
		from, err := zoneFor(t, zones, args[0].Bytes(i))
		if err != nil {
			return err
		}
		if site.Result.Kind == repr.KindTimestampTz {
			from, to = to, from
		}
		if t, err = t.Rezoned(from, to); err == nil {
			out.AppendWord(int64(t))
		}
		return err
	})
}

func atOffset(site *expr.Site, offset interval, t timestamp) (timestamp, error) {
	if t.Finite() && (offset.Months != 0 || offset.Days != 0) {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" must not include months or days`, offset.AppendText(nil))
	}
	shift := offset.Truncate(datetime.Seconds)
	if site.Result.Kind == repr.KindTimestampTz {
		shift.Micros = -shift.Micros
	}
	return t.Add(shift, time.UTC)
}

func truncateInZone(*expr.Site) expr.Kernel {
	units, zones := truncationUnits(repr.TimestampTz), &lastLookup[*time.Location]{find: datetime.ZoneNamed}
	return expr.EachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
		zone, err := zoneFor(timestamp(args[1].Words[i]), zones, args[2].Bytes(i))
		if err != nil {
			return err
		}
		return appendTruncated(out, units, args, i, zone)
	})
}
