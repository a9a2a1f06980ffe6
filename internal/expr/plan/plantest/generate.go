package plantest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Generator writes random queries over Schema. Each has the columns k, v and s,
// and one right answer: whatever picks rows orders by all columns.
type Generator struct {
	random  *rand.Rand
	aliases int
	// ctes are the names of the WITH queries in scope.
	ctes []string
}

// NewGenerator makes a generator that draws on random.
func NewGenerator(random *rand.Rand) *Generator { return &Generator{random: random} }

// visible is the aliases whose columns an expression may read, the innermost last.
type visible []string

func (v visible) and(aliases ...string) visible { return slices.Concat(v, aliases) }

func (g *Generator) pick(choices ...string) string { return pick(g.random, choices...) }

// fill picks a template, and replaces each {name} in it by a new result of that part.
func (g *Generator) fill(parts map[string]func() string, templates ...string) string {
	var b strings.Builder
	rest := g.pick(templates...)
	for {
		text, after, found := strings.Cut(rest, "{")
		if b.WriteString(text); !found {
			return b.String()
		}
		var name string
		if name, rest, _ = strings.Cut(after, "}"); strings.Contains(name, "|") {
			b.WriteString(g.pick(strings.Split(name, "|")...))
		} else {
			b.WriteString(parts[name]())
		}
	}
}

func (g *Generator) alias() string {
	g.aliases++
	return "t" + strconv.Itoa(g.aliases)
}

// someAlias is an alias in scope, most often the innermost.
func (g *Generator) someAlias(in visible) string { return g.pick(in[len(in)-1], g.pick(in...)) }

func (g *Generator) column(in visible) string { return g.someAlias(in) + g.pick(".k", ".k", ".v") }

func (g *Generator) table() string {
	return g.pick(slices.Concat([]string{"red", "green", "blue", "keyed"}, g.ctes, g.ctes)...)
}

func (g *Generator) relation(depth int, in visible) string {
	if depth <= 0 || g.random.IntN(3) == 0 {
		return g.table()
	}
	return "(" + g.query(depth-1, in) + ")"
}

// parts are the pieces of a query or expression that reads the aliases in scope,
// and brings in two more, {a} and {b}.
func (g *Generator) parts(depth int, in visible) map[string]func() string {
	a, b := g.alias(), g.alias()
	withA, both := in.and(a), in.and(a, b)
	return map[string]func() string{
		"a":         func() string { return a },
		"b":         func() string { return b },
		"A":         func() string { return g.relation(depth, in) + " " + a },
		"B":         func() string { return g.relation(depth-1, in) + " " + b },
		"lateral B": func() string { return "LATERAL (" + g.query(depth-1, withA) + ") " + b },
		"table":     g.table,
		"row":       func() string { return a + ".k, " + a + ".v, " + a + ".s" },
		"order":     func() string { return g.fill(nil, a+".v {|DESC|DESC NULLS LAST}, "+a+".k, "+a+".s") },
		"aggregate": func() string { return g.aggregate(a) },
		"outer":     func() string { return g.outer(in) },
		"where":     func() string { return g.link(depth-1, in, a) },
		"on":        func() string { return g.link(depth-1, withA, b) },
		"col":       func() string { return g.column(in) },
		"text":      func() string { return g.someAlias(in) + ".s" },
		"int":       func() string { return g.number(depth-1, in) },
		"int a":     func() string { return g.number(depth, withA) },
		"test":      func() string { return g.test(depth-1, in) },
		"test a":    func() string { return g.test(depth, withA) },
		"test both": func() string { return g.test(depth-1, both) },
		"n":         func() string { return strconv.Itoa(g.random.IntN(4)) },
		"op":        func() string { return g.pick("=", "<>", "<", "<=", ">", ">=") },
	}
}

// outer is a column from further out, if there is any.
func (g *Generator) outer(in visible) string {
	if len(in) == 0 || g.random.IntN(5) == 0 {
		return g.pick("1", "2")
	}
	return g.column(in)
}

// link is a condition that ties an alias to those in scope.
func (g *Generator) link(depth int, in visible, alias string) string {
	equal := alias + g.pick(".k", ".k", ".v") + " = " + g.outer(in)
	switch g.random.IntN(8) {
	case 0:
		return g.test(depth, visible{alias})
	case 1:
		return g.test(depth, in.and(alias))
	case 2, 3:
		return equal + " AND " + g.test(depth, in.and(alias))
	case 4:
		return alias + g.pick(".v < ", ".k IS NOT DISTINCT FROM ", ".k + 1 = ") + g.outer(in)
	}
	return equal
}

func (g *Generator) aggregate(alias string) string {
	return strings.ReplaceAll(g.pick("count(*)", "count(*)", "count(@.v)", "sum(@.v)", "min(@.v)", "max(@.k)", "count(DISTINCT @.s)",
		"count(*) FILTER (WHERE @.v > 0)", "length(string_agg(@.s, ',' ORDER BY @.s))"), "@", alias) + "::int"
}

func (g *Generator) number(depth int, in visible) string {
	parts := g.parts(depth, in)
	if depth <= 0 || g.random.IntN(3) == 0 {
		return g.fill(parts, "{col}", "{col}", "{col}", "{col} + {n}", "coalesce({col}, {n})", "{n}")
	}
	return g.fill(parts,
		"CASE WHEN {test} THEN {int} ELSE {int} END",
		"coalesce({int}, {int})",
		"nullif({int}, {int})",
		"({test})::int",
		"(SELECT {aggregate} FROM {A} WHERE {where})",
		"(SELECT {aggregate} + {outer} FROM {A} WHERE {where} {|HAVING count(*) > 1})",
		"(SELECT {a}.v FROM {A} WHERE {where} ORDER BY {order} LIMIT 1 {|OFFSET 1})",
		"(SELECT {a}.v {|+ 1|* 0} FROM keyed {a} WHERE {a}.k = {outer})",
		"(SELECT {int})",
	)
}

func (g *Generator) test(depth int, in visible) string {
	parts := g.parts(depth, in)
	if depth <= 0 || g.random.IntN(3) == 0 {
		return g.fill(parts, "{col} {op} {n}", "{n} {op} {col}", "{col} {op} {col}", "{col} IS {|NOT} NULL", "{text} LIKE 'a%'", "{text} = {text}",
			"{col} {|NOT} IN ({n}, {n}{|, NULL})", "{col} BETWEEN 1 AND {n}", "({col} = {n} OR {col} = {n})", "coalesce({col}, 0) = {n}",
			"({col} = {col} AND {col} > {n} OR {col} = {col} AND {col} = {n})")
	}
	return g.fill(parts,
		"({test} {AND|OR} {test})",
		"NOT ({test})",
		"({test}) IS {TRUE|NOT FALSE|NULL}",
		"{int} {op} {int}",
		"{|NOT} EXISTS (SELECT FROM {A} WHERE {where})",
		"{|NOT} EXISTS (SELECT FROM {A} WHERE {where})",
		"{int} {|NOT} IN (SELECT {a}.{k|v|v + 1} FROM {A} WHERE {where})",
		"{col} {|NOT} IN (SELECT {a}.{k|v} FROM {A})",
		"({col}, {col}) {|NOT} IN (SELECT {a}.k, {a}.v FROM {A} WHERE {where})",
		"{col} {op} {ANY|ALL} (SELECT {a}.v FROM {A} WHERE {where})",
		"{col} {op} {ANY|ALL} (SELECT {a}.k FROM {table} {a})",
	)
}

// Query is a query that cannot fail, whose parts nest to about the given depth.
func (g *Generator) Query(depth int) string { return g.query(depth, nil) }

const (
	anyJoin   = "{|LEFT|LEFT|RIGHT|FULL} JOIN"
	anySetOp  = "{UNION|INTERSECT|EXCEPT} {|ALL}"
	anyWindow = "{row_number()|rank()|dense_rank()|lag(v)|lead(v, 1, 0)|sum(v)|max(v)|last_value(k)}"
)

func (g *Generator) query(depth int, in visible) string {
	parts := g.parts(depth, in)
	if depth > 0 && g.random.IntN(12) == 0 {
		name, value, outer := g.alias(), g.query(depth-1, in), g.ctes
		g.ctes = append(slices.Clip(outer), name)
		defer func() { g.ctes = outer }()
		return "WITH " + name + " AS (" + value + ") SELECT * FROM (" + g.query(depth-1, in) + ") " + g.alias()
	}
	return g.fill(parts,
		"SELECT {row} FROM {A} WHERE {test a}",
		"SELECT {row} FROM {A} WHERE {where} AND {test a}",
		"SELECT {a}.k, {int a} AS v, {a}.s FROM {A}",
		"SELECT {int a} AS k, {outer} AS v, {a}.s FROM {A} WHERE {where}",
		"SELECT coalesce({a}.k, {b}.k) AS k, {b}.v, {a}.s FROM {A} "+anyJoin+" {B} ON {on}",
		"SELECT {a}.k, {a}.v + {b}.v AS v, {b}.s FROM {A} "+anyJoin+" {B} ON {on} WHERE {test both}",
		"SELECT {row} FROM {A} LEFT JOIN {B} ON {on} WHERE {b}.{k|v} IS NULL",
		"SELECT {a}.k, {b}.v, c.s FROM {A}, {table} c, {B} WHERE {on} AND c.k = {b}.{k|v} AND {where}",
		"SELECT {a}.k, {b}.v, {b}.s FROM {A} {|LEFT} JOIN {lateral B} ON {true|true|2 > 1}",
		"SELECT {b}.k, {a}.v, {b}.s FROM {A} {|LEFT} JOIN {lateral B} ON {on}",
		"SELECT {a}.k, {b}.v, {a}.s FROM {A} {|LEFT} JOIN LATERAL generate_series({a}.k, {outer}) {b} (v) ON true",
		"SELECT {a}.k, {aggregate} AS v, min({a}.s) AS s FROM {A} WHERE {where} GROUP BY {a}.k {|HAVING count(*) > 1}",
		"SELECT {a}.k, {aggregate} AS v, {a}.s FROM {A} GROUP BY ROLLUP ({a}.k, {a}.s)",
		"SELECT max({a}.k) AS k, {aggregate} AS v, min({a}.s) AS s FROM {A} WHERE {where}",
		"SELECT DISTINCT {a}.k, {a}.v {|% 2} AS v, {a}.s FROM {A} WHERE {where}",
		"SELECT DISTINCT ON ({a}.k) {row} FROM {A} ORDER BY {a}.k, {order}",
		"SELECT {row} FROM {A} WHERE {where} "+anySetOp+" SELECT * FROM {B}",
		"SELECT {row} FROM {A} WHERE {where} ORDER BY {order} LIMIT {1|2|3} {|OFFSET 1}",
		"SELECT {row} FROM {A} ORDER BY {order} LIMIT abs({outer}) {||OFFSET (SELECT count(*) / 3 FROM red)}",
		"SELECT {a}.k, ("+anyWindow+" OVER ({|PARTITION BY k} ORDER BY {order} {||ROWS 1 PRECEDING}))::int AS v, {a}.s FROM {A} WHERE {where}",
		"SELECT k, {v|n::int AS v}, s FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY {order}) n FROM {A}) w WHERE n {op} {n}",
		"SELECT k, {v|n::int AS v}, s FROM (SELECT *, rank() OVER (PARTITION BY s ORDER BY v) n FROM {A}) w WHERE n {op} {n}",
		"SELECT * FROM (VALUES ({outer}, {n}, 'a'), ({n}, (SELECT {aggregate} FROM {A} WHERE {where}), NULL)) w (k, v, s)",
		"WITH RECURSIVE {b} AS (SELECT {row} FROM {table} {a} WHERE {where} UNION "+
			"SELECT {a}.v, {a}.k, {b}.s FROM {b} JOIN {table} {a} ON {on}) SELECT * FROM {b}",
	)
}

// Risky is a query whose subqueries divide by zero, or yield too many rows, for
// some outer rows. It fails only if a row evaluates such a subquery.
func (g *Generator) Risky(depth int) string {
	alias := g.alias()
	return "SELECT k, " + g.risk(depth, visible{alias}) + " AS v, s FROM " + g.table() + " " + alias + " WHERE " + g.test(0, visible{alias})
}

func (g *Generator) risk(depth int, in visible) string {
	if depth <= 0 {
		return g.pick("", "6 / ") + g.column(in)
	}
	parts := g.parts(0, in)
	parts["risk"] = func() string { return g.risk(depth-1, in) }
	parts["risk a"] = func() string { return g.risk(depth-1, in.and(parts["a"]())) }
	return g.fill(parts,
		"CASE WHEN {test} THEN {risk} ELSE {n} END",
		"CASE WHEN {risk} > {n} THEN {n} WHEN {test} THEN {risk} ELSE {risk} END",
		"coalesce({col}, {risk}, {risk})",
		"(SELECT {risk a} FROM {A} WHERE {where})",
		"(SELECT {risk a} FROM {A} WHERE {where} ORDER BY {order} LIMIT 1)",
		"(SELECT sum({risk a} + {a}.k)::int FROM {A} WHERE {where})",
		"(SELECT 6 / count(*)::int FROM {A} WHERE {where} AND 6 / {a}.v > 1)",
		"(SELECT count(*)::int FROM {A} WHERE {where} AND 6 / (SELECT min(v) FROM {table} WHERE k = {a}.k) > 1)",
		"({col} IN (SELECT {risk a} FROM {A} WHERE {where}))::int",
	)
}
