package format

import (
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/csv"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

type csvDecoder struct {
	columns
	splitter *csv.Splitter
	// fields[c] is the field that fills column c, among width. It is nil until the header is known.
	fields []int
	width  int
}

func newCSVDecoder(c columns, header bool) *csvDecoder {
	d := &csvDecoder{columns: c, splitter: csv.NewSplitter(csv.Standard)}
	if !header {
		d.fields, d.width = inOrder(len(c.types)), len(c.types)
	}
	return d
}

func inOrder(n int) []int {
	fields := make([]int, n)
	for i := range fields {
		fields[i] = i
	}
	return fields
}

func (d *csvDecoder) Decode(header []byte, records repr.Vector) (repr.Batch, error) {
	if d.fields == nil {
		headings, err := Headings(header)
		if err == nil {
			d.width = len(headings)
			d.fields, _, err = Match(d.names, headings)
		}
		if err != nil {
			return repr.Batch{}, err
		}
	}
	return d.each(records, func(record []byte, cols []repr.Vector) error {
		fields, err := split(d.splitter, record)
		if err != nil {
			return err
		}
		if len(fields) != d.width {
			return sqlerr.New(sqlerr.BadCopyFileFormat, "expected %d fields separated by commas, but found %d", d.width, len(fields))
		}
		for c, field := range d.fields {
			// As in COPY, nothing between the commas is NULL, and "" is the empty string.
			if f := fields[field]; len(f.Text) == 0 && !f.Quoted {
				cols[c].AppendNull()
			} else if err := d.types[c].ParseText(&cols[c], f.Text, d.style); err != nil {
				return d.blame(c, err)
			}
		}
		return nil
	})
}

func split(splitter *csv.Splitter, record []byte) ([]csv.Field, error) {
	if len(record) == 0 {
		return []csv.Field{{}}, nil
	}
	split, err := splitter.Next(record, true)
	return split.Fields, err
}

// Headings is the names in a CSV header, without the spaces around them.
func Headings(header []byte) ([]string, error) {
	if err := repr.CheckText(header); err != nil {
		return nil, err
	}
	fields, err := split(csv.NewSplitter(csv.Standard), header)
	headings := make([]string, len(fields))
	for i, field := range fields {
		headings[i] = strings.TrimSpace(string(field.Text))
	}
	return headings, err
}

// Match finds the field for each column: by name if every column has a heading,
// and otherwise by position, provided that no heading contradicts that.
func Match(names, headings []string) (fields []int, byName bool, err error) {
	missing, moved := "", false
	for c, name := range names {
		field := slices.Index(headings, name)
		if field < 0 {
			field = slices.IndexFunc(headings, func(heading string) bool { return strings.EqualFold(heading, name) })
		}
		if field < 0 && missing == "" {
			missing = name
		}
		if field >= 0 && slices.Contains(headings[field+1:], headings[field]) {
			return nil, false, sqlerr.New(sqlerr.BadCopyFileFormat, "the header names %q more than once", name)
		}
		fields, moved = append(fields, field), moved || field >= 0 && field != c
	}
	switch {
	case missing == "":
		return fields, true, nil
	case len(headings) == len(names) && !moved:
		return inOrder(len(names)), false, nil
	}
	return nil, false, sqlerr.New(sqlerr.BadCopyFileFormat, "the header has no column %q", missing).
		WithDetail("Split at its commas, the header is %q.", headings).
		WithHint("List columns that the header names, or one for each of its fields, in order.")
}
