package datetime

import "strings"

// Unit is a length of time, or another field of a date or time.
type Unit uint8

// The units. Those up to Millennia have a Size, and are in order of it.
const (
	NoUnit Unit = iota
	Microseconds
	Milliseconds
	Seconds
	Minutes
	Hours
	Days
	Weeks
	Months
	Quarters
	Years
	Decades
	Centuries
	Millennia
	Timezone
	TimezoneHour
	TimezoneMinute
	DayOfWeek
	DayOfYear
	ISODayOfWeek
	ISOYear
	Julian
	Epoch
)

var units = [...]struct {
	spellings string
	size      Interval
}{
	Microseconds:   {"us usec usecs usecond useconds microsecon", Interval{Micros: 1}},
	Milliseconds:   {"ms msec msecs msecond mseconds millisecon", Interval{Micros: 1000}},
	Seconds:        {"s sec secs second seconds", Interval{Micros: Second}},
	Minutes:        {"m min mins minute minutes", Interval{Micros: Minute}},
	Hours:          {"h hr hrs hour hours", Interval{Micros: Hour}},
	Days:           {"d day days", Interval{Days: 1}},
	Weeks:          {"w week weeks", Interval{Days: 7}},
	Months:         {"mon mons month months", Interval{Months: 1}},
	Quarters:       {"qtr quarter", Interval{Months: 3}},
	Years:          {"y yr yrs year years", Interval{Months: 12}},
	Decades:        {"dec decs decade decades", Interval{Months: 120}},
	Centuries:      {"c cent century centuries", Interval{Months: 1200}},
	Millennia:      {"mil mils millennia millennium", Interval{Months: 12000}},
	Timezone:       {spellings: "timezone"},
	TimezoneHour:   {spellings: "timezone_h"},
	TimezoneMinute: {spellings: "timezone_m"},
	DayOfWeek:      {spellings: "dow"},
	DayOfYear:      {spellings: "doy"},
	ISODayOfWeek:   {spellings: "isodow"},
	ISOYear:        {spellings: "isoyear"},
	Julian:         {spellings: "j jd julian"},
	Epoch:          {spellings: "epoch"},
}

// significantLetters is how much of a unit's name PostgreSQL reads.
const significantLetters = 10

var unitsByName = func() map[string]Unit {
	named := map[string]Unit{}
	for unit, info := range units {
		for name := range strings.FieldsSeq(info.spellings) {
			named[name] = Unit(unit)
		}
	}
	return named
}()

// UnitNamed finds a unit by a name in lower case, or returns NoUnit.
func UnitNamed(name string) Unit { return unitsByName[name[:min(len(name), significantLetters)]] }

// Size is the unit's length, which has one field that is not zero, or none.
func (u Unit) Size() Interval { return units[u].size }
