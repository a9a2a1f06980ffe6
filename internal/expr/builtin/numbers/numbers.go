// Package numbers is a family of the function table.
package numbers

import "github.com/mzlite/mzlite/internal/expr"

// Funcs is the family's rows of the function table.
func Funcs() []*expr.Func { return nil }
