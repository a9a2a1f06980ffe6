package copyformat

import (
	"bytes"
	"io"
	"slices"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/csv"
)

// endMarker ends the data of the text and CSV formats. psql sends it.
const endMarker = `\.`

type csvSplitter struct {
	records                 *csv.Splitter
	null                    string
	forceNull, forceNotNull []bool
}

func newCSVSplitter(o *Options, fields []repr.Field) *csvSplitter {
	return &csvSplitter{
		records:      csv.NewSplitter(o.dialect()),
		null:         o.null(),
		forceNull:    o.forced("force_null", fields),
		forceNotNull: o.forced("force_not_null", fields),
	}
}

func (s *csvSplitter) split(r *row, data []byte, atEOF bool) error {
	if rest, ok := bytes.CutPrefix(data, []byte(endMarker)); ok {
		if ending, known := csv.Ending(rest, atEOF); known && ending != "" {
			r.ending = ending
			return io.EOF
		}
	}
	record, err := s.records.Next(data, atEOF)
	if err != nil {
		return err
	}
	r.values, r.size, r.lines, r.ending = r.values[:0], record.Size, record.Lines, record.Ending
	for c, field := range record.Fields {
		value := field.Text
		if string(value) == s.null && c < len(s.forceNull) && (field.Quoted && s.forceNull[c] || !field.Quoted && !s.forceNotNull[c]) {
			value = nil
		}
		r.values = append(r.values, value)
	}
	return repr.CheckText(data[:record.Size])
}

// csvEscaper returns the function that appends a value in CSV. It quotes what
// would otherwise be read as something else.
func csvEscaper(o *Options, columns int) escaper {
	dialect, null := o.dialect(), o.null()
	special := func(b byte) bool { return b == dialect.Delimiter || b == dialect.Quote || b == '\n' || b == '\r' }
	return func(dst, value []byte, quote bool) []byte {
		quote = quote || string(value) == null || columns == 1 && string(value) == endMarker
		if !quote && !slices.ContainsFunc(value, special) {
			return append(dst, value...)
		}
		dst = append(dst, dialect.Quote)
		for _, b := range value {
			if b == dialect.Quote || b == dialect.Escape {
				dst = append(dst, dialect.Escape)
			}
			dst = append(dst, b)
		}
		return append(dst, dialect.Quote)
	}
}
