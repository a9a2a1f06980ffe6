//go:build integration

package builtin_test

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// maxSetRows is how many rows of a table function are compared.
const maxSetRows = 50

// A probe is calls of one name with arguments of the same types.
type probe struct {
	syntax   expr.Syntax
	name     string
	types    []*repr.Type
	variadic bool
	// target is the result of a cast.
	target *repr.Type
	// groups has the rows of each call: one, unless the function is an aggregate.
	groups [][][]value
}

// An answer is what mzlite makes of a call, and the query that asks PostgreSQL.
type answer struct{ call, query, got string }

func failed(err error) string { return "ERROR " + string(sqlerr.From(err).Code) }

func shown(t *repr.Type, d repr.Datum) string {
	if d.Null {
		return t.String() + " NULL"
	}
	return t.String() + " " + ast.QuoteLiteral(string(t.AppendText(nil, d, repr.DefaultStyle)))
}

// resolve binds the call to a column for each argument. Unknown ones are NULL.
func (p probe) resolve() (expr.Expr, []*expr.Column, error) {
	columns, args := make([]*expr.Column, len(p.types)), make([]expr.Expr, len(p.types))
	for i, t := range p.types {
		columns[i] = &expr.Column{T: t}
		if args[i] = columns[i]; t.Kind == repr.KindUnknown {
			args[i] = expr.Null(t)
		}
	}
	if p.syntax == expr.Cast {
		e, err := builtin.Coerce(args[0], p.target, expr.Explicit, nil)
		return e, columns, err
	}
	call, err := (&builtin.Invocation{Syntax: p.syntax, Name: p.name, Args: args, Variadic: p.variadic}).Resolve()
	return call, columns, err
}

// sql spells the call. f says whether it takes WITHIN GROUP or OVER.
func (p probe) sql(f *expr.Func, args []string) string {
	last := len(args) - 1
	name := ast.QuoteIdent(p.name)
	if p.variadic {
		args[last] = "VARIADIC " + args[last]
	}
	switch {
	case p.syntax == expr.Cast:
		return args[0] + "::" + sqlName(p.target)
	case p.syntax == expr.Operator:
		return strings.Join(slices.Insert(args, last, p.name), " ")
	case p.name == "greatest" || p.name == "least":
		name = p.name
	case f.Window != 0:
		return name + "(" + strings.Join(args, ", ") + ") OVER ()"
	case f.Aggregate != nil && f.Aggregate.WithinGroup:
		direct := f.Aggregate.Direct
		return fmt.Sprintf("%s(%s) WITHIN GROUP (ORDER BY %s)", name, strings.Join(args[:direct], ", "), strings.Join(args[direct:], ", "))
	case f.Aggregate != nil && len(args) == 0:
		return name + "(*)"
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// resultType asks for the type alone. Subqueries keep PostgreSQL from evaluating the call.
func (p probe) resultType(f *expr.Func) answer {
	args := make([]string, len(p.types))
	for i, t := range p.types {
		if args[i] = "NULL"; t.Kind != repr.KindUnknown {
			args[i] = "(SELECT NULL::" + sqlName(t) + ")"
		}
	}
	a := answer{query: "SELECT pg_typeof((SELECT " + p.sql(f, args) + " LIMIT 0))::text"}
	for i, t := range p.types {
		args[i] = t.String()
	}
	a.call = "type of " + p.sql(f, args)
	if e, _, err := p.resolve(); err != nil {
		a.got = failed(err)
	} else if table := e.(*expr.Call).Func.Table; table != nil && len(table.Columns) == 1 {
		a.got = e.Type().Fields[0].Type.String()
	} else {
		a.got = e.Type().String()
	}
	return a
}

// values evaluates all the calls in one batch, as a dataflow would.
func (p probe) values(t *testing.T) []answer {
	defer reportPanic(t, fmt.Sprint(p.name, p.types))
	input := repr.NewBatch(p.types, len(p.groups))
	for _, row := range slices.Concat(p.groups...) {
		datums := make([]repr.Datum, len(row))
		for c, v := range row {
			datums[c] = v.datum(t, p.types[c])
		}
		input.AppendRow(1, datums...)
	}
	f, got := &expr.Func{}, []string(nil)
	if named := builtin.Named(p.syntax, p.name); named != nil {
		f = named[0]
	}
	e, columns, err := p.resolve()
	call, _ := e.(*expr.Call)
	switch {
	case err != nil:
		got = slices.Repeat([]string{failed(err)}, len(p.groups))
	case call == nil || call.Func.Eval != nil:
		values, failures := expr.Compile(e, columns, env).Eval(input.Cols, input.Len())
		got = shownRows(e.Type(), values, failures)
		if call != nil && call.Func.Total && failures != nil {
			t.Errorf("%s%v is Total, but fails: %v", p.name, p.types, failures[0].Err)
		}
	default:
		f = call.Func
		for _, group := range p.groups {
			got = append(got, overRows(call, columns, input.Slice(0, len(group))))
			input = input.Slice(len(group), input.Len())
		}
	}
	answers := make([]answer, len(got))
	for i, group := range p.groups {
		selected := p.selection(f, group)
		answers[i] = answer{
			call:  selected,
			query: fmt.Sprintf("SELECT string_agg(format('%%s %%L', pg_typeof(r), r), '; ') FROM (SELECT %s LIMIT %d) s (r)", selected, maxSetRows),
			got:   got[i],
		}
	}
	return answers
}

// reportPanic, deferred, lets the other subtests run after one has panicked.
func reportPanic(t *testing.T, what string) {
	if r := recover(); r != nil {
		t.Errorf("%s panics: %v", what, r)
		if testing.Verbose() {
			t.Logf("%s", debug.Stack())
		}
	}
}

// selection is what follows SELECT.
func (p probe) selection(f *expr.Func, group [][]value) string {
	literals := func(row []value) []string {
		sql := make([]string, len(row))
		for c, v := range row {
			sql[c] = v.sql(p.types[c])
		}
		return sql
	}
	if f.Aggregate == nil {
		return p.sql(f, literals(group[0]))
	}
	filter := ""
	if len(group) == 0 {
		group, filter = [][]value{slices.Repeat([]value{{null: true}}, len(p.types))}, " WHERE false"
	}
	args, rows := literals(group[0]), make([]string, len(group))
	for c := f.Aggregate.Direct; c < len(args); c++ {
		args[c] = fmt.Sprint("column", c+1)
	}
	for i, row := range group {
		rows[i] = "(" + strings.Join(append(literals(row), "0"), ", ") + ")"
	}
	return p.sql(f, args) + " FROM (VALUES " + strings.Join(rows, ", ") + ") v" + filter
}

func shownRows(t *repr.Type, values repr.Vector, failures []expr.Failure) []string {
	rows := make([]string, values.Len())
	for i := range rows {
		rows[i] = shown(t, values.Datum(i))
	}
	for _, failure := range failures {
		rows[failure.Row] = failed(failure.Err)
	}
	return rows
}

// overRows computes an aggregate or a table function.
func overRows(call *expr.Call, columns []*expr.Column, input repr.Batch) string {
	f, args := call.Func, repr.Batch{Diffs: input.Diffs}
	for c, arg := range call.Args {
		values, failures := expr.Compile(arg, columns, env).Eval(input.Cols, input.Len())
		if failures != nil {
			return failed(failures[0].Err)
		}
		if f.Aggregate != nil && c < f.Aggregate.Direct {
			values = values.Gather(make([]int32, input.Len()))
		}
		args.Cols = append(args.Cols, values)
	}
	if present := expr.RowsWithoutNulls(args.Cols, args.Len()); present != nil && !f.TakesNulls {
		args = args.Gather(present)
	}
	site := &expr.Site{Env: env, Args: expr.Types(call.Args), Result: call.T}
	if f.Aggregate != nil {
		out := aggregate(f.Aggregate, site, args)
		return shownRows(call.T, out.Vector, out.Failures)[0]
	}
	if args.Len() == 0 {
		return ""
	}
	if len(f.Table.Columns) == 0 {
		site.Result = repr.RecordOf([]repr.Field{{Name: f.Name, Type: call.T}})
	}
	var rows []string
	err := f.Table.Open(site)(args.Row(0), func(row ...repr.Datum) bool {
		if len(row) == 1 {
			rows = append(rows, shown(site.Result.Fields[0].Type, row[0]))
		} else {
			rows = append(rows, shown(site.Result, repr.RecordDatum(row...)))
		}
		return len(rows) < maxSetRows
	})
	if err != nil {
		return failed(err)
	}
	return strings.Join(rows, "; ")
}

func aggregate(a *expr.Aggregate, site *expr.Site, args repr.Batch) *expr.Output {
	out := &expr.Output{Vector: repr.NewVector(site.Result, 1), Rows: 1}
	if a.WithinGroup || a.Extreme != 0 {
		order := make([]int32, args.Len())
		for i := range order {
			order[i] = int32(i)
		}
		keys := repr.Keys(site.Args, nil, args.Cols, args.Len())
		slices.SortStableFunc(order, func(i, j int32) int { return slices.Compare(keys.Bytes(int(i)), keys.Bytes(int(j))) })
		args = args.Gather(order)
	}
	switch {
	case a.Fold != nil:
		a.Fold(site)(args.Cols, out)
	case a.Accumulate != nil:
		accumulator := a.Accumulate(site)
		accumulator.Grow(1)
		accumulator.Add(make([]int32, args.Len()), args.Cols, args.Diffs)
		accumulator.Result([]int32{0}, out)
	case args.Len() == 0:
		out.AppendNull()
	default:
		out.Append(args.Cols[0].Datum(max(0, a.Extreme*(args.Len()-1))))
	}
	return out
}
