package optimizer

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// identical is whether two values have the same bits. Two NULLs do.
var identical = &expr.Func{
	Name: "identical", Syntax: expr.Internal, Args: []*repr.Type{repr.AnyElement, repr.AnyElement}, Result: repr.Bool,
	TakesNulls: true, Total: true,
	Eval: expr.Stateless(func(args []repr.Vector, out *expr.Output) {
		for i := range out.Rows {
			out.AppendBool(args[0].Datum(i).Identical(args[1].Datum(i)))
		}
	}),
}

// spelling is a value's bits, so that one key of a Reduce can tell 1.0 from 1.00 while the others do not.
var spelling = &expr.Func{
	Name: "spelling", Syntax: expr.Internal, Args: []*repr.Type{repr.Any}, Result: repr.Bytea, Total: true,
	Eval: expr.Stateless(func(args []repr.Vector, out *expr.Output) {
		for i := range out.Rows {
			if args[0].Varlen {
				out.AppendBytes(args[0].Bytes(i))
			} else {
				out.AppendTail(binary.BigEndian.AppendUint64(out.Data, uint64(args[0].Words[i])))
			}
		}
	}),
}

// least and greatest are min and max for any type, so least also yields the value of a group of one row.
var least, greatest = extreme("min", -1), extreme("max", +1)

func extreme(name string, sign int) *expr.Func {
	return &expr.Func{
		Name: name, Syntax: expr.Internal, Args: []*repr.Type{repr.AnyElement}, Result: repr.AnyElement,
		Aggregate: &expr.Aggregate{Extreme: sign},
	}
}

var errManyRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// function finds a built-in function by its name and number of arguments.
func function(name string, arity int) *expr.Func {
	overloads := builtin.Named(expr.Function, name)
	return overloads[slices.IndexFunc(overloads, func(f *expr.Func) bool { return len(f.Args) == arity })]
}

// summary is a Reduce without keys that is being built.
type summary struct{ plan.Reduce }

func summaryOf(input plan.Node) *summary { return &summary{plan.Reduce{Input: input}} }

// add computes an aggregate of some expressions over the input.
func (s *summary) add(f *expr.Func, name string, t *repr.Type, args ...expr.Expr) *expr.Column {
	a := plan.Aggregate{Func: f, Out: &expr.Column{Name: name, T: t}}
	s.Input, a.Args = withColumns(s.Input, "value", args...)
	s.Aggregates = append(s.Aggregates, a)
	return a.Out
}

// some is whether cond holds for any row, and NULL if it is known for none. Unlike
// a count it seldom changes, and each change costs a view all the rows joined to it.
func (s *summary) some(name string, cond expr.Expr) *expr.Column {
	return s.add(function("bool_or", 1), name, repr.Bool, cond)
}

// allIdentical pairs two lists of columns.
func allIdentical(left, right []*expr.Column) []expr.Expr {
	conds := make([]expr.Expr, len(left))
	for i := range left {
		conds[i] = &expr.Call{Func: identical, Args: []expr.Expr{left[i], right[i]}, T: repr.Bool}
	}
	return conds
}

// overNoRows is an aggregate's value for an empty group.
func (o *optimizer) overNoRows(a plan.Aggregate) expr.Expr {
	site := &expr.Site{Env: &expr.Env{Style: cmp.Or(o.Style, repr.DefaultStyle)}, Args: expr.Types(a.Args), Result: a.Out.T}
	out := &expr.Output{Vector: repr.NewVector(a.Out.T, 1), Rows: 1}
	switch how := a.Func.Aggregate; {
	case how.Accumulate != nil:
		accumulator := how.Accumulate(site)
		accumulator.Grow(1)
		accumulator.Result([]int32{0}, out)
	case how.Fold != nil:
		how.Fold(site)(repr.NewBatch(site.Args, 0).Cols, out)
	default:
		out.AppendNull()
	}
	return &expr.Const{Value: out.Datum(0), T: a.Out.T}
}

// asOverNoRows follows a left join to the groups of a Reduce that had no keys.
// It gives the rows that found no group the values of an empty one, as cols.
func (o *optimizer) asOverNoRows(joined plan.Node, aggregates []plan.Aggregate, cols []*expr.Column) plan.Node {
	return extend(joined, cols, mapEach(aggregates, func(a plan.Aggregate) expr.Expr {
		if value := o.overNoRows(a); !isNull(value) {
			return &expr.Coalesce{Args: []expr.Expr{a.Out, value}, T: a.Out.T}
		}
		return a.Out
	}))
}

// withNewOutputs copies aggregates, and returns the columns that they had.
func withNewOutputs(aggregates []plan.Aggregate) (copies []plan.Aggregate, outs []*expr.Column) {
	for _, a := range aggregates {
		outs = append(outs, a.Out)
		a.Out = twin(a.Out)
		copies = append(copies, a)
	}
	return copies, outs
}
