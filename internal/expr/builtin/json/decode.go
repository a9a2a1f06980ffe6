package json

import (
	"sync"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// AppendAs appends v to out as a value of the type t, as jsonb_to_record fills a
// column. An absent value and a JSON null are NULL. An array fills an array and
// an object a record; otherwise t reads a string's contents, or the JSON text.
func AppendAs(out *repr.Vector, t *repr.Type, v jsonb.Value, style *repr.Style) error {
	if v != nil && v.Kind() != jsonb.Null && t.Kind == repr.KindJSONB {
		out.AppendBytes(v)
		return nil
	}
	return appendAs(out, t, v, style)
}

// scratchVectors hold one value, or its text, on its way elsewhere.
var scratchVectors = sync.Pool{New: func() any { return new(repr.Vector) }}

func appendAs[D document[D]](out *repr.Vector, t *repr.Type, doc D, style *repr.Style) error {
	var data []byte
	var err error
	switch {
	case doc == nil || doc.Kind() == jsonb.Null:
		out.AppendNull()
		return nil
	case doc.Kind() == jsonb.String && t.Kind != repr.KindJSON && t.Kind != repr.KindJSONB:
		return t.ParseText(out, doc.Unquoted(), style)
	case t.Kind == repr.KindArray:
		data, err = appendArray(out.Data, t.Elem, doc, style)
	case t.Kind == repr.KindRecord && doc.Kind() == jsonb.Object:
		data, err = appendFields(out.Data, t, repr.Null, doc, style)
	default:
		scratch := scratchVectors.Get().(*repr.Vector)
		defer scratchVectors.Put(scratch)
		scratch.Data = doc.AppendText(scratch.Data[:0])
		return t.ParseText(out, scratch.Data, style)
	}
	if err != nil {
		return err
	}
	return out.AppendChecked(data)
}

func appendCellAs[D document[D]](dst []byte, t *repr.Type, doc D, style *repr.Style) ([]byte, error) {
	value := scratchVectors.Get().(*repr.Vector)
	defer scratchVectors.Put(value)
	*value = repr.Vector{Words: value.Words[:0], Data: value.Data[:0], Varlen: t.Varlen()}
	if err := appendAs(value, t, doc, style); err != nil {
		return nil, err
	}
	return repr.AppendCell(dst, value.Datum(0)), nil
}

// appendFields takes from base, a record or NULL, the fields that the object lacks.
func appendFields[D document[D]](dst []byte, t *repr.Type, base repr.Datum, object D, style *repr.Style) (_ []byte, err error) {
	cells := repr.Cells(base.Bytes)
	for _, f := range t.Fields {
		kept := repr.Null
		if !base.Null {
			kept = cells.Next()
		}
		if value := object.Field([]byte(f.Name)); value == nil {
			dst = repr.AppendCell(dst, kept)
		} else if dst, err = appendCellAs(dst, f.Type, value, style); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

var errExpectedArray = sqlerr.New(sqlerr.InvalidTextRepresentation, "expected JSON array")

// appendArray takes the dimensions from the first element at each level.
func appendArray[D document[D]](dst []byte, elem *repr.Type, doc D, style *repr.Style) ([]byte, error) {
	dims := make([]repr.Dim, 0, repr.MaxDims)
	for first := doc; first != nil && first.Kind() == jsonb.Array; first = first.Index(0) {
		if err := repr.CheckRank(len(dims) + 1); err != nil {
			return nil, err
		}
		dims = append(dims, repr.Dim{Len: first.Len(), Lower: 1})
	}
	if len(dims) == 0 {
		return nil, errExpectedArray
	}
	return appendElements(repr.AppendArrayHeader(dst, dims...), len(dst), elem, doc, dims, style)
}

// appendElements continues the array that begins at dst[start].
func appendElements[D document[D]](dst []byte, start int, elem *repr.Type, doc D, dims []repr.Dim, style *repr.Style) (_ []byte, err error) {
	switch {
	case len(dims) == 0:
		return appendCellAs(dst, elem, doc, style)
	case doc.Kind() != jsonb.Array:
		return nil, errExpectedArray
	case doc.Len() != dims[0].Len:
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "malformed JSON array").
			WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")
	}
	for _, element := range doc.Elements() {
		if dst, err = appendElements(dst, start, elem, element, dims[1:], style); err != nil {
			return nil, err
		}
		if err = repr.CheckSize(len(dst) - start); err != nil {
			return nil, err
		}
	}
	return dst, nil
}
