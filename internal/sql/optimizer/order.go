package optimizer

import (
	"cmp"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// joinOrder builds a tree of inner joins greedily: it joins the two parts that a
// condition connects and whose result is smallest, until one is left.
type joinOrder struct {
	o *optimizer
	// parts[i] holds leaf i, and perhaps later ones, or is nil once it is in an earlier part.
	parts  []plan.Node
	partOf []int
	edges  []*edge
}

// edge is a condition that no join has applied yet.
type edge struct {
	cond expr.Expr
	// leaves are those that it reads. For an equality, sides splits them by
	// operand, and failing are those of an operand that must wait.
	leaves, failing []int
	sides           [2][]int
	// share is the part of a cross product that passes.
	share float64
	waits bool
}

// link is how well conditions connect two parts. The best comes first.
type link uint8

const (
	byKey link = iota
	byWaitingKey
	byCondition
	unlinked
)

// candidate is a join of two parts that could be made next.
type candidate struct {
	a, b int
	link link
	// keyShare is that of the best equality: more between the same parts seldom drop more rows.
	keyShare, share float64
}

func (o *optimizer) orderJoins(j *plan.Join) plan.Node {
	var r region
	r.gather(j.Left)
	r.gather(j.Right)
	volatile, conds := partition(append(r.conds, j.On...), isVolatile)
	if lifted := o.liftLeftJoin(r.leaves, conds); lifted != nil && len(volatile) == 0 {
		return o.choose(lifted)
	}
	g := &joinOrder{o: o, parts: mapEach(r.leaves, o.choose), partOf: indexesWhere(len(r.leaves), func(int) bool { return true })}
	g.connect(r.leaves, conds)
	for remaining := len(g.parts); remaining > 1; remaining-- {
		g.merge(g.next(), remaining == 2)
	}
	return filter(g.parts[0], volatile...)
}

func (g *joinOrder) connect(leaves []plan.Node, conds []expr.Expr) {
	leafOf := map[*expr.Column]int{}
	for i, leaf := range leaves {
		for _, col := range leaf.Columns() {
			leafOf[col] = i
		}
	}
	read := func(e expr.Expr) []int {
		indexes := mapEach(columnsRead(e), func(col *expr.Column) int { return leafOf[col] })
		slices.Sort(indexes)
		return slices.Compact(indexes)
	}
	between := map[[2]int][]expr.Expr{}
	for _, cond := range conds {
		e := &edge{cond: cond, leaves: read(cond), share: share(cond), waits: g.o.mustWait(cond) || readsNothing(cond)}
		if eq, ok := asEquality(cond); ok {
			e.sides = [2][]int{read(eq.left), read(eq.right)}
			failing, _ := partition([]expr.Expr{eq.left, eq.right}, g.o.mustWait)
			e.failing = slices.Concat(mapEach(failing, read)...)
		}
		if len(e.leaves) == 2 {
			between[[2]int(e.leaves)] = append(between[[2]int(e.leaves)], cond)
		}
		g.edges = append(g.edges, e)
	}
	for _, e := range g.edges {
		if len(e.leaves) == 2 && len(e.sides[0]) == 1 && len(e.sides[1]) == 1 {
			e.share = 1 / g.o.distinctKeys(leaves[e.leaves[0]], leaves[e.leaves[1]], between[[2]int(e.leaves)])
		}
	}
}

// fanOut is how many rows are taken to share a value that is no key.
const fanOut = 4

// distinctKeys estimates how many values the keys of a join range over.
func (o *optimizer) distinctKeys(a, b plan.Node, on []expr.Expr) float64 {
	ofKey, least := 0.0, mostRows
	for _, side := range []plan.Node{a, b} {
		whole, _ := unfiltered(side)
		if unique(side, fixings{}.with(side, on)) {
			ofKey = max(ofKey, o.rows(whole))
		}
		least = min(least, o.rows(whole))
	}
	return max(ofKey, least/fanOut, 1, min(max(o.rows(a), o.rows(b)), 1/equalShare))
}

// span finds the parts that hold some leaves, the earlier first. They are the
// same if there is one, and ok is false if there are none or more than two.
func (g *joinOrder) span(leaves []int) (a, b int, ok bool) {
	if len(leaves) == 0 {
		return 0, 0, false
	}
	a = g.partOf[leaves[0]]
	b = a
	for _, leaf := range leaves[1:] {
		switch part := g.partOf[leaf]; {
		case part == a || part == b:
		case a == b:
			b = part
		default:
			return 0, 0, false
		}
	}
	return min(a, b), max(a, b), true
}

// isKey reports whether an edge between two parts has an operand in each.
func (g *joinOrder) isKey(e *edge) bool {
	return every(e.sides[:], func(side []int) bool {
		a, b, ok := g.span(side)
		return ok && a == b
	})
}

// isFree reports whether an equality that waits has nothing left to wait for:
// no other kind of condition reads the leaves of an operand that must wait.
func (g *joinOrder) isFree(e *edge) bool {
	return !slices.ContainsFunc(g.edges, func(other *edge) bool {
		g.o.step()
		return (!other.waits || other.sides[0] == nil) &&
			slices.ContainsFunc(other.leaves, func(leaf int) bool { return slices.Contains(e.failing, leaf) })
	})
}

func (g *joinOrder) rows(c candidate) float64 {
	return g.o.rows(g.parts[c.a]) * g.o.rows(g.parts[c.b]) * c.keyShare * c.share
}

func (g *joinOrder) next() candidate {
	var candidates []candidate
	found := map[[2]int]int{}
	for _, e := range g.edges {
		g.o.step()
		a, b, ok := g.span(e.leaves)
		if !ok || a == b {
			continue
		}
		at, seen := found[[2]int{a, b}]
		if !seen {
			at, found[[2]int{a, b}] = len(candidates), len(candidates)
			candidates = append(candidates, candidate{a: a, b: b, link: byCondition, keyShare: 1, share: 1})
		}
		switch c := &candidates[at]; {
		case g.isKey(e) && e.waits && g.isFree(e):
			c.link, c.keyShare = min(c.link, byWaitingKey), min(c.keyShare, e.share)
		case g.isKey(e) && !e.waits:
			c.link, c.keyShare = byKey, min(c.keyShare, e.share)
		case !e.waits && min(g.o.rows(g.parts[a]), g.o.rows(g.parts[b])) <= 1:
			// To join one row is to filter.
			c.link, c.share = byKey, c.share*e.share
		default:
			c.share *= e.share
		}
	}
	if len(candidates) == 0 {
		return g.crossProduct()
	}
	return slices.MinFunc(candidates, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(x.link, y.link), cmp.Compare(g.rows(x), g.rows(y)))
	})
}

// crossProduct pairs the two smallest parts.
func (g *joinOrder) crossProduct() candidate {
	left := indexesWhere(len(g.parts), func(i int) bool { return g.parts[i] != nil })
	slices.SortStableFunc(left, func(x, y int) int { return cmp.Compare(g.o.rows(g.parts[x]), g.o.rows(g.parts[y])) })
	return candidate{a: min(left[0], left[1]), b: max(left[0], left[1]), link: unlinked, keyShare: 1, share: 1}
}

// merge makes a join. The last one takes every condition that is left.
func (g *joinOrder) merge(c candidate, last bool) {
	var applied []*edge
	applied, g.edges = partition(g.edges, func(e *edge) bool {
		a, b, ok := g.span(e.leaves)
		ready := ok && (a == c.a || a == c.b) && (b == c.a || b == c.b)
		return last || ready && (!e.waits || c.link == byWaitingKey && a != b && g.isKey(e) && g.isFree(e))
	})
	on := mapEach(applied, func(e *edge) expr.Expr { return e.cond })
	left, right := g.parts[c.a], g.parts[c.b]
	if g.o.prefersSwapped(left, right, on) {
		left, right = right, left
	}
	joined := g.o.keyed(plan.Inner, left, right, on)
	g.o.expect(joined, g.rows(c))
	g.parts[c.a], g.parts[c.b] = joined, nil
	for leaf, part := range g.partOf {
		if part == c.b {
			g.partOf[leaf] = c.a
		}
	}
}

// prefersSwapped reports whether an inner join is better turned around. The
// right side is the one to look up in an index, or else the one to keep: the smaller.
func (o *optimizer) prefersSwapped(left, right plan.Node, on []expr.Expr) bool {
	intoRight, intoLeft := o.canLookUp(left, right, on), o.canLookUp(right, left, on)
	switch {
	case intoLeft && intoRight:
		return o.rows(left) > o.rows(right)
	case intoLeft || intoRight:
		return intoLeft
	}
	return o.rows(right) > o.rows(left)
}
