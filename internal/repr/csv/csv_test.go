package csv

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func show(r Record) string {
	var b strings.Builder
	for _, f := range r.Fields {
		if f.Quoted {
			fmt.Fprintf(&b, "<%s>", f.Text)
		} else {
			fmt.Fprintf(&b, "[%s]", f.Text)
		}
	}
	return fmt.Sprintf("%s %d %d", &b, r.Size, r.Lines)
}

func TestRecords(t *testing.T) {
	backslash := Dialect{Delimiter: ';', Quote: '\'', Escape: '\\'}
	for _, c := range []struct {
		dialect    Dialect
		data, want string
	}{
		{Standard, "a,b\nc", "[a][b] 4 1"},
		{Standard, "\n", "[] 1 1"},
		{Standard, `,"",` + "\r\n", "[]<>[] 6 1"},
		{Standard, "a\rb", "[a] 2 1"},
		{Standard, "\"a,\n\"\"b\",c\n", "<a,\n\"b>[c] 11 2"},
		{Standard, `a"b,"c"d"` + "\n", "<ab,cd> 10 1"},
		{backslash, `'a\'\\\b';\` + "\n", `<a'\\b>[\] 12 1`},
	} {
		s := NewSplitter(c.dialect)
		r, err := s.Next([]byte(c.data), false)
		if err != nil || show(r) != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.data, show(r), err, c.want)
		}
		for n := range r.Size {
			if _, err := s.Next([]byte(c.data[:n]), false); !errors.Is(err, ErrIncomplete) {
				t.Errorf("%q is not incomplete: %v", c.data[:n], err)
			}
		}
	}
}

func TestEndOfInput(t *testing.T) {
	s := NewSplitter(Standard)
	if r, err := s.Next([]byte(`a,"b"`), true); err != nil || show(r) != "[a]<b> 5 1" {
		t.Errorf("got %q, %v", show(r), err)
	}
	for data, want := range map[string]error{"": ErrIncomplete, `a,"b""`: errUnterminated, strings.Repeat(",", maxFields): errTooWide} {
		if _, err := s.Next([]byte(data), true); !errors.Is(err, want) {
			t.Errorf("%.10q: got %v, want %v", data, err, want)
		}
	}
}
