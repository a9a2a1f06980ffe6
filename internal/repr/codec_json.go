package repr

import (
	"sync"

	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// jsonCodec keeps the text, once it is known to be JSON.
type jsonCodec struct{}

func (jsonCodec) parseText(out *Vector, _ *Type, text []byte, _ *Style) error {
	err := jsonb.Validate(text)
	if err == nil {
		out.AppendBytes(text)
	}
	return err
}

func (jsonCodec) appendText(dst []byte, _ *Type, d Datum, _ *Style) []byte {
	return append(dst, d.Bytes...)
}

func (jsonCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	return parseSentText(out, t, data)
}

func (jsonCodec) appendBinary(dst []byte, _ *Type, d Datum) []byte { return append(dst, d.Bytes...) }

// parseSentText reads a binary form that is only text.
func parseSentText(out *Vector, t *Type, data []byte) error {
	if err := CheckText(data); err != nil {
		return err
	}
	return t.ParseText(out, data, DefaultStyle)
}

// jsonbCodec holds a jsonb.Value.
type jsonbCodec struct{}

// jsonbWireVersion precedes the text in the binary form.
const jsonbWireVersion = 1

var jsonbParsers = sync.Pool{New: func() any { return new(jsonb.Parser) }}

func (jsonbCodec) parseText(out *Vector, _ *Type, text []byte, _ *Style) error {
	parser := jsonbParsers.Get().(*jsonb.Parser)
	data, err := parser.Parse(out.Data, text)
	if jsonbParsers.Put(parser); err != nil {
		return err
	}
	return out.AppendChecked(data)
}

func (jsonbCodec) appendText(dst []byte, _ *Type, d Datum, _ *Style) []byte {
	return jsonb.Value(d.Bytes).AppendText(dst)
}

func (jsonbCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	if len(data) == 0 || data[0] != jsonbWireVersion {
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "unsupported jsonb version number")
	}
	return parseSentText(out, t, data[1:])
}

func (jsonbCodec) appendBinary(dst []byte, _ *Type, d Datum) []byte {
	return jsonb.Value(d.Bytes).AppendText(append(dst, jsonbWireVersion))
}

func (jsonbCodec) appendKey(dst []byte, _ *Type, d Datum) []byte {
	return jsonb.Value(d.Bytes).AppendKey(dst)
}
