package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/csv"
	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// This file names the cause when input was saved in a form that no format reads.

const (
	titleHint = "Remove any title or comment above the header."
	linesHint = "FORMAT JSON reads one whole value a line. jq -c . rewrites pretty-printed JSON that way, and jq -c '.[]' an array."
)

// signatures are how files that are not UTF-8 text begin, the longer first.
var signatures = []struct{ prefix, what string }{
	{"\xff\xfe\x00\x00", "encoded as UTF-32"}, {"\x00\x00\xfe\xff", "encoded as UTF-32"},
	{"\xff\xfe", "encoded as UTF-16"}, {"\xfe\xff", "encoded as UTF-16"},
	{"\x1f\x8b", "compressed with gzip"}, {"\x28\xb5\x2f\xfd", "compressed with zstd"},
	{"PK\x03\x04", "a ZIP archive or a workbook"},
}

func checkStart(f *catalog.Format, data []byte) error {
	notText := func(what string) error {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "the file is %s", what).WithHint("Save it as plain text in UTF-8.")
	}
	for _, s := range signatures {
		if bytes.HasPrefix(data, []byte(s.prefix)) {
			return notText(s.what)
		}
	}
	if len(data) >= 4 && (data[0] == 0 && data[2] == 0 || data[1] == 0 && data[3] == 0) {
		return notText("binary, or encoded as UTF-16")
	}
	if f.Name != CSV && bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(data, "\r"), '\r') >= 0 {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "the file's lines end in a carriage return alone").WithHint("End them in LF or CRLF.")
	}
	return nil
}

// otherSeparator finds a record that another separator cuts into more fields than the commas do.
func otherSeparator(record []byte, fields int) *sqlerr.Error {
	if line := bytes.Trim(record, `"`); len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep=")) {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "the line %q names a separator, and is no record", line).
			WithHint("Remove the line, and separate the fields with commas.")
	}
	for _, other := range []struct {
		separator byte
		name      string
	}{{';', "semicolons"}, {'\t', "tabs"}, {'|', "vertical bars"}} {
		dialect := csv.Standard
		dialect.Delimiter = other.separator
		if cut, err := split(csv.NewSplitter(dialect), record); err == nil && len(cut) > fields {
			return sqlerr.New(sqlerr.BadCopyFileFormat, "the fields seem to be separated by %s, not commas", other.name).
				WithHint("Save the file with commas. If the line is one field, list that column after the source's name.")
		}
	}
	return nil
}

// checkHeader refuses a first line that is likely to be something else. A list
// of one column says that the line is meant as one field.
func checkHeader(header []byte, headings []string, listed int) error {
	if err := otherSeparator(header, len(headings)); err != nil && listed != 1 {
		return err
	}
	if len(headings) > 1 && !slices.ContainsFunc(headings[1:], func(heading string) bool { return heading != "" }) {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "the first line is a title, not a header: its fields are empty after %.80q", headings[0]).
			WithHint(titleHint)
	}
	return nil
}

// misfit says why a record is not width fields, given how it was split.
func misfit(record []byte, fields []csv.Field, width int, splitErr error) error {
	if err := otherSeparator(record, len(fields)); err != nil && splitErr == nil && len(fields) != width {
		return err
	}
	switch {
	case hasStrayQuote(record):
		return sqlerr.New(sqlerr.BadCopyFileFormat, "a quote is in the middle of a field").
			WithHint(`Put the whole field in quotes, and write each quote inside it as "".`)
	case splitErr != nil:
		return splitErr
	}
	err := sqlerr.New(sqlerr.BadCopyFileFormat, "the number of fields is %d, but should be %d", len(fields), width)
	if width == 1 {
		return err.WithHint("Put a field that holds a comma in quotes. %s", titleHint)
	}
	return err
}

// explainJSON adds a hint to the error of a line that may be part of a larger JSON value.
func explainJSON(t *repr.Type, record []byte, err error) error {
	if err != nil && t.Kind == repr.KindJSONB && sqlerr.Is(err, sqlerr.InvalidTextRepresentation) && bytes.ContainsAny(record, "{[") {
		return sqlerr.From(err).WithHint(linesHint)
	}
	return err
}

// checkDate refuses a date, such as 01/02/2024, that has two readings.
func checkDate(t *repr.Type, text []byte) error {
	if t.Kind != repr.KindDate && t.Kind != repr.KindTimestamp && t.Kind != repr.KindTimestampTz {
		return nil
	}
	var numbers [2]int
	text = bytes.TrimLeft(text, " ")
	rest := text
	for i := range numbers {
		for ; len(rest) > 0 && '0' <= rest[0] && rest[0] <= '9' && numbers[i] <= 12; rest = rest[1:] {
			numbers[i] = 10*numbers[i] + int(rest[0]-'0')
		}
		digits := len(text) - len(rest)
		if numbers[i] == 0 || numbers[i] > 12 || i == 0 && digits > 2 || len(rest) == 0 || !strings.ContainsRune("/.- ", rune(rest[0])) {
			return nil
		}
		rest = rest[1:]
	}
	if numbers[0] == numbers[1] {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, "the date %.80q may have its day or its month first", text).
		WithHint("Write it as year-month-day, or read the column as text and convert it in a view.")
}

// Doubt is what to tell a user whose first record decodes, but perhaps not as
// they mean. It is empty if there is nothing to tell.
func Doubt(f *catalog.Format, first []byte) string {
	if f.Name != JSON || repr.CheckText(first) != nil {
		return ""
	}
	document, err := new(jsonb.Parser).Parse(nil, first)
	switch value := jsonb.Value(document); {
	case err != nil:
	case value.Kind() == jsonb.Array && len(f.Fields) == 0:
		return "the first line is a JSON array, and gives one row, not a row for each element"
	case value.Kind() == jsonb.Object && len(f.Fields) > 0 &&
		!slices.ContainsFunc(f.Fields, func(name string) bool { return field(value, []byte(name), f.Fields) != nil }):
		return "the first line has no field that a column names, and gives a row of NULLs"
	}
	return ""
}
