// Package text is the functions on strings, binary strings, UUIDs and enums,
// with pattern matching.
package text

import "github.com/mzlite/mzlite/internal/expr"

// Funcs is the family's rows of the function table.
func Funcs() []*expr.Func { return casts() }

func total(f *expr.Func) *expr.Func {
	f.Total = true
	return f
}
