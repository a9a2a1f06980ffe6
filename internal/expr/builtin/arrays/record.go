package arrays

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

// Row is ROW(fields), of the record type t.
func Row(t *repr.Type, fields []expr.Expr) expr.Expr {
	return &expr.Call{Func: recordFunc, Args: fields, T: t}
}

// Field is field i of a record, counted from zero.
func Field(record expr.Expr, i int) expr.Expr {
	return &expr.Call{Func: fieldFunc, Args: []expr.Expr{record, integer(i)}, T: record.Type().Fields[i].Type}
}

// RowIsNull is true of a record that is NULL or whose fields all are.
func RowIsNull(record expr.Expr) expr.Expr {
	return &expr.Call{Func: rowIsNullFunc, Args: []expr.Expr{record}, T: repr.Bool}
}

// RowIsNotNull is true of a record that is not NULL and has no NULL field.
func RowIsNotNull(record expr.Expr) expr.Expr {
	return &expr.Call{Func: rowIsNotNullFunc, Args: []expr.Expr{record}, T: repr.Bool}
}

func integer(n int) expr.Expr { return &expr.Const{Value: repr.IntDatum(int64(n)), T: repr.Int8} }

var (
	recordFunc = &expr.Func{Name: "row", Syntax: expr.Internal, TakesNulls: true,
		Eval: eachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			return putCells(out, out.Data, args, i)
		})}
	fieldFunc = &expr.Func{Name: "field", Syntax: expr.Internal, Total: true,
		Eval: eachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			out.Append(repr.Cells(args[0].Bytes(i)).At(int(args[1].Words[i])))
			return nil
		})}
	rowIsNullFunc    = nullTest("row_is_null", true)
	rowIsNotNullFunc = nullTest("row_is_not_null", false)
)

func nullTest(name string, null bool) *expr.Func {
	return &expr.Func{Name: name, Syntax: expr.Internal, TakesNulls: true, Total: true,
		Eval: eachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
			holds := null || !args[0].IsNull(i)
			for _, field := range repr.Cells(args[0].Bytes(i)).All() {
				holds = holds && field.Null == null
			}
			out.AppendBool(holds)
			return nil
		})}
}

// putCells ends the value begun in data with row i of each argument.
func putCells(out *repr.Vector, data []byte, args []repr.Vector, i int) error {
	for c := range args {
		d := args[c].Datum(i)
		if err := repr.CheckSize(len(data) - len(out.Data) + len(d.Bytes)); err != nil {
			return err
		}
		data = repr.AppendCell(data, d)
	}
	return out.AppendChecked(data)
}
