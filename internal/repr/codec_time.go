package repr

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// TimestampDatum is an instant as a timestamptz, or its time in UTC as a timestamp.
func TimestampDatum(t time.Time) Datum { return Datum{Word: int64(datetime.TimestampOf(t))} }

// IntervalDatum is an interval.
func IntervalDatum(v datetime.Interval) Datum { return Datum{Bytes: v.AppendEncoded(nil)} }

// IntervalOf is the value of an interval that is not NULL.
func IntervalOf(d Datum) datetime.Interval { return datetime.DecodeInterval(d.Bytes) }

// AppendInterval adds an interval.
func (v *Vector) AppendInterval(value datetime.Interval) { v.AppendTail(value.AppendEncoded(v.Data)) }

// Interval is row i of a vector of intervals.
func (v *Vector) Interval(i int) datetime.Interval { return datetime.DecodeInterval(v.Bytes(i)) }

func (s *Style) timeParser() datetime.Parser { return datetime.Parser{Zone: s.Zone, Now: s.Now} }

func appendUnlessFailed[T ~int64](out *Vector, word T, err error) error {
	if err == nil {
		out.AppendWord(int64(word))
	}
	return err
}

// A date's word is a datetime.Date. Its binary form counts from datetime.Origin
// in 32 bits, whose extremes are the infinities.
type dateCodec struct{}

func (dateCodec) parseText(out *Vector, _ *Type, text []byte, style *Style) error {
	date, err := style.timeParser().Date(text)
	return appendUnlessFailed(out, date, err)
}

func (dateCodec) appendText(dst []byte, _ *Type, d Datum, _ *Style) []byte {
	return datetime.Date(d.Word).AppendText(dst)
}

func (dateCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	days, err := readWireWord(t, data)
	date := datetime.Origin + datetime.Date(days)
	switch {
	case days == math.MaxInt32:
		date = datetime.Infinity
	case days == math.MinInt32:
		date = datetime.NegativeInfinity
	case !date.InRange():
		return datetime.ErrDateRange
	}
	return appendUnlessFailed(out, date, err)
}

func (dateCodec) appendBinary(dst []byte, t *Type, d Datum) []byte {
	if date := datetime.Date(d.Word); date.Finite() {
		return appendWireWord(dst, t, int64(date-datetime.Origin))
	}
	return appendWireWord(dst, t, d.Word>>32)
}

// A time's word is a datetime.Time.
type timeCodec struct{}

func (timeCodec) parseText(out *Vector, t *Type, text []byte, style *Style) error {
	clock, err := style.timeParser().Time(text)
	return appendUnlessFailed(out, clock.Round(t.Typmod()), err)
}

func (timeCodec) appendText(dst []byte, _ *Type, d Datum, _ *Style) []byte {
	return datetime.Time(d.Word).AppendText(dst)
}

func (timeCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	micros, err := readWireWord(t, data)
	if micros < 0 || micros > datetime.Day {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
	}
	return appendUnlessFailed(out, datetime.Time(micros).Round(t.Typmod()), err)
}

func (timeCodec) appendBinary(dst []byte, t *Type, d Datum) []byte {
	return appendWireWord(dst, t, d.Word)
}

// The word of a timestamp, with or without time zone, is a datetime.Timestamp.
type timestampCodec struct{}

func (timestampCodec) parseText(out *Vector, t *Type, text []byte, style *Style) (err error) {
	var stamp datetime.Timestamp
	if t.Kind == KindTimestampTz {
		stamp, err = style.timeParser().Instant(text)
	} else {
		stamp, err = style.timeParser().Local(text)
	}
	if err == nil {
		stamp, err = stamp.Round(t.Typmod())
	}
	return appendUnlessFailed(out, stamp, err)
}

func (timestampCodec) appendText(dst []byte, t *Type, d Datum, style *Style) []byte {
	if t.Kind == KindTimestampTz {
		return datetime.Timestamp(d.Word).AppendText(dst, style.Zone)
	}
	return datetime.Timestamp(d.Word).AppendText(dst, nil)
}

func (timestampCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	micros, err := readWireWord(t, data)
	stamp := datetime.Timestamp(micros)
	if err == nil && stamp.Finite() {
		stamp, err = stamp.Checked()
	}
	if err == nil {
		stamp, err = stamp.Round(t.Typmod())
	}
	return appendUnlessFailed(out, stamp, err)
}

func (timestampCodec) appendBinary(dst []byte, t *Type, d Datum) []byte {
	return appendWireWord(dst, t, d.Word)
}

// An interval's bytes are an encoded datetime.Interval.
type intervalCodec struct{}

func (intervalCodec) parseText(out *Vector, t *Type, text []byte, _ *Style) error {
	v, err := datetime.ParseInterval(text, t.Typmod())
	if err == nil {
		out.AppendInterval(v)
	}
	return err
}

func (intervalCodec) appendText(dst []byte, _ *Type, d Datum, _ *Style) []byte {
	return IntervalOf(d).AppendText(dst)
}

func (intervalCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	if len(data) != datetime.IntervalSize {
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type interval")
	}
	order := binary.BigEndian
	v := datetime.Interval{Micros: int64(order.Uint64(data)), Days: int32(order.Uint32(data[8:])), Months: int32(order.Uint32(data[12:]))}
	v, err := v.Fit(t.Typmod())
	if err == nil {
		out.AppendInterval(v)
	}
	return err
}

func (intervalCodec) appendBinary(dst []byte, _ *Type, d Datum) []byte {
	v, order := IntervalOf(d), binary.BigEndian
	return order.AppendUint32(order.AppendUint32(order.AppendUint64(dst, uint64(v.Micros)), uint32(v.Days)), uint32(v.Months))
}

func (intervalCodec) appendKey(dst []byte, _ *Type, d Datum) []byte {
	days, micros := IntervalOf(d).Length()
	return appendWordKey(appendWordKey(dst, days), micros)
}

func (intervalCodec) compare(_ *Type, a, b Datum) int { return IntervalOf(a).Compare(IntervalOf(b)) }
