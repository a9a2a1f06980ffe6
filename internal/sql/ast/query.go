package ast

// Query is a SELECT, VALUES or set operation with its surrounding clauses.
// Parentheses leave no node: (SELECT ..) ORDER BY a is one Query. TABLE t is
// SELECT * FROM t, and SELECT .. INTO t is a [CreateTableAs].
type Query struct {
	Span
	With    *With
	Body    QueryBody
	OrderBy []OrderItem
	// Limit and Offset are nil if absent. LIMIT ALL is a null literal.
	Limit, Offset Expr
	WithTies      bool
	Locking       []Locking
	// AsOf is set only on a query that is a whole statement.
	AsOf *AsOf
}

// QueryBody is a [*Select], [*Values] or [*SetOp].
type QueryBody interface {
	Node
	queryBody()
}

// Select is the core of a SELECT. Its list of targets may be empty.
type Select struct {
	Pos
	// Distinct is set for DISTINCT and for DISTINCT ON.
	Distinct   bool
	DistinctOn []Expr
	Targets    []Target
	From       []TableExpr
	Where      Expr
	// GroupBy may hold [*GroupingSet] items.
	GroupBy []Expr
	// GroupDistinct marks GROUP BY DISTINCT.
	GroupDistinct bool
	Having        Expr
	Windows       []*Window
}

// Target is an output column of SELECT or RETURNING. A star is a [ColumnRef].
type Target struct {
	Pos
	Expr  Expr
	Alias string
}

// Values is a VALUES list. The rows may differ in length.
type Values struct {
	Pos
	Rows [][]Expr
}

// SetOperator is the keyword of a set operation.
type SetOperator string

// The set operators.
const (
	Union     SetOperator = "UNION"
	Intersect SetOperator = "INTERSECT"
	Except    SetOperator = "EXCEPT"
)

// SetOp combines two queries.
type SetOp struct {
	Pos
	Op          SetOperator
	All         bool
	Left, Right *Query
}

func (*Select) queryBody() {}
func (*Values) queryBody() {}
func (*SetOp) queryBody()  {}

// With is a WITH clause.
type With struct {
	Pos
	Recursive bool
	CTEs      []*CTE
}

// Materialization is the hint on a common table expression.
type Materialization uint8

// The hints.
const (
	MaterializeDefault Materialization = iota
	MaterializeAlways
	MaterializeNever
)

// CTE is one common table expression.
type CTE struct {
	Pos
	Name         string
	Columns      []Ident
	Materialized Materialization
	// Body is a [*Query], [*Insert], [*Update] or [*Delete].
	Body Statement
}

// NullsOrder is where an ordering puts nulls.
type NullsOrder uint8

// The placements of nulls. By default they sort as if largest.
const (
	NullsDefault NullsOrder = iota
	NullsFirst
	NullsLast
)

// OrderItem is one key of ORDER BY. USING < is ascending and USING > descending.
type OrderItem struct {
	Pos
	Expr  Expr
	Desc  bool
	Nulls NullsOrder
}

// Locking is FOR UPDATE or one of its kin.
type Locking struct {
	Pos
	// Strength is "UPDATE", "NO KEY UPDATE", "SHARE" or "KEY SHARE".
	Strength   string
	Of         []ObjectName
	NoWait     bool
	SkipLocked bool
}

// Window is an entry of the WINDOW clause, or what follows OVER.
type Window struct {
	Pos
	// Name is what a WINDOW clause defines. In a call it is the w of OVER w,
	// and then no other field is set.
	Name string
	// Base is the w of (w ORDER BY ..).
	Base        string
	PartitionBy []Expr
	OrderBy     []OrderItem
	// Frame is nil if absent.
	Frame *Frame
}

// FrameMode is the unit of a frame's bounds.
type FrameMode uint8

// The frame modes.
const (
	FrameRange FrameMode = iota
	FrameRows
	FrameGroups
)

// BoundKind is the form of a frame bound. The kinds rise in frame order.
type BoundKind uint8

// The kinds of frame bound.
const (
	UnboundedPreceding BoundKind = iota
	OffsetPreceding
	CurrentRow
	OffsetFollowing
	UnboundedFollowing
)

// FrameBound is one end of a frame. Offset is set for the two offset kinds.
type FrameBound struct {
	Pos
	Kind   BoundKind
	Offset Expr
}

// FrameExclusion is what follows EXCLUDE.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNoOthers FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is a window frame. The parser has checked that its bounds are in order,
// and supplies CURRENT ROW for an absent end.
type Frame struct {
	Pos
	Mode       FrameMode
	Start, End FrameBound
	Exclude    FrameExclusion
}

// TableExpr is an item of FROM.
type TableExpr interface {
	Node
	tableExpr()
}

// Alias renames an item of FROM. Name is empty if there is no alias.
type Alias struct {
	Pos
	Name    string
	Columns []Ident
}

// TableRef names a relation or a common table expression.
type TableRef struct {
	Pos
	Name  ObjectName
	Alias Alias
}

// DerivedTable is a subquery in FROM. It always has an alias.
type DerivedTable struct {
	Pos
	Lateral bool
	Query   *Query
	Alias   Alias
}

// FunctionTable is a function in FROM, or ROWS FROM (..) with several. It is
// lateral whether or not that was written.
type FunctionTable struct {
	Pos
	Functions      []TableFunction
	WithOrdinality bool
	Alias          Alias
}

// TableFunction is one function of a [FunctionTable].
type TableFunction struct {
	// Call is a [*FuncCall], [*KeywordCall], [*ValueFunction] or [*Cast].
	Call Expr
	// Columns is the column definition list, wherever it was written.
	Columns []TypedName
}

// TypedName is a name with a type.
type TypedName struct {
	Pos
	Name string
	Type *TypeName
}

// JoinKind is the kind of a join.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
)

// Join joins two items. At most one of Natural, Using and On is set; CROSS JOIN
// is an inner join with none.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right TableExpr
	Natural     bool
	Using       []Ident
	// UsingAlias is the j of USING (..) AS j.
	UsingAlias string
	On         Expr
	// Alias is that of (a JOIN b ..) AS j.
	Alias Alias
}

func (*TableRef) tableExpr()      {}
func (*DerivedTable) tableExpr()  {}
func (*FunctionTable) tableExpr() {}
func (*Join) tableExpr()          {}
