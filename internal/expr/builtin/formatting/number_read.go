package formatting

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/numeric"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// A numberScan gathers a number's text. Each pattern takes about one character,
// and what is not part of a number is passed over.
type numberScan struct {
	*numberTemplate
	rest string
	// text starts with the sign, or with a blank until one is found.
	text             []byte
	digits, decimals int
	afterPoint       bool
}

func readNumber(_ *expr.Site, t *numberTemplate, values *repr.Vector, i int, out *repr.Vector) error {
	switch {
	case len(t.items) == 0:
		out.AppendNull()
		return nil
	case t.has[roman]:
		return sqlerr.New(sqlerr.FeatureNotSupported, `"RN" not supported for input`)
	case t.has[exponent]:
		return sqlerr.New(sqlerr.FeatureNotSupported, `"EEEE" not supported for input`)
	}
	s := numberScan{numberTemplate: t, rest: expr.Text.Get(values, i), text: append(t.scratch[:0], ' ')}
	for _, item := range t.items {
		s.item(item)
	}
	t.scratch = s.text
	n, err := s.number()
	if err == nil {
		out.AppendNumeric(n)
	}
	return err
}

func (s *numberScan) number() (numeric.Number, error) {
	n, err := numeric.Parse(s.text)
	if err != nil {
		return n, err
	}
	whole, _, _ := bytes.Cut(s.text[1:], []byte("."))
	if len(bytes.TrimLeft(whole, "0")) > s.whole+s.shifted {
		return n, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
			WithDetail("The template has room for %d digits before the point.", s.whole+s.shifted)
	}
	if s.shifted == 0 {
		return n, nil
	}
	scale, err := numeric.FromInt(10).Pow(numeric.FromInt(int64(-s.shifted)))
	if err != nil {
		return n, err
	}
	return n.Mul(scale)
}

// at reports whether the next character is one of a set.
func (s *numberScan) at(set string) bool { return s.rest != "" && strings.Contains(set, s.rest[:1]) }

// takeSign takes the next character if it is one of these signs.
func (s *numberScan) takeSign(signs string) bool {
	if !s.at(signs) {
		return false
	}
	if s.text[0] = '-'; s.rest[0] == '+' {
		s.text[0] = '+'
	}
	s.rest = s.rest[1:]
	return true
}

// skipOther passes over up to n characters that could not be part of a number.
func (s *numberScan) skipOther(n int) {
	for ; n > 0 && !s.at("0123456789.,+-"); n-- {
		s.rest = skipCharacters(s.rest, 1)
	}
}

var signsOf = [symbolCount]string{minusSign: "-", plusSign: "+", eitherSign: "+-"}

func (s *numberScan) item(item numberItem) {
	switch sym := item.symbol; {
	case sym == literalSymbol:
		s.rest = skipCharacters(s.rest, utf8.RuneCountInString(item.literal))
	case sym <= point:
		s.place(sym)
	case sym == separator && !s.has[fillMode]:
		s.rest = strings.TrimPrefix(s.rest, ",")
	case sym == ordinal && !s.has[point]:
		s.skipOther(2)
	case sym == currency, signsOf[sym] != "" && !s.takeSign(signsOf[sym]):
		s.skipOther(1)
	}
}

func (s *numberScan) place(sym symbol) {
	s.rest = strings.TrimPrefix(s.rest, " ")
	if s.text[0] == ' ' && s.digits == 0 && sym != point && !s.takeSign("+-") && s.has[brackets] {
		s.takeSign("<")
	}
	isPoint := s.at(".") && s.has[point] && !s.afterPoint
	taken := isPoint || s.at("0123456789") && (!s.afterPoint || s.decimals < s.fraction)
	switch {
	case isPoint:
		s.afterPoint = true
	case taken && s.afterPoint:
		s.digits, s.decimals = s.digits+1, s.decimals+1
	case taken:
		s.digits++
	}
	if taken {
		s.text, s.rest = append(s.text, s.rest[0]), s.rest[1:]
	}
	// A number may end before its places do, so its sign may come at any of them.
	signed := s.text[0] == ' ' && s.digits > 0 && (taken && s.has[anchoredSign] || !taken && s.placesSign()) && s.takeSign("+-")
	if !taken && !signed {
		s.rest = skipCharacters(s.rest, 1)
	}
}
