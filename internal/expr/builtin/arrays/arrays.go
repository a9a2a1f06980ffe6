// Package arrays is the functions, operators and aggregates of arrays, and the
// expressions that build and take apart arrays and records.
//
// Elements are compared by their keys, so 1.0 is found in {1.00}.
package arrays

import "github.com/mzlite/mzlite/internal/expr"

// Funcs is the family's rows of the function table.
func Funcs() []*expr.Func { return nil }
