package copyformat

import (
	"io"
	"strings"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/csv"
)

// escapeLetters and escapedBytes pair each letter after a backslash with its byte.
const escapeLetters, escapedBytes = "bfnrtv", "\b\f\n\r\t\v"

type textSplitter struct {
	delimiter byte
	null      string
	columns   int
	special   [256]bool
	// unescaped holds the values that are not a plain stretch of the data.
	unescaped []byte
}

func newTextSplitter(o *Options, columns int) *textSplitter {
	s := &textSplitter{delimiter: o.delimiter()[0], null: o.null(), columns: columns, unescaped: []byte{}}
	for _, b := range []byte{s.delimiter, '\\', '\n', '\r'} {
		s.special[b] = true
	}
	return s
}

func (s *textSplitter) split(r *row, data []byte, atEOF bool) error {
	if len(data) == 0 {
		return csv.ErrIncomplete
	}
	r.values, s.unescaped = r.values[:0], s.unescaped[:0]
	end := -1
	for more := true; more; more = end < len(data) && data[end] == s.delimiter {
		start := end + 1
		var escaped bool
		end, escaped = s.fieldEnd(data, start)
		value := data[start:end]
		if string(value) == s.null {
			value = nil
		} else if escaped {
			value = s.unescape(value)
		}
		// One value too many is enough to refuse the row.
		if len(r.values) <= s.columns+1 {
			r.values = append(r.values, value)
		}
	}
	marker := end < len(data) && data[end] == '\\'
	if marker {
		end += len(endMarker)
	}
	ending, known := csv.Ending(data[end:], atEOF)
	switch {
	case !known:
		return csv.ErrIncomplete
	case marker && ending == "":
		return badFormat("end-of-copy marker corrupt")
	case marker && end == len(endMarker):
		r.ending = ending
		return io.EOF
	}
	r.size, r.lines, r.ending, r.last = end+len(ending), 1, ending, marker
	if err := repr.CheckText(data[:end]); err != nil || len(s.unescaped) == 0 {
		return err
	}
	for _, value := range r.values {
		if err := repr.CheckText(value); err != nil {
			return err
		}
	}
	return nil
}

// fieldEnd finds the next delimiter, line end or end marker that is not escaped.
func (s *textSplitter) fieldEnd(data []byte, at int) (end int, escaped bool) {
	for {
		for at < len(data) && !s.special[data[at]] {
			at++
		}
		if at == len(data) || data[at] != '\\' || at+1 < len(data) && data[at+1] == '.' {
			return at, escaped
		}
		at, escaped = min(at+2, len(data)), true
	}
}

func (s *textSplitter) unescape(raw []byte) []byte {
	start := len(s.unescaped)
	for i := 0; i < len(raw); {
		b, size := raw[i], 1
		if b == '\\' {
			if i++; i == len(raw) {
				break
			}
			b, size = escapeAt(raw[i:])
		}
		s.unescaped = append(s.unescaped, b)
		i += size
	}
	return s.unescaped[start:]
}

// escapeAt reads what follows a backslash.
func escapeAt(text []byte) (b byte, size int) {
	if b, size = digits(text, 8, 3); size > 0 {
		return b, size
	}
	if b, size = digits(text[1:], 16, 2); size > 0 && text[0] == 'x' {
		return b, size + 1
	}
	if i := strings.IndexByte(escapeLetters, text[0]); i >= 0 {
		return escapedBytes[i], 1
	}
	return text[0], 1
}

func digits(text []byte, base, most int) (value byte, size int) {
	for ; size < min(most, len(text)); size++ {
		digit := strings.IndexByte("0123456789abcdefABCDEF", text[size])
		if digit >= 16 {
			digit -= 6
		}
		if digit < 0 || digit >= base {
			break
		}
		value = value*byte(base) + byte(digit)
	}
	return value, size
}

// textEscaper returns the function that appends a value in the text format.
func textEscaper(o *Options) escaper {
	var after [256]byte
	after['\\'], after[o.delimiter()[0]] = '\\', o.delimiter()[0]
	for i := range len(escapedBytes) {
		after[escapedBytes[i]] = escapeLetters[i]
	}
	return func(dst, value []byte, _ bool) []byte {
		start := 0
		for i, b := range value {
			if after[b] != 0 {
				dst, start = append(append(dst, value[start:i]...), '\\', after[b]), i+1
			}
		}
		return append(dst, value[start:]...)
	}
}
