package format

import (
	"bytes"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// fieldsDecoder fills each column from the field of a JSON object that has its
// name or, failing that, its name in another case. An absent field is NULL.
type fieldsDecoder struct {
	columns
	keys           [][]byte
	parser         jsonb.Parser
	document, text []byte
}

func (d *fieldsDecoder) Decode(_ []byte, records repr.Vector) (repr.Batch, error) {
	for _, name := range d.names[len(d.keys):] {
		d.keys = append(d.keys, []byte(name))
	}
	return d.each(records, func(record []byte, cols []repr.Vector) (err error) {
		if d.document, err = d.parser.Parse(d.document[:0], record); err != nil {
			return err
		}
		object := jsonb.Value(d.document)
		if object.Kind() != jsonb.Object {
			return sqlerr.New(sqlerr.InvalidParameterValue, "expected a JSON object, but found a value of type %s", object.Kind())
		}
		for c, key := range d.keys {
			if err := d.fill(c, cols, field(object, key)); err != nil {
				return err
			}
		}
		return nil
	})
}

func field(object jsonb.Value, key []byte) jsonb.Value {
	if value := object.Field(key); value != nil {
		return value
	}
	for name, value := range object.Fields() {
		if bytes.EqualFold(name, key) {
			return value
		}
	}
	return nil
}

func (d *fieldsDecoder) fill(c int, cols []repr.Vector, value jsonb.Value) error {
	switch kind := d.types[c].Kind; {
	case value == nil || value.Kind() == jsonb.Null:
		cols[c].AppendNull()
		return nil
	case kind == repr.KindJSONB:
		cols[c].AppendBytes(value)
		return nil
	case kind == repr.KindArray && value.Kind() == jsonb.Array:
		d.text = appendArrayLiteral(d.text[:0], value, d.types[c].Elem)
	default:
		d.text = appendLiteral(d.text[:0], value, d.types[c])
	}
	return d.parse(c, cols, d.text)
}

func isJSON(t *repr.Type) bool { return t.Kind == repr.KindJSON || t.Kind == repr.KindJSONB }

func appendLiteral(dst []byte, value jsonb.Value, t *repr.Type) []byte {
	if value.Kind() == jsonb.String && !isJSON(t) {
		return append(dst, value.Unquoted()...)
	}
	return value.AppendText(dst)
}

func appendArrayLiteral(dst []byte, array jsonb.Value, elem *repr.Type) []byte {
	dst = append(dst, '{')
	for i, value := range array.Elements() {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case value.Kind() == jsonb.Null:
			dst = append(dst, "NULL"...)
		case value.Kind() == jsonb.Array && !isJSON(elem):
			dst = appendArrayLiteral(dst, value, elem)
		default:
			dst = append(dst, '"')
			for _, b := range appendLiteral(nil, value, elem) {
				if b == '"' || b == '\\' {
					dst = append(dst, '\\')
				}
				dst = append(dst, b)
			}
			dst = append(dst, '"')
		}
	}
	return append(dst, '}')
}
