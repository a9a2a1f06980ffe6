package format

import (
	"bytes"

	"github.com/mzlite/mzlite/internal/catalog"
)

// Frame is one record of a stream, by its place in the bytes given to a Framer.
type Frame struct {
	// The record is from Start to End, and the next begins at Next, after the line end.
	Start, End, Next int
	// Lines is how many lines it takes up.
	Lines int
	// Blank marks a line that the format takes for no record at all.
	Blank bool
}

// Framer cuts bytes into records: lines, or in CSV, lines that quotes may join.
// A line ends at LF or CRLF, and in CSV also at CR.
type Framer struct {
	format *catalog.Format
	data   []byte
	atEnd  bool
	// at is where the next frame begins, and mark where the byte order mark ends.
	at, mark int
	// The next line feed, carriage return and quote, so that each is searched for once.
	feed, carriage, quote int
}

// NewFramer frames data that begins with a record. With atEnd no more will
// follow, and the last record needs no line end.
func NewFramer(f *catalog.Format, data []byte, atEnd bool) *Framer {
	return &Framer{format: f, data: data, atEnd: atEnd, feed: -1, carriage: -1, quote: -1}
}

// Begin says that the data is the start of its stream. A byte order mark is
// then a blank frame, and a stream that is not lines of UTF-8 is refused.
func (f *Framer) Begin() error {
	f.mark = len(f.data) - len(bytes.TrimPrefix(f.data, []byte("\xef\xbb\xbf")))
	return checkStart(f.format, f.data)
}

func (f *Framer) find(found *int, b byte, from int) int {
	if *found < from {
		if *found = bytes.IndexByte(f.data[from:], b); *found < 0 {
			*found = len(f.data)
		} else {
			*found += from
		}
	}
	return *found
}

// Next returns the next whole record, if there is one.
func (f *Framer) Next() (Frame, bool) {
	if f.at < f.mark {
		f.at = f.mark
		return Frame{Start: f.at, End: f.at, Next: f.at, Blank: true}, true
	}
	frame := Frame{Start: f.at, Lines: 1}
	if f.at == len(f.data) {
		return frame, false
	}
	if f.format.Name == CSV {
		frame.End = f.csvEnd(&frame)
	} else if frame.End = f.find(&f.feed, '\n', f.at); frame.End > f.at && f.data[frame.End-1] == '\r' {
		frame.End--
	}
	switch rest := f.data[frame.End:]; {
	case bytes.HasPrefix(rest, []byte("\r\n")):
		frame.Next = frame.End + 2
	case len(rest) > 1 || len(rest) == 1 && rest[0] == '\n':
		frame.Next = frame.End + 1
	case f.atEnd:
		frame.Next = len(f.data)
	default:
		return frame, false
	}
	// In text, and in CSV of one column, any line is a value.
	if f.format.Name == JSON || f.format.Name == CSV && len(f.format.Fields) != 1 {
		frame.Blank = isBlank(f.data[frame.Start:frame.End])
	}
	f.at = frame.Next
	return frame, true
}

// csvEnd finds the first line end outside quotes. A doubled quote closes and opens
// again. One in the middle of a field opens nothing, or it would swallow lines.
func (f *Framer) csvEnd(frame *Frame) int {
	for from, quoted := f.at, false; ; {
		end := min(f.find(&f.feed, '\n', from), f.find(&f.carriage, '\r', from))
		open := f.find(&f.quote, '"', from)
		if open >= end {
			return end
		}
		if (!quoted || open > from) && !beginsField(f.data[f.at:open]) {
			from, quoted = open+1, false
			continue
		}
		closed := f.find(&f.quote, '"', open+1)
		if closed == len(f.data) {
			return closed
		}
		if end < closed {
			frame.Lines += bytes.Count(f.data[open:closed], []byte{'\n'})
		}
		from, quoted = closed+1, true
	}
}

func isBlank(record []byte) bool {
	for _, b := range record {
		if b != ' ' && b != '\t' && b != '\r' {
			return false
		}
	}
	return true
}
