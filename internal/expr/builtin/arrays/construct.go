package arrays

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// Construct is ARRAY[elems], of the array type t. The elems all have the type
// t.Elem or, to add a dimension to sub-arrays, the type t.
func Construct(t *repr.Type, elems []expr.Expr) expr.Expr {
	if len(elems) > 0 && elems[0].Type().Kind == repr.KindArray {
		return &expr.Call{Func: stackFunc, Args: elems, T: t}
	}
	return &expr.Call{Func: arrayFunc, Args: elems, T: t}
}

var (
	arrayFunc = &expr.Func{Name: "array", Syntax: expr.Internal, TakesNulls: true,
		Eval: eachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			return putCells(out, repr.AppendArrayHeader(out.Data, repr.Dim{Len: len(args), Lower: 1}), args, i)
		})}
	stackFunc = &expr.Func{Name: "array", Syntax: expr.Internal, TakesNulls: true, Eval: eachRow(stackArgs)}
)

func stackArgs(args []repr.Vector, i int, out *repr.Vector) error {
	array := func(c int) []byte { return args[c].Bytes(i) }
	if firstUneven(len(args), array) >= 0 {
		return sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
	}
	return putStack(out, len(args), array)
}

// firstUneven finds which of n arrays differs in shape from the first, or returns -1.
func firstUneven(n int, array func(int) []byte) int {
	first := repr.ReadArray(array(0))
	for i := range n {
		if a := repr.ReadArray(array(i)); !slices.Equal(a.Dims(), first.Dims()) {
			return i
		}
	}
	return -1
}

// putStack makes n arrays of one shape the rows of an array with one more dimension.
func putStack(out *repr.Vector, n int, array func(int) []byte) error {
	first, size := repr.ReadArray(array(0)), 0
	for i := range n {
		size += len(repr.ReadArray(array(i)).Elements)
	}
	if first.Rank == 0 {
		return put(out, nil)
	}
	dims := append(append(make([]repr.Dim, 0, repr.MaxDims+1), repr.Dim{Len: n, Lower: 1}), first.Dims()...)
	data, err := begin(out, dims, size)
	if err != nil {
		return err
	}
	for i := range n {
		data = append(data, repr.ReadArray(array(i)).Elements...)
	}
	return out.AppendChecked(data)
}

// begin starts an array at the end of out.Data, unless it would be too large
// with elements of the given size.
func begin(out *repr.Vector, dims []repr.Dim, size int) ([]byte, error) {
	if err := repr.CheckDims(dims...); err != nil {
		return nil, err
	}
	return repr.AppendArrayHeader(out.Data, dims...), repr.CheckSize(size)
}

// put adds the array whose elements are the runs, end to end.
func put(out *repr.Vector, dims []repr.Dim, runs ...repr.Cells) error {
	size := 0
	for _, run := range runs {
		size += len(run)
	}
	data, err := begin(out, dims, size)
	if err != nil {
		return err
	}
	for _, run := range runs {
		data = append(data, run...)
	}
	return out.AppendChecked(data)
}
