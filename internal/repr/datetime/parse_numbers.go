package datetime

import "strings"

// number reads a number that stands alone in a date or a timestamp.
func (r *reading) number(text string) error {
	point := strings.IndexByte(text, '.')
	switch undated := r.seen&dateFields == 0; {
	case point >= 0 && undated:
		return r.compoundDate(text)
	case point > 2, len(text) >= 6 && (undated || !r.has(timeField)):
		return r.packed(text)
	}
	return r.datePart(text, r.namedMonth)
}

// packed reads a date or a time that has no separators.
func (r *reading) packed(text string) (err error) {
	if len(text) < 6 || r.has(dateFields) || strings.Contains(text, ".") {
		return r.packedTime(text)
	}
	split := len(text) - 4
	if r.year, _, err = leadingInt(text[:split], 32); err != nil {
		return err
	}
	r.month, r.day, r.shortYear = pairAt([]byte(text[split:]), 0), pairAt([]byte(text[split:]), 2), split == 2
	return r.claim(dateFields)
}

// packedTime reads hhmm or hhmmss, and a fraction.
func (r *reading) packedTime(text string) error {
	end := skip(text, 0, digits)
	fraction, err := parseFraction(text[end:])
	if err != nil || end != 4 && end != 6 {
		return malformed
	}
	whole := []byte(text[:end])
	r.hour, r.minute, r.micros = pairAt(whole, 0), pairAt(whole, 2), max(pairAt(whole, 4), 0)*Second+fractionMicros(fraction)
	return r.claim(timeField)
}

// compoundDate reads one token that completes the date. A month's name counts
// first, wherever it stands, since it settles the order of the numbers.
func (r *reading) compoundDate(text string) error {
	var room [maxTokens]string
	numbers, namedMonth := room[:0], false
	for i := 0; i < len(text); i++ {
		start := skip(text, i, "+-/_.:")
		if i = skip(text, start, digits); i > start {
			numbers = append(numbers, text[start:i])
			continue
		}
		i = skip(text, start, letters)
		k := keywords[text[start:i]]
		if k.role != monthRole || r.claim(monthField) != nil {
			return malformed
		}
		r.month, namedMonth = k.value, true
	}
	for _, number := range numbers {
		if err := r.datePart(number, namedMonth); err != nil {
			return err
		}
	}
	if r.seen&^zoneField != dateFields {
		return malformed
	}
	return nil
}

// datePart gives a number to the next field: month, day, year, unless the
// number is too long for any but the year.
func (r *reading) datePart(text string, namedMonth bool) error {
	n, rest, err := leadingInt(text, 32)
	switch {
	case err != nil:
		return err
	case rest != "":
		return r.packed(text)
	}
	long := len(text) > 2
	switch seen := r.seen & dateFields; {
	case seen == dateFields:
		return r.packedTime(text)
	case seen == yearField && len(text) == 3 && n >= 1 && n <= 366:
		r.yearDay, r.month, r.day = n, 1, 1
		return r.claim(monthField | dayField)
	case seen == 0 && long, seen == monthField && namedMonth && long, seen == monthField|dayField:
		r.year, r.shortYear = n, !long
		return r.claim(yearField)
	case seen&monthField == 0:
		r.month = n
		return r.claim(monthField)
	}
	r.day = n
	return r.claim(dayField)
}

// NearestYear takes two digits for a year from 1970 to 2069.
func NearestYear(short int64) int64 {
	if short < 70 {
		return short + 2000
	}
	return short + 1900
}

func (r *reading) finishDate() error {
	switch {
	case !r.has(yearField) || r.exactYear:
	case r.shortYear && !r.bc:
		r.year = NearestYear(r.year)
	case r.year == 0:
		return badField
	case r.bc:
		r.year = 1 - r.year
	}
	switch {
	case r.has(monthField) && (r.month < 1 || r.month > 12), r.has(dayField) && (r.day < 1 || r.day > 31):
		return badField
	case !r.has(dateFields):
		return nil
	case !Exists(r.year, r.month, r.day):
		return badField
	}
	r.date = DateOf(r.year, r.month, max(r.day, r.yearDay))
	return nil
}
