package jsonb

import (
	"bytes"
	"iter"
)

// Text is valid JSON text, with no white space around it. It has the accessors
// of a Value, which here scan the text and keep its order, spelling and
// duplicate keys. A nil Text is one that is absent.
type Text []byte

// ReadText takes text that passed Validate.
func ReadText(text []byte) Text { return bytes.TrimSpace(text) }

// CheckEscapes fails if a string holds an escape that stands for no character.
// Only text that passes may have its keys and strings read.
func (t Text) CheckEscapes() error {
	if !bytes.Contains(t, []byte(`\u`)) {
		return nil
	}
	var contents []byte
	for {
		start := bytes.IndexByte(t, '"')
		if start < 0 {
			return nil
		}
		decoded, size, err := scanString(contents[:0], t[start:], true)
		if err != nil {
			return err
		}
		contents, t = decoded, t[start+size:]
	}
}

// Kind is the value's kind.
func (t Text) Kind() Kind {
	switch t[0] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}

// Unquoted is the contents of a string.
func (t Text) Unquoted() []byte {
	if bytes.IndexByte(t, '\\') < 0 {
		return t[1 : len(t)-1]
	}
	contents, _, _ := scanString(nil, t, true)
	return contents
}

// AppendText appends the text as it is.
func (t Text) AppendText(dst []byte) []byte { return append(dst, t...) }

// Len is the number of a container's members, and zero for a scalar.
func (t Text) Len() int {
	count := 0
	for rest := t.inside(Array); nextPart(&rest) != nil; {
		count++
	}
	for rest := t.inside(Object); nextPart(&rest) != nil; nextPart(&rest) {
		count++
	}
	return count
}

// Index is as for a Value.
func (t Text) Index(i int) Text {
	if i < 0 {
		i += t.Len()
	}
	for place, element := range t.Elements() {
		if place == i {
			return element
		}
	}
	return nil
}

// Field is as for a Value. Of equal keys, the last one counts.
func (t Text) Field(key []byte) Text {
	var found Text
	for name, value := range t.Fields() {
		if bytes.Equal(name, key) {
			found = value
		}
	}
	return found
}

// Elements is as for a Value.
func (t Text) Elements() iter.Seq2[int, Text] {
	return func(yield func(int, Text) bool) {
		for i, rest := 0, t.inside(Array); ; i++ {
			if element := nextPart(&rest); element == nil || !yield(i, element) {
				return
			}
		}
	}
}

// Fields is as for a Value.
func (t Text) Fields() iter.Seq2[[]byte, Text] {
	return func(yield func([]byte, Text) bool) {
		for rest := t.inside(Object); ; {
			if key := nextPart(&rest); key == nil || !yield(key.Unquoted(), nextPart(&rest)) {
				return
			}
		}
	}
}

// inside is what stands between the brackets, if the value has the given kind.
func (t Text) inside(kind Kind) []byte {
	if t.Kind() != kind {
		return nil
	}
	return t[1 : len(t)-1]
}

// nextPart removes the next key or value from the inside of a container. It
// returns nil at the end.
func nextPart(inside *[]byte) Text {
	text, end := *inside, 0
	for len(text) > 0 && isSeparator(text[0]) {
		text = text[1:]
	}
	if len(text) == 0 {
		return nil
	}
	for depth := 0; end < len(text) && (depth > 0 || !isSeparator(text[end])); end++ {
		switch text[end] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case '"':
			for end++; text[end] != '"'; end++ {
				if text[end] == '\\' {
					end++
				}
			}
		}
	}
	*inside = text[end:]
	return text[:end:end]
}

func isSeparator(c byte) bool { return c == ',' || c == ':' || isSpace(c) }
