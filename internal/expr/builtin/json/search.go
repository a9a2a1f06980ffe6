package json

import (
	"bytes"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/numeric"
)

// searches has each operator as a function too, since some drivers take ? for a parameter.
func searches() []*expr.Func {
	var funcs []*expr.Func
	for _, s := range []struct {
		operator, name string
		right          *repr.Type
		holds          func(doc jsonb.Value, right []byte) bool
		doc            string
	}{
		{"@>", "contains", repr.JSONB, func(a jsonb.Value, b []byte) bool { return contains(a, b) },
			"Whether the first value contains the second."},
		{"<@", "contained", repr.JSONB, func(a jsonb.Value, b []byte) bool { return contains(b, a) },
			"Whether the second value contains the first."},
		{"?", "exists", repr.Text, exists,
			"Whether the string is a key or an element at the top level."},
		{"?|", "exists_any", textArray, func(doc jsonb.Value, keys []byte) bool { return someKey(doc, keys, true) },
			"Whether any of the strings is a key or an element at the top level."},
		{"?&", "exists_all", textArray, func(doc jsonb.Value, keys []byte) bool { return !someKey(doc, keys, false) },
			"Whether all of the strings are keys or elements at the top level."},
	} {
		f := function(s.operator, repr.Bool, func(args []repr.Vector, i int, out *repr.Vector) error {
			out.AppendBool(s.holds(args[0].Bytes(i), args[1].Bytes(i)))
			return nil
		}, repr.JSONB, s.right).AsOperator().Described(s.doc)
		f.Total = true
		funcs = append(funcs, f, alias(f, named(repr.JSONB, s.name), s.doc))
	}
	return funcs
}

// contains lets an array contain a bare scalar, which holds only at the top level.
func contains(whole, part jsonb.Value) bool {
	if whole.Kind() == jsonb.Array && part.Kind().Scalar() {
		return someElementCovers(whole, part)
	}
	return covers(whole, part)
}

func covers(whole, part jsonb.Value) bool {
	switch kind := whole.Kind(); {
	case kind != part.Kind():
		return false
	case kind == jsonb.Number:
		return numeric.Compare(whole.Number(), part.Number()) == 0
	case kind.Scalar():
		return bytes.Equal(whole, part)
	}
	for key, wanted := range part.Fields() {
		if value := whole.Field(key); value == nil || !covers(value, wanted) {
			return false
		}
	}
	for _, wanted := range part.Elements() {
		if !someElementCovers(whole, wanted) {
			return false
		}
	}
	return true
}

func someElementCovers(array, part jsonb.Value) bool {
	for _, element := range array.Elements() {
		if covers(element, part) {
			return true
		}
	}
	return false
}

func isString(v jsonb.Value, s []byte) bool {
	return v.Kind() == jsonb.String && bytes.Equal(v.Unquoted(), s)
}

func exists(doc jsonb.Value, key []byte) bool {
	for _, element := range doc.Elements() {
		if isString(element, key) {
			return true
		}
	}
	return doc.Field(key) != nil || isString(doc, key)
}

// someKey reports whether any of an array of keys, NULLs aside, is present, or is absent.
func someKey(doc jsonb.Value, keys []byte, present bool) bool {
	for _, key := range repr.ReadArray(keys).Elements.All() {
		if !key.Null && exists(doc, key.Bytes) == present {
			return true
		}
	}
	return false
}
