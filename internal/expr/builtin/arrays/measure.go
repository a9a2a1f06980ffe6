package arrays

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

func measures() []*expr.Func {
	funcs := []*expr.Func{
		function("cardinality", repr.Int4, eachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			a := repr.ReadArray(args[0].Bytes(i))
			out.AppendWord(int64(a.Len()))
			return nil
		}), repr.AnyArray).Described("The number of elements."),
		ofShape("array_ndims", repr.Int4, func(a repr.Array, out *repr.Vector) { out.AppendWord(int64(a.Rank)) }).
			Described("The number of dimensions."),
		ofShape("array_dims", repr.Text, func(a repr.Array, out *repr.Vector) { out.AppendTail(repr.AppendBounds(out.Data, a.Dims())) }).
			Described("The bounds of each dimension, as text."),
		ofDim("array_length", func(dim repr.Dim) int { return dim.Len }).Described("The length of a dimension."),
		ofDim("array_lower", func(dim repr.Dim) int { return dim.Lower }).Described("The first subscript of a dimension."),
		ofDim("array_upper", repr.Dim.Upper).Described("The last subscript of a dimension."),
	}
	for _, f := range funcs {
		f.Total = true
	}
	return funcs
}

// ofShape declares a measure that is NULL for an empty array.
func ofShape(name string, result *repr.Type, measure func(a repr.Array, out *repr.Vector)) *expr.Func {
	return function(name, result, eachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
		if a := repr.ReadArray(args[0].Bytes(i)); a.Rank > 0 {
			measure(a, out)
		} else {
			out.AppendNull()
		}
		return nil
	}), repr.AnyArray)
}

func ofDim(name string, measure func(repr.Dim) int) *expr.Func {
	return function(name, repr.Int4, eachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
		if dim := dimOf(args[0].Bytes(i), args[1].Words[i]); dim.Len > 0 {
			out.AppendWord(int64(measure(dim)))
		} else {
			out.AppendNull()
		}
		return nil
	}), repr.AnyArray, repr.Int4)
}

// dimOf is dimension n, counted from 1. One that the array lacks has no length.
func dimOf(array []byte, n int64) repr.Dim {
	if a := repr.ReadArray(array); 1 <= n && n <= int64(a.Rank) {
		return a.Dims()[n-1]
	}
	return repr.Dim{}
}
