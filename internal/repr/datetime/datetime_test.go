package datetime

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestCalendarAgreesWithGos(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50000 {
		d := FirstDate + Date(random.Int64N(int64(lastDate-FirstDate))>>random.IntN(12))
		want := time.Unix(int64(d)*86400, 0).UTC()
		year, month, day := d.Civil()
		isoYear, week := d.ISOWeek()
		wantISOYear, wantWeek := want.ISOWeek()
		got := [...]int64{year, month, day, isoYear, week, d.YearDay(), int64(d.Weekday()), DaysIn(year, month)}
		for i, n := range [...]int{
			want.Year(), int(want.Month()), want.Day(), wantISOYear, wantWeek, want.YearDay(), int(want.Weekday()),
			time.Date(want.Year(), want.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day(),
		} {
			if got[i] != int64(n) || DateOf(year, month, day) != d {
				t.Fatalf("%v has the fields %v", want, got)
			}
		}
	}
}

func TestValuesComeBackFromTheirText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	zone, err := LoadZone("Australia/Lord_Howe")
	if err != nil {
		t.Fatal(err)
	}
	p := Parser{Zone: zone}
	for range 10000 {
		stamp := max(Timestamp(int64(random.Uint64())>>(1+random.IntN(12))), firstTimestamp)
		date, clock := stamp.In(time.UTC)
		v := Interval{int64(random.Uint64()) >> random.IntN(70), int32(random.Uint32()) >> random.IntN(40), int32(random.Uint32()) >> random.IntN(40)}
		comesBack(t, stamp, stamp.AppendText(nil, zone), p.Instant)
		comesBack(t, stamp, stamp.AppendText(nil, nil), p.Local)
		comesBack(t, date, date.AppendText(nil), p.Date)
		comesBack(t, clock, clock.AppendText(nil), p.Time)
		comesBack(t, v, v.AppendText(nil), anyInterval)
	}
	least := Interval{math.MinInt64, math.MinInt32, math.MinInt32}
	comesBack(t, least, least.AppendText(nil), anyInterval)
}

func anyInterval(text []byte) (Interval, error) { return ParseInterval(text, -1) }

func comesBack[T comparable](t *testing.T, want T, text []byte, parse func([]byte) (T, error)) {
	t.Helper()
	if got, err := parse(text); got != want || err != nil {
		t.Fatalf("%s is read as %v, want %v: %v", text, got, want, err)
	}
}

func TestGarbledTextIsReadOrRefused(t *testing.T) {
	seeds := []string{
		"2024-02-29T12:34:56.789+05:30", "2024-02-29 23:59:59Z", "Tue Jan 02 03:04:05 2024 PST", "J2451187.5-08", "20240102T040506 bc",
		"8-jan-99 4:05 pm Europe/Rome", "@ 1.5 years -2 days 3:04:05.6 ago", "-1-2 3", "P1Y2.5MT3e2S", "P0001-02-03T04:05:06",
	}
	const alphabet = "0123456789999 -+:./TZPajé\x00"
	random, p := rand.New(rand.NewPCG(5, 6)), Parser{Zone: time.UTC}
	for range 40000 {
		text := []byte(seeds[random.IntN(len(seeds))])
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text) + 1)
			inserted := bytes.Repeat([]byte{alphabet[random.IntN(len(alphabet))]}, []int{0, 1, 1, 1, 20}[random.IntN(5)])
			text = slices.Replace(text, at, min(at+random.IntN(3), len(text)), inserted...)
		}
		_, instantErr := p.Instant(text)
		_, timeErr := p.Time(text)
		_, intervalErr := anyInterval(text)
		for _, err := range []error{instantErr, timeErr, intervalErr} {
			if err != nil && !strings.HasPrefix(string(sqlerr.From(err).Code), "22") {
				t.Fatalf("%q: %v", text, err)
			}
		}
		if fast, ok := p.isoMoment(text); ok {
			if general, err := p.read(text, false); err != nil || general != fast {
				t.Fatalf("%q is %v on the fast path, and otherwise %v, %v", text, fast, general, err)
			}
		}
	}
}

func TestISOTextAllocatesNothing(t *testing.T) {
	text, room, p := []byte("2024-02-29T12:34:56.123456789-08:00"), make([]byte, 0, 64), Parser{Zone: time.UTC}
	allocations := testing.AllocsPerRun(10, func() {
		stamp, _ := p.Instant(text)
		room = stamp.AppendText(room[:0], time.UTC)
	})
	if want := "2024-02-29 20:34:56.123457+00"; allocations != 0 || string(room) != want {
		t.Errorf("got %s with %v allocations, want %s", room, allocations, want)
	}
}

func TestRelativeWordsNeedAClock(t *testing.T) {
	zone := OffsetZone(-5 * 3600)
	for text, want := range map[string]string{
		"now": "2024-02-29 21:00:00-05", "Today": "2024-02-29 00:00:00-05",
		"tomorrow 4:30": "2024-03-01 04:30:00-05", "yesterday UTC": "2024-02-27 19:00:00-05",
	} {
		stamp, err := Parser{zone, time.Date(2024, 3, 1, 2, 0, 0, 0, time.UTC)}.Instant([]byte(text))
		if got := string(stamp.AppendText(nil, zone)); err != nil || got != want {
			t.Errorf("%s is %s, want %s: %v", text, got, want, err)
		}
		if _, err := (Parser{Zone: zone}).Instant([]byte(text)); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
			t.Errorf("%s without a clock: %v", text, err)
		}
	}
}
