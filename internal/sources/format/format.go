// Package format turns a source's records into rows, and finds the records in a
// stream of bytes. It never guesses and never skips: a record that does not fit
// is an error.
package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// The names of the formats.
const (
	Text = "text"
	JSON = "json"
	CSV  = "csv"
)

// Decoder decodes one source's records. It serves one goroutine.
type Decoder interface {
	// Decode gives a row for each record. With an error, it gives the rows of
	// the records before the one that failed.
	Decode(header []byte, records repr.Vector) (repr.Batch, error)
}

// NewDecoder makes a decoder into columns of the given types.
func NewDecoder(f *catalog.Format, types []*repr.Type) (Decoder, error) {
	style := *repr.DefaultStyle
	var err error
	if style.Zone, err = datetime.LoadZone(f.Zone); err != nil {
		return nil, err
	}
	c := columns{names: f.Fields, types: types, style: &style}
	switch {
	case f.Name == CSV:
		return newCSVDecoder(c, f.Header), nil
	case f.Name == JSON && len(f.Fields) > 0:
		return &fieldsDecoder{columns: c}, nil
	case f.Name == JSON || f.Name == Text:
		return wholeDecoder{c}, nil
	}
	return nil, sqlerr.Unsupported("the format " + f.Name)
}

type columns struct {
	names []string
	types []*repr.Type
	style *repr.Style
}

// each decodes records one by one, with a function that appends to every column or fails.
func (c *columns) each(records repr.Vector, decode func(record []byte, cols []repr.Vector) error) (repr.Batch, error) {
	b := repr.NewBatch(c.types, records.Len())
	b.Diffs = repr.Ones(records.Len())
	for i := range records.Len() {
		record := records.Bytes(i)
		err := repr.CheckText(record)
		if err == nil {
			err = decode(record, b.Cols)
		}
		if err != nil {
			return b.Slice(0, i), err
		}
	}
	return b, nil
}

// parse appends a value to a column.
func (c *columns) parse(column int, out *repr.Vector, text []byte) error {
	if err := checkDate(c.types[column], text); err != nil {
		return err
	}
	return c.types[column].ParseText(out, text, c.style)
}

// standsFor reports whether a heading or key is a column's name in another case, and no other column's.
func standsFor(label, name string, names []string) bool {
	return strings.EqualFold(label, name) && !slices.Contains(names, label)
}

func (c *columns) blame(column int, err error) error {
	blamed := *sqlerr.From(err)
	blamed.Message = fmt.Sprintf("column %q: %s", c.names[column], blamed.Message)
	return &blamed
}

// wholeDecoder makes each record the value of one column.
type wholeDecoder struct{ columns }

func (d wholeDecoder) Decode(_ []byte, records repr.Vector) (repr.Batch, error) {
	return d.each(records, func(record []byte, cols []repr.Vector) error {
		return explainJSON(d.types[0], record, d.parse(0, &cols[0], record))
	})
}
