package arrays

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// sets is the functions that turn arrays into rows, and rows into arrays.
func sets() []*expr.Func {
	table := func(name string, result *repr.Type, open func(*expr.Site) expr.Generator, args ...*repr.Type) *expr.Func {
		return &expr.Func{Name: name, Args: args, Result: result, Total: true, Table: &expr.Table{Open: open}}
	}
	return []*expr.Func{
		table("unnest", repr.AnyElement, unnest, repr.AnyArray).Described("A row for each element."),
		table("generate_subscripts", repr.Int4, subscripts, repr.AnyArray, repr.Int4).
			Described("A row for each subscript of a dimension."),
		table("generate_subscripts", repr.Int4, subscripts, repr.AnyArray, repr.Int4, repr.Bool).
			Described("A row for each subscript of a dimension, last first if the flag is true."),
		arrayAgg(repr.AnyNonArray, (*repr.Vector).AppendArray).Described("An array of the values, NULLs included."),
		arrayAgg(repr.AnyArray, stackRows).Described("An array, with one more dimension, of arrays of one shape."),
	}
}

// unnest yields a record's fields if those are the site's columns.
func unnest(site *expr.Site) expr.Generator {
	elem := site.Args[0].Elem
	spread := elem.Kind == repr.KindRecord && site.Result.Same(elem)
	row := make([]repr.Datum, 1)
	if spread {
		row = make([]repr.Datum, len(elem.Fields))
	}
	return func(args []repr.Datum, yield func(row ...repr.Datum) bool) error {
		for _, element := range repr.ReadArray(args[0].Bytes).Elements.All() {
			fields := repr.Cells(element.Bytes)
			for c := range row {
				if row[c] = element; spread && !element.Null {
					row[c] = fields.Next()
				}
			}
			if !yield(row...) {
				break
			}
		}
		return nil
	}
}

func subscripts(*expr.Site) expr.Generator {
	row := make([]repr.Datum, 1)
	return func(args []repr.Datum, yield func(row ...repr.Datum) bool) error {
		dim := dimOf(args[0].Bytes, args[1].Word)
		first, step := dim.Lower, 1
		if len(args) > 2 && args[2].Word != 0 {
			first, step = dim.Upper(), -1
		}
		for i := range dim.Len {
			if row[0].Word = int64(first + i*step); !yield(row...) {
				break
			}
		}
		return nil
	}
}

func arrayAgg(arg *repr.Type, gather func(out, values *repr.Vector) error) *expr.Func {
	fold := func(group []repr.Vector, out *expr.Output) {
		if group[0].Len() == 0 {
			out.AppendNull()
		} else if err := gather(&out.Vector, &group[0]); err != nil {
			out.Fail(err)
		}
	}
	return &expr.Func{
		Name: "array_agg", Args: []*repr.Type{arg}, Result: repr.AnyArray, TakesNulls: true,
		Aggregate: &expr.Aggregate{Fold: expr.Stateless(fold)},
	}
}

func stackRows(out, arrays *repr.Vector) error {
	if !arrays.IsNull(0) && len(arrays.Bytes(0)) == 0 {
		return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate empty arrays")
	}
	// A NULL reads as empty, so it is the first uneven row unless it is the first row.
	uneven := 0
	if !arrays.IsNull(0) {
		uneven = firstUneven(arrays.Len(), arrays.Bytes)
	}
	switch {
	case uneven < 0:
		return putStack(out, arrays.Len(), arrays.Bytes)
	case arrays.IsNull(uneven):
		return sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
	}
	return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
}
