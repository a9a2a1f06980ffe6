package copyformat

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/csv"
)

const (
	signature = "PGCOPY\n\xff\r\n\x00"
	// binaryHeader is the signature, no flags, and an empty extension.
	binaryHeader  = signature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
)

type binarySplitter struct {
	columns int
	// started is set once the header, which counts as part of the first row, is consumed.
	started bool
}

func (s *binarySplitter) split(r *row, data []byte, atEOF bool) error {
	at, err := 0, error(nil)
	if !s.started {
		at, err = headerSize(data)
	}
	if err == nil {
		err = s.splitRow(r, data, at, atEOF)
	}
	if atEOF && errors.Is(err, csv.ErrIncomplete) {
		return badFormat("unexpected EOF in COPY data")
	}
	return err
}

func headerSize(data []byte) (int, error) {
	if !bytes.HasPrefix([]byte(signature), data[:min(len(data), len(signature))]) {
		return 0, badFormat("COPY file signature not recognized")
	}
	if len(data) < len(binaryHeader) {
		return 0, csv.ErrIncomplete
	}
	if binary.BigEndian.Uint16(data[len(signature):]) != 0 {
		return 0, badFormat("unrecognized critical flags in COPY file header")
	}
	extension := int(int32(binary.BigEndian.Uint32(data[len(signature)+4:])))
	switch {
	case extension < 0:
		return 0, badFormat("invalid COPY file header (missing length)")
	case extension > len(data)-len(binaryHeader):
		return 0, csv.ErrIncomplete
	}
	return len(binaryHeader) + extension, nil
}

func (s *binarySplitter) splitRow(r *row, data []byte, at int, atEOF bool) error {
	if len(data)-at < 2 || string(data[at:]) == binaryTrailer {
		if atEOF {
			return io.EOF
		}
		return csv.ErrIncomplete
	}
	switch count := int(int16(binary.BigEndian.Uint16(data[at:]))); {
	case count == -1:
		return badFormat("received copy data after EOF marker")
	case count != s.columns:
		return badFormat("row field count is %d, expected %d", count, s.columns)
	}
	r.values, at = r.values[:0], at+2
	for range s.columns {
		if len(data)-at < 4 {
			return csv.ErrIncomplete
		}
		size := int(int32(binary.BigEndian.Uint32(data[at:])))
		switch at += 4; {
		case size == -1:
			r.values = append(r.values, nil)
		case size < 0:
			return badFormat("invalid field size")
		case size > len(data)-at:
			return cmp.Or(repr.CheckSize(size), csv.ErrIncomplete)
		default:
			r.values, at = append(r.values, data[at:at+size]), at+size
		}
	}
	r.size, r.lines, s.started = at, 1, true
	return nil
}

// AppendRow appends row i of cols as the binary format and the protocol's
// DataRow both have it: a count, then each value after its length. A value is
// in binary where isBinary says so, and otherwise text.
func AppendRow(dst []byte, fields []repr.Field, isBinary []bool, cols []repr.Vector, i int, style *repr.Style) ([]byte, error) {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(fields)))
	for c := range fields {
		dst = append(dst, 0xff, 0xff, 0xff, 0xff)
		if cols[c].IsNull(i) {
			continue
		}
		start := len(dst)
		if isBinary[c] {
			dst = fields[c].Type.AppendBinary(dst, cols[c].Datum(i))
		} else {
			dst = fields[c].Type.AppendText(dst, cols[c].Datum(i), style)
		}
		if err := repr.CheckSize(len(dst) - start); err != nil {
			return nil, err
		}
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return dst, nil
}
