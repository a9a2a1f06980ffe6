package repr

import (
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestCheckTextShowsTheBadBytes(t *testing.T) {
	for text, shown := range map[string]string{"a\x00": "0x00", "é\xff": "0xff", "\xe2\x28\xa1b": "0xe2 0x28 0xa1", "\xf0\x9f": "0xf0 0x9f"} {
		err := CheckText([]byte(text))
		if !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) || !strings.HasSuffix(err.Error(), ": "+shown) {
			t.Errorf("%q: %v, want %s", text, err, shown)
		}
	}
	if err := CheckText([]byte("é\ufffd")); err != nil {
		t.Error(err)
	}
}

func TestStringSpellings(t *testing.T) {
	for _, c := range []struct {
		t          *Type
		text, want string
	}{
		{Char.WithTypmod(7), "é", "é  "},
		{Varchar.WithTypmod(6), "éé  ", "éé"},
		{Varchar.WithTypmod(6), "abc", "22001"},
		{Name, strings.Repeat("é", 40), strings.Repeat("é", 31)},
		{Bytea, `\x0A ff`, `\x0aff`},
		{Bytea, `a\\\001`, `\x615c01`},
		{Bytea, `\x0`, "22023"},
		{Bytea, `\9`, "22P02"},
		{UUID, "{A0EEBC99-9C0B4EF8BB6D6BB9BD38-0A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{UUID, "a0eebc99", "22P02"},
	} {
		var got string
		if d, err := c.t.Parse(c.text, DefaultStyle); err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = string(c.t.AppendText(nil, d, DefaultStyle))
		}
		if got != c.want {
			t.Errorf("%q as %s is %q, want %q", c.text, c.t.Format(), got, c.want)
		}
	}
}
