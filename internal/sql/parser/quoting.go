package parser

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// checkEncoding refuses text that is not UTF-8 or holds a zero byte.
func checkEncoding(s string) *sqlerr.Error {
	if utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		s = s[size:]
	}
	// The message shows as many bytes as the first one announces.
	announced := 1
	switch {
	case s[0]&0xE0 == 0xC0:
		announced = 2
	case s[0]&0xF0 == 0xE0:
		announced = 3
	case s[0]&0xF8 == 0xF0:
		announced = 4
	}
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": % #x`,
		s[:min(announced, len(s))])
}

// scanPrefixed scans a constant or a name whose quote follows a letter, and
// reports whether there was one.
func (l *lexer) scanPrefixed(t *token) bool {
	switch prefix := foldName(l.src[l.offset : l.offset+2]); {
	case prefix == "e'":
		l.offset++
		t.kind, t.value = tokString, l.scanEscapeString(t.start)
	case prefix == "n'":
		l.offset++
		t.setWord("nchar")
	case prefix == "b'", prefix == "x'":
		l.failWith(sqlerr.Unsupported("a bit string constant"), t.start)
	case prefix == "u&" && l.at(l.offset+2) == '\'':
		l.offset += 2
		t.kind, t.value = tokString, l.resolveUnicode(l.scanString(t.start), t.start)
	case prefix == "u&" && l.at(l.offset+2) == '"':
		l.offset += 2
		t.kind, t.value = tokQuoted, truncateName(l.resolveUnicode(l.scanQuotedName(t.start), t.start))
	default:
		return false
	}
	return true
}

// scanDelimited reads from the quote at the offset to its partner. A doubled
// quote stands for one.
func (l *lexer) scanDelimited(start int, unterminated string) string {
	quote, first := l.src[l.offset:l.offset+1], l.offset+1
	for i, doubled := first, false; ; i, doubled = i+2, true {
		n := strings.IndexByte(l.src[i:], quote[0])
		if n < 0 {
			l.fail(unterminated, start, len(l.src))
			return ""
		}
		if i += n; l.at(i+1) == quote[0] {
			continue
		}
		l.offset = i + 1
		if doubled {
			return strings.ReplaceAll(l.src[first:i], quote+quote, quote)
		}
		return l.src[first:i]
	}
}

func (l *lexer) scanQuotedName(start int) string {
	name := l.scanDelimited(start, "unterminated quoted identifier")
	if name == "" {
		l.fail("zero-length delimited identifier", start, l.offset)
	}
	return name
}

const unterminatedString = "unterminated quoted string"

func (l *lexer) scanString(start int) string {
	value := l.scanDelimited(start, unterminatedString)
	if !l.continueString() {
		return value
	}
	parts := []string{value}
	for more := true; more; more = l.continueString() {
		parts = append(parts, l.scanDelimited(start, unterminatedString))
	}
	return strings.Join(parts, "")
}

// continueString moves to the next quote if only blanks with a line break lie
// before it: SQL joins such strings.
func (l *lexer) continueString() bool {
	broken := false
	for i := l.offset; l.err == nil; {
		switch c := l.at(i); {
		case isSpace(c):
			broken = broken || c == '\n' || c == '\r'
			i++
		case c == '-' && l.at(i+1) == '-':
			i = l.lineEnd(i)
		case c == '\'' && broken:
			l.offset = i
			return true
		default:
			return false
		}
	}
	return false
}

func (l *lexer) scanDollarString(t *token) bool {
	i := l.offset + 1
	for isNameStart(l.at(i)) || isDigit(l.at(i)) {
		i++
	}
	if l.at(i) != '$' {
		return false
	}
	tag := l.src[l.offset : i+1]
	body, _, closed := strings.Cut(l.src[i+1:], tag)
	if !closed {
		l.fail("unterminated dollar-quoted string", t.start, len(l.src))
		return true
	}
	t.kind, t.value = tokString, body
	l.offset += len(body) + 2*len(tag)
	return true
}

func (l *lexer) scanEscapeString(start int) string {
	var value []byte
	for l.offset++; l.err == nil; {
		switch c := l.at(l.offset); {
		case c == 0, c == '\\' && l.at(l.offset+1) == 0:
			l.fail(unterminatedString, start, len(l.src))
		case c == '\\':
			value = l.appendEscape(value)
		case c != '\'':
			value = append(value, c)
			l.offset++
		case l.at(l.offset+1) == '\'':
			value = append(value, c)
			l.offset += 2
		default:
			if l.offset++; l.continueString() {
				l.offset++
				continue
			}
			l.err = checkEncoding(string(value))
			return string(value)
		}
	}
	return ""
}

// appendEscape resolves the backslash sequence at the offset.
func (l *lexer) appendEscape(value []byte) []byte {
	rest := l.src[l.offset+1:]
	c, size := rest[0], 1
	switch letter := strings.IndexByte("bfnrt", c); {
	case letter >= 0:
		c = "\b\f\n\r\t"[letter]
	case c == 'u', c == 'U':
		return utf8.AppendRune(value, l.scanCodePoint())
	case c == 'x':
		if n, digits := leadingNumber(rest[1:], 16, 2); digits > 0 {
			c, size = byte(n), 1+digits
		}
	default:
		if n, digits := leadingNumber(rest, 8, 3); digits > 0 {
			c, size = byte(n), digits
		}
	}
	l.offset += 1 + size
	return append(value, c)
}

// leadingNumber reads at most limit digits.
func leadingNumber(s string, base, limit int) (n rune, digits int) {
	for ; digits < min(limit, len(s)); digits++ {
		digit, err := strconv.ParseUint(s[digits:digits+1], base, 8)
		if err != nil {
			break
		}
		n = n*rune(base) + rune(digit)
	}
	return n, digits
}

const (
	badEscapeValue   = "invalid Unicode escape value"
	badSurrogatePair = "invalid Unicode surrogate pair"
)

func isHighSurrogate(r rune) bool { return 0xD800 <= r && r < 0xDC00 }

// scanCodePoint reads \uXXXX or \UXXXXXXXX, or two that make a surrogate pair.
func (l *lexer) scanCodePoint() rune {
	start := l.offset
	r := l.scanCodeUnit()
	switch {
	case isHighSurrogate(r):
		start = l.offset
		if c := l.at(start + 1); l.at(start) != '\\' || c != 'u' && c != 'U' {
			_, size := utf8.DecodeRuneInString(l.src[start:])
			l.fail(badSurrogatePair, start, start+size)
		} else if r = utf16.DecodeRune(r, l.scanCodeUnit()); r == unicode.ReplacementChar {
			l.fail(badSurrogatePair, start, l.offset)
		}
	case utf16.IsSurrogate(r):
		l.fail(badSurrogatePair, start, l.offset)
	case r <= 0 || r > unicode.MaxRune:
		l.fail(badEscapeValue, start, l.offset)
	}
	return r
}

func (l *lexer) scanCodeUnit() rune {
	want := 4
	if l.at(l.offset+1) == 'U' {
		want = 8
	}
	r, digits := leadingNumber(l.src[l.offset+2:], 16, want)
	if digits < want {
		l.failWith(sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid Unicode escape").
			WithHint(`Unicode escapes must be \uXXXX or \UXXXXXXXX.`), l.offset)
	}
	l.offset += 2 + digits
	return r
}

// resolveUnicode resolves the escapes in the text of U&'..' or U&"..".
func (l *lexer) resolveUnicode(text string, start int) string {
	escape := l.scanUnicodeEscapeCharacter()
	var value []byte
	var high rune
	fail := func(problem string, i int) {
		l.failWith(sqlerr.New(sqlerr.SyntaxError, "%s", problem), start+len(`U&'`)+i)
	}
	for i := 0; i < len(text) && l.err == nil; {
		if c := text[i]; c != escape || i+1 < len(text) && text[i+1] == escape {
			if high != 0 {
				fail(badSurrogatePair, i)
			}
			if value, i = append(value, c), i+1; c == escape {
				i++
			}
			continue
		}
		first, want := i+1, 4
		if strings.HasPrefix(text[first:], "+") {
			first, want = first+1, 6
		}
		r, digits := leadingNumber(text[first:], 16, want)
		switch {
		case digits < want:
			fail("invalid Unicode escape", i)
		case r == 0 || r > unicode.MaxRune:
			fail(badEscapeValue, i)
		case high == 0 && isHighSurrogate(r):
			high = r
		case high != 0 || utf16.IsSurrogate(r):
			if r, high = utf16.DecodeRune(high, r), 0; r == unicode.ReplacementChar {
				fail(badSurrogatePair, i)
			}
			fallthrough
		default:
			value = utf8.AppendRune(value, r)
		}
		i = first + digits
	}
	if high != 0 {
		fail(badSurrogatePair, len(text))
	}
	return string(value)
}

// scanUnicodeEscapeCharacter reads UESCAPE 'c' if it follows.
func (l *lexer) scanUnicodeEscapeCharacter() byte {
	ahead := *l
	ahead.skipBlanks()
	end := l.wordEnd(ahead.offset)
	if l.err != nil || foldName(l.src[ahead.offset:end]) != "uescape" {
		return '\\'
	}
	l.offset = end
	l.skipBlanks()
	start := l.offset
	if l.at(start) != '\'' {
		l.fail("UESCAPE must be followed by a simple string literal", start, l.wordEnd(start))
		return 0
	}
	escape := l.scanString(start)
	if len(escape) != 1 || isSpace(escape[0]) || strings.Contains(`0123456789abcdefABCDEF+'"`, escape) {
		l.fail("invalid Unicode escape character", start, l.offset)
		return 0
	}
	return escape[0]
}
