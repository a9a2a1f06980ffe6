// Package binder turns syntax trees into typed plans. It gives names their
// meaning and values their types by PostgreSQL's rules, and does no I/O.
//
// Invariants of what it returns:
//
//   - Each column is defined by one node, and no node occurs twice. A view or
//     function is bound afresh for each use; a common table expression is a Let.
//   - No operand is evaluated twice, and no value is left of unknown type.
//   - A stored definition means what it meant when it was made, whatever has
//     been renamed, added or put earlier in the search path since.
//
// A SELECT is bound in two passes. The first binds every clause over the
// columns of FROM, with a new column standing for each call of an aggregate,
// window function or set-returning function. The second stacks the operators
// that compute those, and rewrites what comes after GROUP BY to read its keys.
//
// Inside the package an error unwinds the descent as a panic, which every
// exported function turns back into a *sqlerr.Error.
package binder
