package builtin_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/repr"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

const manualPath = "../../../docs/functions.md"

const manualHead = `# Functions, operators and casts

<!-- Generated from the function table: go test ./internal/expr/builtin -update -->

Overloads, quoted literals and parameters resolve by the rules of PostgreSQL 15. A view may call any function
but those marked †, which read the clock or the session, or are volatile. Types go by their short names:
` + "`int4`" + ` is ` + "`integer`" + `.

The collation is C: strings sort by their bytes, and only ASCII letters have a case or belong to a class.

Regular expressions have PostgreSQL's syntax and flags, and never backtrack. Back references, lookahead, lookbehind
and the flags ` + "`b` and `e`" + ` are refused with 0A000, and so is ` + "`\\m` or `\\M`" + ` beside what may not be a word character.
The whole match is PostgreSQL's. Where groups could divide it in several ways, earlier alternatives win, and a
group inside a repetition keeps its last capture.
`

func TestManualIsCurrent(t *testing.T) {
	var b strings.Builder
	b.WriteString(manualHead)
	for _, family := range builtin.Families() {
		writeFamily(&b, family)
	}
	writeCasts(&b)
	if *update {
		if err := os.WriteFile(manualPath, []byte(b.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(manualPath); err != nil || string(written) != b.String() {
		t.Errorf("docs/functions.md is stale (%v): run go test ./internal/expr/builtin -update", err)
	}
}

func callable(f *expr.Func) bool { return f.Syntax == expr.Function || f.Syntax == expr.Operator }

// writeFamily gives a row to each description. An overload that has none goes with the one before it.
func writeFamily(b *strings.Builder, family builtin.Family) {
	funcs := slices.DeleteFunc(slices.Clone(family.Funcs), func(f *expr.Func) bool { return !callable(f) })
	slices.SortStableFunc(funcs, func(f, g *expr.Func) int { return cmp.Or(cmp.Compare(g.Syntax, f.Syntax), cmp.Compare(f.Name, g.Name)) })
	fmt.Fprintf(b, "\n## %s\n\n| call | description |\n|---|---|\n", family.Title)
	for len(funcs) > 0 {
		var calls []string
		name, doc := funcs[0].Name, ""
		for ; len(funcs) > 0 && funcs[0].Name == name && (doc == "" || cmp.Or(funcs[0].Doc, doc) == doc); funcs = funcs[1:] {
			doc, calls = cmp.Or(doc, funcs[0].Doc), append(calls, signature(funcs[0]))
		}
		cells := strings.NewReplacer("|", `\|`)
		prose := strings.NewReplacer("|", `\|`, `\`, `\\`, "*", `\*`, "<", "&lt;")
		fmt.Fprintf(b, "| %s | %s |\n", cells.Replace(strings.Join(slices.Compact(calls), "<br>")), prose.Replace(doc))
	}
}

func shortName(t *repr.Type) string {
	if t.Kind == repr.KindArray {
		return shortName(t.Elem) + "[]"
	}
	return t.CatalogName()
}

func signature(f *expr.Func) string {
	args := make([]string, len(f.Args))
	for i, t := range f.Args {
		if args[i] = shortName(t); f.Compares {
			args[i] = "comparable"
		}
		if i < len(f.ArgNames) && f.ArgNames[i] != "" {
			args[i] = f.ArgNames[i] + " " + args[i]
		}
		if i >= len(f.Args)-len(f.Defaults) {
			args[i] = "[" + args[i] + "]"
		}
	}
	if f.Variadic {
		args = append(args, "...")
	}
	call, result := f.Name+"("+strings.Join(args, ", ")+")", shortName(f.Result)
	switch {
	case f.Syntax == expr.Operator:
		call = strings.Join(slices.Insert(args, len(args)-1, f.Name), " ")
	case f.Window != 0:
		call += " OVER (...)"
	case f.Aggregate != nil && f.Aggregate.WithinGroup:
		direct := f.Aggregate.Direct
		call = fmt.Sprintf("%s(%s) WITHIN GROUP (ORDER BY %s)", f.Name, strings.Join(args[:direct], ", "), strings.Join(args[direct:], ", "))
	case f.Table != nil && len(f.Table.Columns) > 1:
		var columns []string
		for _, column := range f.Table.Columns {
			columns = append(columns, column.Name+" "+shortName(column.Type))
		}
		result = "setof (" + strings.Join(columns, ", ") + ")"
	case f.Table != nil:
		result = "setof " + result
	}
	if f.Volatility > expr.Styled {
		return "`" + call + " → " + result + "` †"
	}
	return "`" + call + " → " + result + "`"
}

func writeCasts(b *strings.Builder) {
	b.WriteString(`
## Casts

Beside these, every type can be assigned to a string type, and a string can be cast to every type, through its
text. Arrays are cast element by element, and records field by field.

| from | implicitly to | in an assignment to | explicitly to |
|---|---|---|---|
`)
	casts := slices.DeleteFunc(slices.Clone(builtin.All()), func(f *expr.Func) bool {
		return f.Syntax != expr.Cast || f.Args[0].Kind == f.Result.Kind
	})
	slices.SortFunc(casts, func(f, g *expr.Func) int {
		return cmp.Or(cmp.Compare(f.Args[0].Kind, g.Args[0].Kind), cmp.Compare(f.Result.Kind, g.Result.Kind))
	})
	for len(casts) > 0 {
		var targets [expr.Explicit + 1][]string
		from := casts[0].Args[0]
		for ; len(casts) > 0 && casts[0].Args[0].Same(from); casts = casts[1:] {
			targets[casts[0].Coercion] = append(targets[casts[0].Coercion], shortName(casts[0].Result))
		}
		b.WriteString("| " + shortName(from))
		for _, names := range targets {
			b.WriteString(" | " + strings.Join(names, ", "))
		}
		b.WriteString(" |\n")
	}
}

func TestTableIsWellFormed(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range builtin.All() {
		key := fmt.Sprint(f.Syntax, f.Name, f.Args, f.Variadic)
		if f.Syntax == expr.Cast {
			// Only a cast that applies a modifier may have a second, explicit form.
			key = fmt.Sprint(f.Args, f.Result, f.Args[0].Same(f.Result) && f.Coercion == expr.Explicit)
		}
		if seen[key] {
			t.Errorf("%s is declared twice", signature(f))
		}
		seen[key] = true
		ways := slices.DeleteFunc([]bool{f.Eval != nil, f.Table != nil, f.Aggregate != nil, f.Window != 0}, func(set bool) bool { return !set })
		if len(ways) != 1 {
			t.Errorf("%s has %d implementations", signature(f), len(ways))
		}
		if callable(f) && !slices.ContainsFunc(builtin.Named(f.Syntax, f.Name), func(f *expr.Func) bool { return f.Doc != "" }) {
			t.Errorf("%s has no description", signature(f))
		}
	}
}
