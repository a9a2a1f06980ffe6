package jsonb

import (
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// A backslash and one of escapeLetters stand for that byte of escapedBytes.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

// needsEscape marks the bytes that cannot stand for themselves in a string.
var needsEscape = func() (marks [256]bool) {
	for c := range marks {
		marks[c] = c < ' ' || c == '"' || c == '\\'
	}
	return marks
}()

// plainPrefix is how many bytes at the start of text need no escape.
func plainPrefix(text []byte) int {
	for i, c := range text {
		if needsEscape[c] {
			return i
		}
	}
	return len(text)
}

// AppendQuoted appends s as a JSON string.
func AppendQuoted(dst, s []byte) []byte {
	dst = append(dst, '"')
	for {
		plain := plainPrefix(s)
		if dst = append(dst, s[:plain]...); plain == len(s) {
			return append(dst, '"')
		}
		if i := strings.IndexByte(escapedBytes, s[plain]); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), s[plain:plain+1])
		}
		s = s[plain+1:]
	}
}

// scanString measures the quoted string that starts text. With decode set it
// appends the string's contents to dst, and its escapes must be characters.
func scanString(dst, text []byte, decode bool) (_ []byte, size int, err error) {
	for pos := 1; ; {
		end := pos + plainPrefix(text[pos:])
		if decode {
			dst = append(dst, text[pos:end]...)
		}
		switch {
		case end < len(text) && text[end] == '"':
			return dst, end + 1, nil
		case end < len(text) && text[end] != '\\':
			return nil, 0, syntaxError("Character with value 0x%02x must be escaped.", text[end])
		case end+1 >= len(text):
			return nil, 0, invalidToken(text)
		}
		r, size, err := scanEscape(text[end:], decode)
		if err != nil {
			return nil, 0, err
		}
		if pos = end + size; decode {
			dst = utf8.AppendRune(dst, r)
		}
	}
}

const unicodeEscapeSize = len(`\u0000`)

// scanEscape reads the escape that starts text, or with decode set, the pair of surrogates.
func scanEscape(text []byte, decode bool) (r rune, size int, err error) {
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return rune(escapedBytes[i]), 2, nil
	}
	if text[1] != 'u' {
		letter, _ := utf8.DecodeRune(text[1:])
		return 0, 0, syntaxError(`Escape sequence "\%c" is invalid.`, letter)
	}
	r, ok := codeUnit(text)
	switch {
	case !ok:
		return 0, 0, syntaxError(`"\u" must be followed by four hexadecimal digits.`)
	case decode && r == 0:
		return 0, 0, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case !decode || !utf16.IsSurrogate(r):
		return r, unicodeEscapeSize, nil
	}
	low, _ := codeUnit(text[unicodeEscapeSize:])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return 0, 0, syntaxError("Unicode low surrogate must follow a high surrogate.")
	}
	return r, 2 * unicodeEscapeSize, nil
}

// codeUnit reads a \uXXXX at the start of text.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < unicodeEscapeSize || string(text[:2]) != `\u` {
		return 0, false
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:unicodeEscapeSize]); err != nil {
		return 0, false
	}
	return rune(unit[0])<<8 | rune(unit[1]), true
}
