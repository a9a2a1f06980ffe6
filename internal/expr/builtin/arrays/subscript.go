package arrays

import (
	"math"
	"unsafe"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

// Subscript is array[i][j]..., with indexes of type integer.
func Subscript(array expr.Expr, indexes ...expr.Expr) expr.Expr {
	return &expr.Call{Func: subscriptFunc, Args: append([]expr.Expr{array}, indexes...), T: array.Type().Elem}
}

// Slice is array[lower:upper].... The bounds are a lower and an upper integer
// for each dimension, with nil for one that is omitted.
func Slice(array expr.Expr, bounds ...expr.Expr) expr.Expr {
	return &expr.Call{Func: sliceFunc, Args: withBounds([]expr.Expr{array}, bounds), T: array.Type()}
}

// An omitted bound is passed as one that no integer reaches.
const noLower, noUpper = math.MinInt, math.MaxInt

func withBounds(args, bounds []expr.Expr) []expr.Expr {
	for i, bound := range bounds {
		if bound == nil {
			bound = integer([]int{noLower, noUpper}[i%2])
		}
		args = append(args, bound)
	}
	return args
}

var (
	subscriptFunc = &expr.Func{Name: "subscript", Syntax: expr.Internal, Total: true, Eval: subscript}
	sliceFunc     = &expr.Func{Name: "slice", Syntax: expr.Internal, Total: true, Eval: eachRow(slice)}
)

func subscript(*expr.Site) expr.Kernel {
	var finder elementFinder
	return expr.EachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
		a, element := repr.ReadArray(args[0].Bytes(i)), repr.Null
		if place, ok := placeOf(a.Dims(), args[1:], i); ok {
			element = finder.at(a.Elements, place)
		}
		out.Append(element)
		return nil
	})
}

// placeOf counts the elements before the one that row i of indexes names.
func placeOf(dims []repr.Dim, indexes []repr.Vector, i int) (place int, ok bool) {
	if len(indexes) != len(dims) {
		return 0, false
	}
	for d, dim := range dims {
		index := int(indexes[d].Words[i])
		if index < dim.Lower || index > dim.Upper() {
			return 0, false
		}
		place = place*dim.Len + index - dim.Lower
	}
	return place, true
}

// An elementFinder remembers where the elements of the last array start, so that
// visiting all of them, row by row, does not take quadratic time.
type elementFinder struct {
	elements repr.Cells
	starts   []int32
}

func (f *elementFinder) at(elements repr.Cells, place int) repr.Datum {
	if unsafe.SliceData(elements) != unsafe.SliceData(f.elements) || len(elements) != len(f.elements) {
		f.elements, f.starts = elements, append(f.starts[:0], 0)
	}
	for rest := elements[f.starts[len(f.starts)-1]:]; len(f.starts) <= place; {
		rest.Next()
		f.starts = append(f.starts, int32(len(elements)-len(rest)))
	}
	return elements[f.starts[place]:].At(0)
}

func slice(args []repr.Vector, i int, out *repr.Vector) error {
	a, bounds := repr.ReadArray(args[0].Bytes(i)), args[1:]
	if len(bounds) > 2*a.Rank {
		return put(out, nil)
	}
	window, result := a, a
	for d, dim := range a.Dims() {
		if 2*d < len(bounds) {
			lower, upper := max(dim.Lower, int(bounds[2*d].Words[i])), min(dim.Upper(), int(bounds[2*d+1].Words[i]))
			dim = repr.Dim{Len: max(0, upper-lower+1), Lower: lower}
		}
		window.Dims()[d], result.Dims()[d] = dim, repr.Dim{Len: dim.Len, Lower: 1}
	}
	data := repr.AppendArrayHeader(out.Data, result.Dims()...)
	for place, element := range a.Elements.All() {
		if inWindow(a.Dims(), window.Dims(), place) {
			data = repr.AppendCell(data, element)
		}
	}
	return out.AppendChecked(data)
}

// inWindow reports whether the element at a place has its subscripts within window.
func inWindow(dims, window []repr.Dim, place int) bool {
	for d := len(dims) - 1; d >= 0; d-- {
		if index := dims[d].Lower + place%dims[d].Len; index < window[d].Lower || index > window[d].Upper() {
			return false
		}
		place /= dims[d].Len
	}
	return true
}
