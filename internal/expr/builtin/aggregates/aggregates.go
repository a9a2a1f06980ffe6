// Package aggregates is a family of the function table.
package aggregates

import "github.com/mzlite/mzlite/internal/expr"

// Funcs is the family's rows of the function table.
func Funcs() []*expr.Func { return nil }
