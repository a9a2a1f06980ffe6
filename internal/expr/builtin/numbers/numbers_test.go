package numbers

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func signature(f *expr.Func) string {
	args := make([]string, len(f.Args))
	for i, t := range f.Args {
		args[i] = t.CatalogName()
	}
	return fmt.Sprintf("%s(%s)", f.Name, strings.Join(args, ","))
}

func shown(t *repr.Type, d repr.Datum) string {
	if d.Null {
		return "NULL"
	}
	return string(t.AppendText(nil, d, repr.DefaultStyle))
}

func failed(err error) string { return "ERROR " + string(sqlerr.From(err).Code) }

// answers calls f with all the rows at once, so that failing rows lie among good ones.
func answers(f *expr.Func, rows repr.Batch) []string {
	site, got := &expr.Site{Args: f.Args, Result: f.Result}, make([]string, rows.Len())
	if f.Table != nil {
		for i := range got {
			var values []string
			if err := f.Table.Open(site)(rows.Row(i), func(row ...repr.Datum) bool {
				values = append(values, shown(f.Result, row[0]))
				return true
			}); err != nil {
				values = []string{failed(err)}
			}
			got[i] = strings.Join(values, " ")
		}
		return got
	}
	out := &expr.Output{Vector: repr.NewVector(f.Result, rows.Len()), Rows: rows.Len()}
	f.Eval(site)(rows.Cols, out)
	for i := range got {
		got[i] = shown(f.Result, out.Datum(i))
	}
	for _, failure := range out.Failures {
		got[failure.Row] = failed(failure.Err)
	}
	return got
}

// Each line of the file is a signature, the arguments, and PostgreSQL 15's answer.
func TestAnswersOfPostgres(t *testing.T) {
	data, err := os.ReadFile("testdata/postgres.tsv")
	if err != nil {
		t.Fatal(err)
	}
	calls := map[string][][]string{}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		calls[fields[0]] = append(calls[fields[0]], fields[1:])
	}
	for _, f := range Funcs() {
		name := signature(f)
		if calls[name] == nil {
			continue
		}
		rows := repr.NewBatch(f.Args, 0)
		for _, call := range calls[name] {
			for c, typ := range f.Args {
				if err := typ.ParseText(&rows.Cols[c], []byte(call[c]), repr.DefaultStyle); err != nil {
					t.Fatal(err)
				}
			}
		}
		rows.Diffs = repr.Ones(len(calls[name]))
		for i, got := range answers(f, rows) {
			if call := calls[name][i]; got != call[len(f.Args)] || f.Total && strings.HasPrefix(got, "ERROR") {
				t.Errorf("%s %q: got %s (Total is %v)", name, call, got, f.Total)
			}
		}
		delete(calls, name)
	}
	for name := range calls {
		t.Errorf("there is no %s", name)
	}
}

func TestEveryFunctionIsInTheManual(t *testing.T) {
	for _, f := range Funcs() {
		if f.Doc == "" && f.Syntax != expr.Cast {
			t.Errorf("%s has no sentence", signature(f))
		}
	}
}

func TestRandomCoversTheUnitInterval(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range Funcs() {
		if f.Name == "random" && f.Volatility == expr.Volatile {
			for _, value := range answers(f, repr.Batch{Diffs: repr.Ones(1000)}) {
				d, err := repr.Float8.Parse(value, repr.DefaultStyle)
				if err != nil || d.Float() < 0 || d.Float() >= 1 {
					t.Fatalf("random() = %s", value)
				}
				seen[fmt.Sprint(int(10*d.Float()))] = true
			}
		}
	}
	if len(seen) != 10 {
		t.Errorf("values fell only in the tenths %v", seen)
	}
}
