package inspect

import (
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/compute"
	"github.com/mzlite/mzlite/internal/expr"
	jsonfuncs "github.com/mzlite/mzlite/internal/expr/builtin/json"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/storage/persist"
)

var toJSONB = sync.OnceValue(func() *expr.Func {
	funcs := jsonfuncs.Funcs()
	return funcs[slices.IndexFunc(funcs, func(f *expr.Func) bool { return f.Name == "to_jsonb" })]
})

// A shape is how one version of an object's definition is read and shown.
type shape struct {
	// read takes the visible columns and then, in a maintained shard, the error. types are theirs.
	read  persist.Read
	types []*repr.Type
	// record has a field for each visible column.
	record *repr.Type
	json   bool
	// encoders are to_jsonb for each field.
	encoders []expr.Kernel

	cells, text []byte
	argument    [1]repr.Vector
	encoded     expr.Output
}

func newShape(item *catalog.Item, json bool) *shape {
	s := &shape{read: persist.Read{Columns: item.Visible(), Fill: item.Fill}, json: json}
	var fields []repr.Field
	env := &expr.Env{Style: repr.DefaultStyle}
	for _, position := range s.read.Columns {
		column := item.Columns[position]
		fields = append(fields, repr.Field{Name: column.Name, Type: column.Type})
		s.encoders = append(s.encoders, toJSONB().Eval(&expr.Site{Env: env, Args: []*repr.Type{column.Type}, Result: repr.JSONB}))
	}
	s.record, s.types = repr.RecordOf(fields), repr.TypesOf(fields)
	if item.Maintained() {
		s.read.Columns, s.types = append(s.read.Columns, item.ErrorPosition()), append(s.types, repr.Bytea)
	}
	return s
}

// failure is the error that a row stands for, or nil.
func (s *shape) failure(b repr.Batch, row int) *sqlerr.Error {
	if last := len(s.record.Fields); last < len(b.Cols) && !b.Cols[last].IsNull(row) {
		return compute.DecodeError(b.Cols[last].Bytes(row))
	}
	return nil
}

func (s *shape) appendLine(dst []byte, b repr.Batch, row int, time repr.Time) ([]byte, error) {
	appendRow, beforeTime, beforeDiff, end := s.appendText, ", ", ", ", "\n"
	if s.json {
		appendRow, beforeTime, beforeDiff, end = s.appendJSON, `,"time":`, `,"diff":`, "}\n"
	}
	dst, err := appendRow(dst, b, row)
	dst = strconv.AppendInt(append(dst, beforeTime...), time.Millis(), 10)
	dst = strconv.AppendInt(append(dst, beforeDiff...), b.Diffs[row], 10)
	return append(dst, end...), err
}

func (s *shape) appendText(dst []byte, b repr.Batch, row int) ([]byte, error) {
	if failure := s.failure(b, row); failure != nil {
		return AppendOneLine(dst, []byte("ERROR "+string(failure.Code)+": "+failure.Message)), nil
	}
	s.cells = s.cells[:0]
	for c := range s.record.Fields {
		s.cells = repr.AppendCell(s.cells, b.Cols[c].Datum(row))
	}
	s.text = s.record.AppendText(s.text[:0], repr.Datum{Bytes: s.cells}, repr.DefaultStyle)
	return AppendOneLine(dst, s.text), repr.CheckSize(len(s.text))
}

// AppendOneLine appends text with Go's escapes for what could end a line or
// steer a terminal. A record's text doubles its own backslashes, so no two rows look alike.
func AppendOneLine(dst, text []byte) []byte {
	for len(text) > 0 {
		plain := 0
		for plain < len(text) && ' ' <= text[plain] && text[plain] <= '~' {
			plain++
		}
		r, size := utf8.DecodeRune(text[plain:])
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			var buffer [16]byte
			quoted := strconv.AppendQuoteRuneToASCII(buffer[:0], r)
			dst = append(append(dst, text[:plain]...), quoted[1:len(quoted)-1]...)
		} else {
			dst = append(dst, text[:plain+size]...)
		}
		text = text[plain+size:]
	}
	return dst
}

func (s *shape) appendJSON(dst []byte, b repr.Batch, row int) ([]byte, error) {
	if failure := s.failure(b, row); failure != nil {
		encoded, err := json.Marshal(failure)
		return append(append(dst, `{"error":`...), encoded...), err
	}
	dst = append(dst, `{"row":{`...)
	for c, field := range s.record.Fields {
		if c > 0 {
			dst = append(dst, ',')
		}
		s.text = append(s.text[:0], field.Name...)
		dst = s.appendValue(append(jsonb.AppendQuoted(dst, s.text), ':'), c, b.Cols[c].Slice(row, row+1))
	}
	return append(dst, '}'), nil
}

// appendValue appends the one value in a vector. What jsonb cannot hold is shown as a string of its text.
func (s *shape) appendValue(dst []byte, column int, value repr.Vector) []byte {
	if value.IsNull(0) {
		return append(dst, "null"...)
	}
	s.argument[0] = value
	s.encoded = expr.Output{Rows: 1, Vector: repr.Vector{Words: s.encoded.Words[:0], Data: s.encoded.Data[:0], Varlen: true}}
	if s.encoders[column](s.argument[:], &s.encoded); len(s.encoded.Failures) == 0 {
		return repr.JSONB.AppendText(dst, s.encoded.Datum(0), repr.DefaultStyle)
	}
	s.text = s.types[column].AppendText(s.text[:0], value.Datum(0), repr.DefaultStyle)
	return jsonb.AppendQuoted(dst, s.text)
}
