package ast

// Expr is a scalar expression. Parentheses leave no node.
type Expr interface {
	Node
	expr()
}

// LiteralKind is the lexical class of a constant.
type LiteralKind uint8

// The kinds of constant.
const (
	NullLiteral    LiteralKind = iota
	BoolLiteral                // Value is "true" or "false"
	IntegerLiteral             // digits only, of any length, perhaps after a minus
	NumericLiteral             // with a point or an exponent, perhaps after a minus
	StringLiteral              // Value has its escapes resolved
)

// Literal is a constant. A minus before a number is folded into Value.
type Literal struct {
	Pos
	Kind  LiteralKind
	Value string
}

// Param is $Number. The number is as written, so it may be zero.
type Param struct {
	Pos
	Number int
}

// ColumnRef is a dotted name: a, t.a or s.t.a. With Star it is *, t.* or s.t.*,
// and Parts holds only the qualifiers.
type ColumnRef struct {
	Pos
	Parts []string
	Star  bool
}

// Default is the keyword DEFAULT. The grammar takes it as any expression, so
// the binder must refuse it outside INSERT and UPDATE.
type Default struct{ Pos }

// Operator names an operator. != is spelt <>; LIKE is ~~, ILIKE ~~*, SIMILAR TO
// ~, and NOT before any of them adds a leading !.
type Operator struct {
	// Schema is set only by OPERATOR(schema.name).
	Schema string
	Name   string
}

// Op applies an operator. Left is nil for a prefix operator. The pattern of
// LIKE ... ESCAPE is wrapped in like_escape(pattern, escape), and that of
// SIMILAR TO in similar_to_escape(pattern [, escape]).
type Op struct {
	Pos
	Operator
	Left, Right Expr
}

// And is a conjunction of two or more terms.
type And struct {
	Pos
	Args []Expr
}

// Or is a disjunction of two or more terms.
type Or struct {
	Pos
	Args []Expr
}

// Not is logical negation.
type Not struct {
	Pos
	Expr Expr
}

// IsTest is what follows IS.
type IsTest uint8

// The tests of [Is].
const (
	IsNull IsTest = iota
	IsTrue
	IsFalse
	IsUnknown
)

// Is is Expr IS [NOT] NULL, TRUE, FALSE or UNKNOWN; also ISNULL and NOTNULL.
type Is struct {
	Pos
	Expr Expr
	Not  bool
	Test IsTest
}

// IsDistinct is Left IS [NOT] DISTINCT FROM Right.
type IsDistinct struct {
	Pos
	Left, Right Expr
	Not         bool
}

// Between is Expr [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	Pos
	Expr, Low, High Expr
	Not, Symmetric  bool
}

// InList is Expr [NOT] IN (List). IN with a subquery is a [QuantifiedQuery].
type InList struct {
	Pos
	Expr Expr
	List []Expr
	Not  bool
}

// QuantifiedArray is Left operator ANY (Array), or ALL.
type QuantifiedArray struct {
	Pos
	Operator
	Left  Expr
	All   bool
	Array Expr
}

// QuantifiedQuery is Left operator ANY (Query), or ALL. x IN (query) is
// x = ANY (query), and x NOT IN (query) is that inside a [Not].
type QuantifiedQuery struct {
	Pos
	Operator
	Left  Expr
	All   bool
	Query *Query
}

// SubqueryKind says what a subquery yields.
type SubqueryKind uint8

// The kinds of [Subquery].
const (
	ScalarSubquery SubqueryKind = iota // (query)
	ExistsSubquery                     // EXISTS (query)
	ArraySubquery                      // ARRAY (query)
)

// Subquery is a query used as a value.
type Subquery struct {
	Pos
	Kind  SubqueryKind
	Query *Query
}

// Cast is CAST(Expr AS Type), Expr::Type, or a typed literal: DATE '2000-01-01'.
type Cast struct {
	Pos
	Expr Expr
	Type *TypeName
}

// Collate is Expr COLLATE Collation.
type Collate struct {
	Pos
	Expr      Expr
	Collation ObjectName
}

// Case is a CASE expression. Operand and Else may be nil.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one arm of a [Case].
type When struct {
	Pos
	Cond, Result Expr
}

// FuncCall calls a function, an aggregate or a window function. Special syntax
// becomes a call in the schema pg_catalog, with arguments in this order:
//
//	EXTRACT(f FROM x)                    extract('f', x)
//	SUBSTRING(s FROM a FOR b)            substring(s, a, b); FOR alone starts at 1
//	SUBSTRING(s SIMILAR p ESCAPE e)      substring(s, p, e)
//	TRIM(BOTH|LEADING|TRAILING c FROM s) btrim|ltrim|rtrim(s, c)
//	POSITION(a IN b)                     position(b, a)
//	OVERLAY(s PLACING t FROM a FOR b)    overlay(s, t, a, b)
//	x AT TIME ZONE z                     timezone(z, x)
//	(a, b) OVERLAPS (c, d)               overlaps(a, b, c, d)
//	NORMALIZE(s, NFC)                    normalize(s, 'NFC')
//	s IS NFC NORMALIZED                  is_normalized(s, 'NFC')
//	COLLATION FOR (x)                    pg_collation_for(x)
type FuncCall struct {
	Pos
	Name ObjectName
	Args []Expr
	// ArgNames is nil, or has an entry for each argument: "" if positional.
	ArgNames []string
	// Star marks count(*).
	Star     bool
	Distinct bool
	// Variadic marks VARIADIC before the last argument.
	Variadic bool
	// OrderBy is the ORDER BY among the arguments, or that of WITHIN GROUP.
	OrderBy     []OrderItem
	WithinGroup bool
	Filter      Expr
	Over        *Window
}

// KeywordCall looks like a call but is a keyword with rules of its own. Name is
// "coalesce", "nullif", "greatest", "least" or "grouping".
type KeywordCall struct {
	Pos
	Name string
	Args []Expr
}

// ValueFunction is a function written without parentheses. Name is its keyword:
// "current_date", "current_time", "current_timestamp", "localtime",
// "localtimestamp", "current_role", "current_user", "session_user", "user",
// "current_catalog" or "current_schema".
type ValueFunction struct {
	Pos
	Name string
	// Precision is -1 unless it is given.
	Precision int
}

// Row is ROW(Fields), or two or more expressions in parentheses.
type Row struct {
	Pos
	Fields []Expr
	// Explicit is set if the keyword ROW was written.
	Explicit bool
}

// Array is ARRAY[Elements]. An inner [..] is an Array too.
type Array struct {
	Pos
	Elements []Expr
}

// Subscript is Expr[..][..]. Adjacent brackets make one node; (a[1])[2] makes two.
type Subscript struct {
	Pos
	Expr    Expr
	Indexes []Index
}

// Index is [Upper], or with Slice [Lower:Upper], where either may be nil.
type Index struct {
	Lower, Upper Expr
	Slice        bool
}

// FieldSelect is (Expr).Field, or with Star (Expr).*.
type FieldSelect struct {
	Pos
	Expr  Expr
	Field string
	Star  bool
}

// GroupingKind is the form of a [GroupingSet].
type GroupingKind uint8

// The forms of a grouping set.
const (
	EmptyGrouping GroupingKind = iota // ()
	Rollup                            // ROLLUP (Items)
	Cube                              // CUBE (Items)
	GroupingSets                      // GROUPING SETS (Items)
)

// GroupingSet occurs only as an item of GROUP BY or of GROUPING SETS. Among
// such items, a list of expressions in parentheses is a [Row] that is not Explicit.
type GroupingSet struct {
	Pos
	Kind  GroupingKind
	Items []Expr
}

func (*Literal) expr()         {}
func (*Param) expr()           {}
func (*ColumnRef) expr()       {}
func (*Default) expr()         {}
func (*Op) expr()              {}
func (*And) expr()             {}
func (*Or) expr()              {}
func (*Not) expr()             {}
func (*Is) expr()              {}
func (*IsDistinct) expr()      {}
func (*Between) expr()         {}
func (*InList) expr()          {}
func (*QuantifiedArray) expr() {}
func (*QuantifiedQuery) expr() {}
func (*Subquery) expr()        {}
func (*Cast) expr()            {}
func (*Collate) expr()         {}
func (*Case) expr()            {}
func (*FuncCall) expr()        {}
func (*KeywordCall) expr()     {}
func (*ValueFunction) expr()   {}
func (*Row) expr()             {}
func (*Array) expr()           {}
func (*Subscript) expr()       {}
func (*FieldSelect) expr()     {}
func (*GroupingSet) expr()     {}
