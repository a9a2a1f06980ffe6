package expr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mzlite/mzlite/internal/repr"
)

// Evaluator computes one expression over batches. It serves one goroutine.
type Evaluator struct{ root evaluate }

// evaluate computes a node for all n rows of a frame. Failures may come in
// any order, and a row's first is the one that counts.
type evaluate func(f *frame) (repr.Vector, []Failure)

// A frame is the rows that a branch sees. It gathers a column from its parent
// when first asked, so a branch pays only for what it reads.
type frame struct {
	n    int
	cols []repr.Vector
	// A frame with a parent holds the parent's rows listed in rows or, with
	// rows nil, all of them and one more column.
	parent *frame
	rows   []int32
	slot   int
	bound  repr.Vector
}

func (f *frame) column(slot int) repr.Vector {
	switch {
	case f.parent == nil:
		return f.cols[slot]
	case f.slot == slot:
		return f.bound
	case f.rows == nil:
		return f.parent.column(slot)
	}
	whole := f.parent.column(slot)
	f.slot, f.bound = slot, whole.Gather(f.rows)
	return f.bound
}

// evaluateSome computes a node for some rows of a frame. The values are dense;
// the failures are numbered as in the frame.
func evaluateSome(node evaluate, f *frame, rows []int32) (repr.Vector, []Failure) {
	if len(rows) == f.n {
		return node(f)
	}
	values, failures := node(&frame{n: len(rows), parent: f, rows: rows, slot: -1})
	for i := range failures {
		failures[i].Row = rows[failures[i].Row]
	}
	return values, failures
}

// Compile prepares e for batches whose columns are input.
func Compile(e Expr, input []*Column, env *Env) *Evaluator {
	return &Evaluator{compile(e, input, env)}
}

// Eval computes the expression for n rows. The failures are in order of row,
// one at most for each, and a failed row's value means nothing.
func (e *Evaluator) Eval(cols []repr.Vector, n int) (repr.Vector, []Failure) {
	values, failures := e.root(&frame{n: n, cols: cols})
	if len(failures) > 1 {
		slices.SortStableFunc(failures, func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
		failures = slices.CompactFunc(failures, func(a, b Failure) bool { return a.Row == b.Row })
	}
	return values, failures
}

// Scalar computes an expression that reads no column.
func Scalar(e Expr, env *Env) (repr.Datum, error) {
	switch e := e.(type) {
	case *Const:
		return e.Value, nil
	case *Param:
		return env.Params[e.Index], nil
	}
	values, failures := Compile(e, nil, env).Eval(nil, 1)
	if len(failures) > 0 {
		return repr.Null, failures[0].Err
	}
	return values.Datum(0), nil
}

func compile(e Expr, input []*Column, env *Env) evaluate {
	switch e := e.(type) {
	case *Column:
		slot := slices.Index(input, e)
		if slot < 0 {
			panic(fmt.Sprintf("column %q is not among the inputs", e.Name))
		}
		return func(f *frame) (repr.Vector, []Failure) { return f.column(slot), nil }
	case *Const:
		return constant(e.T, e.Value)
	case *Param:
		return constant(e.T, env.Params[e.Index])
	case *With:
		return with(compile(e.Value, input, env), len(input), compile(e.Body, append(slices.Clip(input), e.Name), env))
	}
	operands := make([]evaluate, len(e.Operands()))
	for i, operand := range e.Operands() {
		operands[i] = compile(operand, input, env)
	}
	switch e := e.(type) {
	case *Call:
		if e.Func.Relabels {
			return operands[0]
		}
		return call(e, operands, e.Func.Eval(&Site{Env: env, Args: Types(e.Args), Result: e.T}))
	case *Logic:
		return connective(repr.BoolDatum(e.Or).Word, operands)
	case *Case:
		return choose(e.T, operands)
	case *Coalesce:
		return firstNotNull(e.T, operands)
	}
	panic(fmt.Sprintf("cannot evaluate a %T", e))
}

func constant(t *repr.Type, value repr.Datum) evaluate {
	repeated := repr.Vector{Varlen: t.Varlen()}
	return func(f *frame) (repr.Vector, []Failure) {
		if repeated.Len() < f.n {
			repeated = repr.Repeat(t, value, f.n)
		}
		return repeated.Slice(0, f.n), nil
	}
}

func with(value evaluate, slot int, body evaluate) evaluate {
	return func(f *frame) (repr.Vector, []Failure) {
		bound, failures := value(f)
		values, more := body(&frame{n: f.n, parent: f, slot: slot, bound: bound})
		return values, append(failures, more...)
	}
}

func call(e *Call, operands []evaluate, kernel Kernel) evaluate {
	return func(f *frame) (repr.Vector, []Failure) {
		var failures []Failure
		args := make([]repr.Vector, len(operands))
		for i, operand := range operands {
			var more []Failure
			args[i], more = operand(f)
			failures = append(failures, more...)
		}
		var present []int32
		if !e.Func.TakesNulls {
			present = RowsWithoutNulls(args, f.n)
		}
		if present == nil {
			out := run(kernel, e.T, args, f.n)
			return out.Vector, append(failures, out.Failures...)
		}
		out := run(kernel, e.T, repr.Gather(args, present), len(present))
		values := repr.Repeat(e.T, repr.Null, f.n)
		values.Data = out.Data
		for i, row := range present {
			values.Words[row], values.Nulls[row] = out.Words[i], out.IsNull(i)
		}
		for _, failure := range out.Failures {
			failures = append(failures, Failure{present[failure.Row], failure.Err})
		}
		return values, failures
	}
}

func run(kernel Kernel, t *repr.Type, args []repr.Vector, n int) *Output {
	out := &Output{Vector: repr.NewVector(t, n), Rows: n}
	if n > 0 {
		kernel(args, out)
	}
	return out
}

// RowsWithoutNulls lists the rows in which no column is NULL, or returns nil
// if that is all of them.
func RowsWithoutNulls(cols []repr.Vector, n int) []int32 {
	var nulls [][]bool
	for c := range cols {
		if cols[c].HasNulls() {
			nulls = append(nulls, cols[c].Nulls)
		}
	}
	if nulls == nil {
		return nil
	}
	rows := make([]int32, 0, n)
next:
	for i := range n {
		for _, null := range nulls {
			if null[i] {
				continue next
			}
		}
		rows = append(rows, int32(i))
	}
	return rows
}
