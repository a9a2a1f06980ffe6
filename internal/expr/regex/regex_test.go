package regex

import (
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct{ pattern, flags, subject, want string }{
		{`a|ab|abc`, "", "abcab", "<abc><ab>"},
		{`b*`, "", "abc", "<>a<b><>c<>"},
		{`Y*?([0-9]{1,3})`, "", "XY12Z", "X<Y1><2>Z"},
		{`a.*?(bcd|c)`, "", "abcd", "<abc>d"},
		{`^.`, "", "é\nb", "<é>\nb"},
		{`^.`, "n", "é\nb", "<é>\n<b>"},
		{`\m\w`, "", "ab cd", "<a>b <c>d"},
		{`k`, "i", "K\u212a", "<K>\u212a"},
		{`a b # comment`, "x", "ab", "<ab>"},
		{`***=a.`, "", "aba.", "ab<a.>"},
		{`(a*)*b`, "", strings.Repeat("a", 100), strings.Repeat("a", 100)},
	} {
		flags, _, _ := ParseFlags(c.flags)
		p, err := Compile(c.pattern, flags)
		if err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		got, copied := "", 0
		for m := range p.All(c.subject, 0) {
			got, copied = got+c.subject[copied:m[0]]+"<"+c.subject[m[0]:m[1]]+">", m[1]
		}
		if got += c.subject[copied:]; got != c.want {
			t.Errorf("%s gives %q, want %q", c.pattern, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for code, patterns := range map[sqlerr.Code][]string{
		sqlerr.FeatureNotSupported: {`(a)\1`, `a(?=b)`, `(?<!a)b`, `\m.`, `a*\M`, `(?e)a`, `[[.space.]]`},
		sqlerr.InvalidRegularExpression: {
			`(`, `a)`, `[a`, `a**`, `a{3,2}`, `\`, `\q`, `[z-a]`, `(?i`, `((a{255}){255}){255}`, strings.Repeat("(", 100_000),
		},
	} {
		for _, pattern := range patterns {
			if _, err := Compile(pattern, Flags{}); !sqlerr.Is(err, code) {
				t.Errorf("%.30s gives %v, want %s", pattern, err, code)
			}
		}
	}
}
