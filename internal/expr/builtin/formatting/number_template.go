package formatting

import "github.com/mzlite/mzlite/internal/repr/sqlerr"

// A symbol is what a pattern of a number stands for.
type symbol uint8

const (
	literalSymbol symbol = iota
	// The symbols up to point each hold a place of the number's text.
	nine
	zero
	point
	separator
	currency
	anchoredSign
	minusSign
	plusSign
	eitherSign
	brackets
	roman
	ordinal
	shift
	exponent
	fillMode
	// inert patterns are accepted by PostgreSQL, and have no effect there.
	inert
	symbolCount
)

// numberPatterns has each spelling before those that it starts with.
var numberPatterns = []struct {
	spelling string
	symbol   symbol
}{
	{"9", nine}, {"0", zero}, {".", point}, {"D", point}, {",", separator}, {"G", separator}, {"L", currency},
	{"MI", minusSign}, {"PL", plusSign}, {"SG", eitherSign}, {"SP", inert}, {"S", anchoredSign}, {"PR", brackets},
	{"RN", roman}, {"TH", ordinal}, {"V", shift}, {"EEEE", exponent}, {"FM", fillMode}, {"B", inert}, {"C", inert},
}

type numberItem struct {
	symbol  symbol
	lower   bool
	literal string
}

// A numberTemplate belongs to one site.
type numberTemplate struct {
	items []numberItem
	has   [symbolCount]bool
	// The digits before the point, after it, and after V.
	whole, fraction, shifted int
	// firstZero is the first place before the point that is a 0, or -1.
	// zerosEnd is how many digits there are up to the last 0.
	firstZero, zerosEnd int
	// signAfter is the number of digits before S, not counting those after the point or V.
	signAfter int
	// scratch holds the text of the current number.
	scratch []byte
}

func compileNumber(template string) (*numberTemplate, error) {
	t := &numberTemplate{firstZero: -1}
	for template != "" {
		var item numberItem
		for _, p := range numberPatterns {
			if rest, lower, found := cutWord(template, p.spelling); found {
				item, template = numberItem{symbol: p.symbol, lower: lower}, rest
				break
			}
		}
		if item.symbol == literalSymbol {
			item.literal, template, _ = cutLiteral(template)
		} else if conflict := t.conflict(item.symbol); conflict != "" {
			return nil, sqlerr.New(sqlerr.SyntaxError, "%s", conflict)
		}
		t.add(item)
	}
	return t, nil
}

// placesSign reports whether MI, PL or SG is present.
func (t *numberTemplate) placesSign() bool {
	return t.has[minusSign] || t.has[plusSign] || t.has[eitherSign]
}

// signLeads reports whether S stands before some digit that is before the point.
func (t *numberTemplate) signLeads() bool {
	return t.has[anchoredSign] && t.signAfter < t.whole+t.shifted
}

// conflict says why a symbol may not follow those so far.
func (t *numberTemplate) conflict(s symbol) string {
	signed := t.placesSign() || t.has[brackets] || t.has[anchoredSign]
	switch {
	case t.has[exponent]:
		return `"EEEE" must be the last pattern used`
	case s <= zero && t.has[brackets]:
		return `"9" and "0" must be ahead of "PR"`
	case s == point && t.has[point]:
		return "multiple decimal points"
	case s == point && t.has[shift], s == shift && t.has[point]:
		return `cannot use "V" and decimal point together`
	case s == anchoredSign && signed, s >= minusSign && s <= brackets && t.has[anchoredSign]:
		return `cannot use "S" together with another sign`
	case s == brackets && t.placesSign():
		return `cannot use "PR" together with another sign`
	case s == exponent && (signed || t.has[fillMode] || t.has[roman] || t.has[shift]):
		return `"EEEE" is incompatible with other formats`
	}
	return ""
}

func (t *numberTemplate) add(item numberItem) {
	t.items, t.has[item.symbol] = append(t.items, item), true
	switch s := item.symbol; {
	case s == anchoredSign:
		t.signAfter = t.whole
	case s != nine && s != zero:
	case s == nine && t.has[shift]:
		t.shifted++
	case t.has[point]:
		t.fraction++
	default:
		if s == zero && t.firstZero < 0 {
			t.firstZero = t.whole
		}
		t.whole++
	}
	if item.symbol == zero {
		t.zerosEnd = t.whole + t.fraction
	}
}
