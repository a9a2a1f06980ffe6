//go:build integration

package builtin_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

func TestRandomPatternsAgreeWithPostgres(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	run := func(most int, choices ...string) string {
		var b strings.Builder
		for range random.IntN(most + 1) {
			b.WriteString(pick(choices...))
		}
		return b.String()
	}
	var pattern func(depth int) string
	pattern = func(depth int) string {
		var b strings.Builder
		for range 1 + random.IntN(3) {
			atom := pick("a", "b", "é", ".", "[ab]", "[^a]", `\w`, " ")
			if depth > 0 && random.IntN(4) == 0 {
				atom = "(" + pattern(depth-1) + pick("", "|"+pattern(depth-1)) + ")"
			}
			b.WriteString(pick("", "", "", "", "", "", "^", "$", `\y`, `\Y`) + atom)
			b.WriteString(pick("", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{1,2}?"))
		}
		return b.String()
	}
	text := repr.Text
	like := probe{syntax: expr.Operator, name: "~~", types: []*repr.Type{text, text}}
	replace := probe{name: "regexp_replace", types: []*repr.Type{text, text, text, text}}
	for range 4000 {
		subject := value{text: run(8, "a", "a", "b", "é", " ")}
		like.groups = append(like.groups, [][]value{{subject, {text: run(5, "a", "b", "é", "%", "%", "_")}}})
		replace.groups = append(replace.groups, [][]value{{subject, {text: pattern(2)}, {text: `<\&>`}, {text: "g"}}})
	}
	compare(t, like.values(t))
	compare(t, replace.values(t))
}
