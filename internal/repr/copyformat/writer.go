package copyformat

import (
	"io"
	"slices"

	"github.com/mzlite/mzlite/internal/repr"
)

// An escaper appends a value's text as a format spells it.
type escaper func(dst, value []byte, forceQuote bool) []byte

// Writer turns batches into the data of a COPY TO. It makes one Write a row,
// since clients take each message of the protocol to be a row.
type Writer struct {
	out    io.Writer
	fields []repr.Field
	style  *repr.Style
	// escape is nil for the binary format.
	escape               escaper
	delimiter, null      string
	forceQuote, isBinary []bool
	// header is what must precede the first row.
	header      []byte
	line, value []byte
}

// NewWriter writes rows with the given fields.
func NewWriter(w io.Writer, fields []repr.Field, o Options, style *repr.Style) *Writer {
	writer := &Writer{out: w, fields: fields, style: style, delimiter: o.delimiter(), null: o.null(), forceQuote: o.forced("force_quote", fields)}
	switch o.format {
	case formatText:
		writer.escape = textEscaper(&o)
	case formatCSV:
		writer.escape = csvEscaper(&o, len(fields))
	case formatBinary:
		writer.header, writer.isBinary = []byte(binaryHeader), slices.Repeat([]bool{true}, len(fields))
	}
	if o.header {
		for c, field := range fields {
			if c > 0 {
				writer.header = append(writer.header, writer.delimiter...)
			}
			writer.header = writer.escape(writer.header, []byte(field.Name), false)
		}
		writer.header = append(writer.header, '\n')
	}
	return writer
}

// Write writes each row as many times as its diff.
func (w *Writer) Write(batch repr.Batch) error {
	for i, diff := range batch.Diffs {
		var err error
		if w.escape == nil {
			w.line, err = AppendRow(w.line[:0], w.fields, w.isBinary, batch.Cols, i, w.style)
		} else {
			w.line, err = w.appendLine(w.line[:0], batch.Cols, i)
		}
		if err != nil {
			return err
		}
		for range diff {
			if err := w.send(w.line); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close ends the data. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.escape == nil {
		return w.send([]byte(binaryTrailer))
	}
	return w.send(nil)
}

// send writes data, after the header if that is still due. A line of names is
// a message of its own; clients expect the binary header in the first row's.
func (w *Writer) send(data []byte) error {
	if header := w.header; header != nil {
		w.header = nil
		if w.escape == nil {
			data = append(header, data...)
		} else if _, err := w.out.Write(header); err != nil {
			return err
		}
	}
	if len(data) == 0 {
		return nil
	}
	_, err := w.out.Write(data)
	return err
}

func (w *Writer) appendLine(dst []byte, cols []repr.Vector, i int) ([]byte, error) {
	for c := range w.fields {
		if c > 0 {
			dst = append(dst, w.delimiter...)
		}
		if cols[c].IsNull(i) {
			dst = append(dst, w.null...)
			continue
		}
		w.value = w.fields[c].Type.AppendText(w.value[:0], cols[c].Datum(i), w.style)
		if err := repr.CheckSize(len(w.value)); err != nil {
			return nil, err
		}
		dst = w.escape(dst, w.value, w.forceQuote[c])
	}
	return append(dst, '\n'), nil
}
