package plan

import "github.com/mzlite/mzlite/internal/expr"

// Window extends each row with window functions over one partitioning and order.
type Window struct {
	Input     Node
	Partition []*expr.Column
	Order     []SortKey
	Calls     []WindowCall
	// Identical is as in Reduce, for this many leading columns of Partition.
	Identical int
}

// WindowCall is one window function, or an aggregate used as one.
type WindowCall struct {
	Func   *expr.Func
	Args   []*expr.Column
	Filter *expr.Column
	Frame  Frame
	Out    *expr.Column
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units of a frame.
const (
	RangeFrame FrameUnit = iota
	RowsFrame
	GroupsFrame
)

// BoundKind is where a frame starts or ends.
type BoundKind uint8

// The kinds of bound, from first to last.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Exclusion is what EXCLUDE takes out of a frame.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNothing Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is the rows around a row that its window function sees.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    Exclusion
}

// Bound is one end of a frame.
type Bound struct {
	Kind BoundKind
	// Offset is for Preceding and Following, and reads no column. It is a
	// bigint, except in a RangeFrame.
	Offset expr.Expr
	// Edge and Key are for an Offset in a RangeFrame. Both read only the one
	// ordering column, and have one type. Edge is the value at which the row's
	// frame ends on this side, and Key is the column itself. An Edge that
	// fails by overflow lies beyond every row.
	Edge, Key expr.Expr
}
