package persist

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/mzlite/mzlite/internal/repr"
)

// The flags that lead an encoded column.
const (
	columnVarlen = 1 << iota
	columnNulls
	columnCompressed
)

// compressAbove spares small columns an attempt that could gain little.
const compressAbove = 256

// encodeColumn writes a bitmap of the NULLs, then the words or the lengths and
// bytes, and compresses all that if it saves an eighth.
func encodeColumn(e *encoder, v *repr.Vector) {
	flags, body := 0, &encoder{make([]byte, 0, v.Size()+24)}
	if v.HasNulls() {
		flags |= columnNulls
		body.buf = append(body.buf, make([]byte, (v.Len()+7)/8)...)
		for i, null := range v.Nulls {
			if null {
				body.buf[i/8] |= 1 << (i % 8)
			}
		}
	}
	if v.Varlen {
		flags |= columnVarlen
		lengths := make([]int64, v.Len())
		for i, word := range v.Words {
			lengths[i] = word & repr.MaxValueSize
		}
		packWords(body, lengths)
		for i := range v.Words {
			body.buf = append(body.buf, v.Bytes(i)...)
		}
	} else {
		packWords(body, v.Words)
	}
	if len(body.buf) > compressAbove {
		if compressed := s2.Encode(nil, body.buf); len(compressed) < len(body.buf)-len(body.buf)/8 {
			flags, body.buf = flags|columnCompressed, compressed
		}
	}
	e.count(flags)
	e.bytes(body.buf)
}

// packWords writes the least word, then each word's distance from it in as few
// whole bytes as the greatest needs.
func packWords(e *encoder, words []int64) {
	low := slices.Min(words)
	width := (bits.Len64(uint64(slices.Max(words)-low)) + 7) / 8
	e.int(low)
	e.count(width)
	if width == 0 {
		return
	}
	at := len(e.buf)
	buf := slices.Grow(e.buf, width*len(words)+8)[:at+width*len(words)+8]
	for _, word := range words {
		binary.LittleEndian.PutUint64(buf[at:], uint64(word-low))
		at += width
	}
	e.buf = buf[:at]
}

func unpackWords(d *decoder, rows int) []int64 {
	low, width := d.int(), d.count(8)
	packed, words := d.take(width*rows), make([]int64, rows)
	if d.err != nil {
		return words
	}
	mask := uint64(1)<<(8*width) - 1
	var tail [8]byte
	for i := range words {
		rest := packed[i*width:]
		if len(rest) < 8 {
			copy(tail[:], rest)
			rest = tail[:]
		}
		words[i] = low + int64(binary.LittleEndian.Uint64(rest)&mask)
	}
	return words
}

// encodedColumn is a column that has been found but not yet decoded.
type encodedColumn struct {
	flags int
	body  []byte
}

func (c encodedColumn) decode(rows int) (repr.Vector, error) {
	d := &decoder{}
	if c.flags&columnCompressed != 0 {
		d.buf, d.err = s2.Decode(nil, c.body)
	} else {
		d.buf = slices.Clone(c.body) // A cached column must not keep its whole part alive.
	}
	v := repr.Vector{Varlen: c.flags&columnVarlen != 0}
	if c.flags&columnNulls != 0 {
		bitmap := d.take((rows + 7) / 8)
		v.Nulls = make([]bool, rows)
		for i := 0; i < rows && d.err == nil; i++ {
			v.Nulls[i] = bitmap[i/8]&(1<<(i%8)) != 0
		}
	}
	v.Words = unpackWords(d, rows)
	if v.Varlen {
		offset := 0
		for i, length := range v.Words {
			if length < 0 || length > repr.MaxValueSize {
				d.fail(errMalformed)
			} else if length > 0 {
				v.Words[i] = repr.Span(offset, int(length))
				offset += int(length)
			}
		}
		v.Data = d.take(offset)
	}
	return v, d.err
}
