package repr

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// maxNameSize is the most bytes in a value of type name.
const maxNameSize = 63

// CheckText refuses bytes that no string may hold: bad UTF-8, or a NUL.
func CheckText(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		text = text[size:]
	}
	// The message shows as many bytes as the first one announces.
	size := 1
	switch first := text[0]; {
	case first&0xe0 == 0xc0:
		size = 2
	case first&0xf0 == 0xe0:
		size = 3
	case first&0xf8 == 0xf0:
		size = 4
	}
	shown := fmt.Sprintf("% #x", text[:min(size, len(text))])
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": %s`, shown)
}

// AppendFitted appends text as a value of the string type t: cut to the type's
// length and, for char(n), padded. Cutting off anything but spaces fails, unless
// truncate is set or the type is name.
func (t *Type) AppendFitted(out *Vector, text []byte, truncate bool) error {
	if t.Kind == KindName && len(text) > maxNameSize {
		end := maxNameSize
		for !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end]
	}
	room := int(t.Typmod()) - typmodBias
	if room < 0 || t.Kind == KindVarchar && len(text) <= room {
		out.AppendBytes(text)
		return nil
	}
	end := 0
	for ; room > 0 && end < len(text); room-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	if !truncate && len(withoutPadding(text[end:])) > 0 {
		return sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t.Format())
	}
	data := append(out.Data, text[:end]...)
	for ; t.Kind == KindChar && room > 0; room-- {
		data = append(data, ' ')
	}
	out.AppendTail(data)
	return nil
}

func withoutPadding(text []byte) []byte { return bytes.TrimRight(text, " ") }

// textCodec serves text, varchar, name, unknown and void.
type textCodec struct{}

func (textCodec) parseText(out *Vector, t *Type, text []byte, _ *Style) error {
	if t.Kind == KindVoid {
		text = nil
	}
	return t.AppendFitted(out, text, false)
}

func (textCodec) appendText(dst []byte, _ *Type, d Datum, _ *Style) []byte {
	return append(dst, d.Bytes...)
}

func (c textCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	if err := CheckText(data); err != nil {
		return err
	}
	if t.Kind == KindName && len(data) > maxNameSize {
		return sqlerr.New(sqlerr.NameTooLong, "identifier too long").
			WithDetail("Identifier must be less than %d characters.", maxNameSize+1)
	}
	return c.parseText(out, t, data, nil)
}

func (textCodec) appendBinary(dst []byte, _ *Type, d Datum) []byte { return append(dst, d.Bytes...) }

// charCodec serves char(n), whose values keep their padding and compare without it.
type charCodec struct{ textCodec }

func (charCodec) appendKey(dst []byte, _ *Type, d Datum) []byte {
	return appendBytesKey(dst, withoutPadding(d.Bytes))
}

func (charCodec) compare(_ *Type, a, b Datum) int {
	return bytes.Compare(withoutPadding(a.Bytes), withoutPadding(b.Bytes))
}

// enumCodec serves enums, whose word is a label's rank.
type enumCodec struct{}

func (enumCodec) parseText(out *Vector, t *Type, text []byte, _ *Style) error {
	for _, label := range t.Enum.Labels {
		if label.Name == string(text) {
			out.AppendWord(label.Rank)
			return nil
		}
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, t, text)
}

func (c enumCodec) appendText(dst []byte, t *Type, d Datum, _ *Style) []byte {
	return c.appendBinary(dst, t, d)
}

func (c enumCodec) parseBinary(out *Vector, t *Type, data []byte) error {
	if err := CheckText(data); err != nil {
		return err
	}
	return c.parseText(out, t, data, nil)
}

func (enumCodec) appendBinary(dst []byte, t *Type, d Datum) []byte {
	for _, label := range t.Enum.Labels {
		if label.Rank == d.Word {
			return append(dst, label.Name...)
		}
	}
	panic(sqlerr.New(sqlerr.InternalError, "enum %s has no label of rank %d", t, d.Word))
}
