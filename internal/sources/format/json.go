package format

import (
	"bytes"

	"github.com/mzlite/mzlite/internal/expr/builtin/json"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// fieldsDecoder fills each column from the field of a JSON object that has its
// name or, failing that, its name in another case. An absent field is NULL.
type fieldsDecoder struct {
	columns
	keys     [][]byte
	parser   jsonb.Parser
	document []byte
}

func (d *fieldsDecoder) Decode(_ []byte, records repr.Vector) (repr.Batch, error) {
	for _, name := range d.names[len(d.keys):] {
		d.keys = append(d.keys, []byte(name))
	}
	return d.each(records, func(record []byte, cols []repr.Vector) (err error) {
		if d.document, err = d.parser.Parse(d.document[:0], record); err != nil {
			return explainJSON(repr.JSONB, record, err)
		}
		object := jsonb.Value(d.document)
		if object.Kind() != jsonb.Object {
			return sqlerr.New(sqlerr.InvalidParameterValue, "expected a JSON object, but found a value of type %s", object.Kind()).
				WithHint(linesHint)
		}
		for c, key := range d.keys {
			if err := d.fill(c, &cols[c], field(object, key, d.names)); err != nil {
				return d.blame(c, err)
			}
		}
		return nil
	})
}

func (d *fieldsDecoder) fill(column int, out *repr.Vector, value jsonb.Value) error {
	if value != nil && value.Kind() == jsonb.String {
		if err := checkDate(d.types[column], value.Unquoted()); err != nil {
			return err
		}
	}
	return json.AppendAs(out, d.types[column], value, d.style)
}

func field(object jsonb.Value, key []byte, names []string) jsonb.Value {
	if value := object.Field(key); value != nil {
		return value
	}
	for label, value := range object.Fields() {
		if bytes.EqualFold(label, key) && standsFor(string(label), string(key), names) {
			return value
		}
	}
	return nil
}
