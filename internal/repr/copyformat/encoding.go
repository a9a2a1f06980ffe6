package copyformat

import (
	"bytes"
	"unicode/utf8"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// CheckUTF8 refuses a client's text unless it is UTF-8 with no zero byte.
func CheckUTF8(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}
