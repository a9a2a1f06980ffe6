// Package arrange holds the state of operators: groups, multisets of rows, and
// orders over them.
//
// Groups and rows have small dense ids, and all that is known of them lies in
// pointer-free slices indexed by id. An id is used again once it is released.
// Changes are first staged, which consolidates them, and then applied, so a
// count that an operator sees is never negative.
package arrange
