package formatting

import "strings"

// A field is what a pattern of a date or time stands for.
type field uint8

const (
	literalText field = iota
	// The fields up to offsetMinutes are numbers.
	hour12
	hour24
	minute
	second
	secondOfDay
	millisecond
	microsecond
	fraction
	year
	groupedYear
	century
	quarter
	month
	week
	weekOfMonth
	dayOfYear
	day
	weekday
	isoYear
	isoWeek
	isoDayOfYear
	isoWeekday
	julianDay
	offsetHours
	offsetMinutes
	offset
	zoneName
	meridiem
	era
	monthName
	romanMonth
	weekdayName
	// exactSpacing is FX, which stands for nothing, and makes reading strict.
	exactSpacing
	fieldCount
)

// A pattern is a spelling of a field.
type pattern struct {
	spelling string
	field    field
	// width is a number's digits, or what a name is padded to.
	width int
	// names are the values of a field that is a word.
	names []string
}

var (
	monthNames   = strings.Fields("January February March April May June July August September October November December")
	weekdayNames = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	meridiems    = []string{"AM", "PM"}
	eras         = []string{"AD", "BC"}

	dottedMeridiems = []string{"A.M.", "P.M."}
	dottedEras      = []string{"A.D.", "B.C."}
)

func shortened(names []string) []string {
	short := make([]string, len(names))
	for i, name := range names {
		short[i] = name[:3]
	}
	return short
}

// timePatterns has each spelling before those that it starts with.
var timePatterns = []pattern{
	{"HH24", hour24, 2, nil}, {"HH12", hour12, 2, nil}, {"HH", hour12, 2, nil}, {"MI", minute, 2, nil},
	{"SSSSS", secondOfDay, 5, nil}, {"SSSS", secondOfDay, 4, nil}, {"SS", second, 2, nil},
	{"MS", millisecond, 3, nil}, {"US", microsecond, 6, nil},
	{"FF1", fraction, 1, nil}, {"FF2", fraction, 2, nil}, {"FF3", fraction, 3, nil},
	{"FF4", fraction, 4, nil}, {"FF5", fraction, 5, nil}, {"FF6", fraction, 6, nil},
	{"AM", meridiem, 0, meridiems}, {"PM", meridiem, 0, meridiems},
	{"A.M.", meridiem, 0, dottedMeridiems}, {"P.M.", meridiem, 0, dottedMeridiems},
	{"AD", era, 0, eras}, {"BC", era, 0, eras}, {"A.D.", era, 0, dottedEras}, {"B.C.", era, 0, dottedEras},
	{"Y,YYY", groupedYear, 3, nil}, {"YYYY", year, 4, nil}, {"YYY", year, 3, nil}, {"YY", year, 2, nil}, {"Y", year, 1, nil},
	{"CC", century, 2, nil}, {"Q", quarter, 1, nil}, {"MM", month, 2, nil},
	{"MONTH", monthName, 9, monthNames}, {"MON", monthName, 0, shortened(monthNames)},
	{"RM", romanMonth, 4, strings.Fields("I II III IV V VI VII VIII IX X XI XII")},
	{"DAY", weekdayName, 9, weekdayNames}, {"DY", weekdayName, 0, shortened(weekdayNames)},
	{"WW", week, 2, nil}, {"W", weekOfMonth, 1, nil}, {"DDD", dayOfYear, 3, nil}, {"DD", day, 2, nil}, {"D", weekday, 1, nil},
	{"IDDD", isoDayOfYear, 3, nil}, {"ID", isoWeekday, 1, nil}, {"IW", isoWeek, 2, nil},
	{"IYYY", isoYear, 4, nil}, {"IYY", isoYear, 3, nil}, {"IY", isoYear, 2, nil}, {"I", isoYear, 1, nil},
	{"J", julianDay, 1, nil},
	{"TZH", offsetHours, 2, nil}, {"TZM", offsetMinutes, 2, nil}, {"TZ", zoneName, 0, nil}, {"OF", offset, 2, nil},
	{"FX", exactSpacing, 0, nil},
}

// A timeItem is a pattern with its modifiers, or literal text in its spelling.
type timeItem struct {
	pattern
	quoted bool
	// A name is in capitals unless one of these is set.
	lower, capitalized bool
	// fill is FM and translated is TM; both drop a name's padding.
	fill, translated bool
	// ordinal is TH.
	ordinal, lowerOrdinal bool
}

func compileTime(template string) ([]timeItem, error) {
	var items []timeItem
	for template != "" {
		var item timeItem
		if template, _, item.fill = cutWord(template, "FM"); !item.fill {
			template, _, item.translated = cutWord(template, "TM")
		}
		switch rest, found := item.cutPattern(template); {
		case found:
			if template, item.lowerOrdinal, item.ordinal = cutWord(rest, "TH"); !item.ordinal {
				// PostgreSQL accepts SP, for "spelt out", and gives it no effect.
				template = strings.TrimPrefix(template, "SP")
			}
		case template == "":
			item.quoted = true // A modifier of nothing is empty text.
		default:
			item.spelling, template, item.quoted = cutLiteral(template)
		}
		items = append(items, item)
	}
	return items, nil
}

func (item *timeItem) cutPattern(template string) (rest string, found bool) {
	for _, p := range timePatterns {
		rest, item.lower, found = cutWord(template, p.spelling)
		if !found && (p.field == monthName || p.field == weekdayName) {
			rest, found = strings.CutPrefix(template, p.spelling[:1]+strings.ToLower(p.spelling[1:]))
			item.capitalized = found
		}
		if found {
			item.pattern = p
			break
		}
	}
	return rest, found
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

// fractionUnit is the microseconds in the last of some digits after the point.
func fractionUnit(digits int) int64 { return powersOfTen[max(6-digits, 0)] }
