// Package json is the functions, operators, casts and aggregates of json and jsonb.
package json

import "github.com/mzlite/mzlite/internal/expr"

// Funcs is the family's rows of the function table.
func Funcs() []*expr.Func { return nil }
