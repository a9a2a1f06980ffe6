package explain

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// names gives each column, relation and binding of a plan a name of its own.
type names struct {
	ofColumns  map[*expr.Column]string
	ofBindings map[*plan.Binding]string
	aliases    map[*plan.Get]string
	// Columns have one space of names, and relations and bindings another.
	columnSpace, relationSpace space
}

// space counts the uses of each name.
type space map[string]int

// claim is the name, with a number if it is taken.
func (s space) claim(name string) string {
	claimed := name
	for s[claimed] > 0 {
		s[name]++
		claimed = name + "_" + strconv.Itoa(s[name])
	}
	s[claimed]++
	return claimed
}

// nameColumns names stored columns first, by relation if there are several, and
// then the others in the order in which they are computed.
func nameColumns(root plan.Node) *names {
	n := &names{
		ofColumns: map[*expr.Column]string{}, ofBindings: map[*plan.Binding]string{}, aliases: map[*plan.Get]string{},
		columnSpace: space{}, relationSpace: space{},
	}
	gets := plan.Gets(root)
	for _, get := range gets {
		n.aliases[get] = n.relationSpace.claim(get.Relation.Name)
		for _, col := range get.Cols {
			n.ofColumns[col] = n.columnSpace.claim(when(len(gets) > 1, n.aliases[get]+".") + col.Name)
		}
	}
	n.nameComputed(root)
	return n
}

func (n *names) nameComputed(node plan.Node) {
	for _, input := range node.Inputs() {
		n.nameComputed(input)
	}
	for _, col := range plan.Defined(node) {
		n.column(col)
	}
}

func (n *names) column(col *expr.Column) string {
	if col != nil && n.ofColumns[col] == "" {
		n.ofColumns[col] = n.columnSpace.claim(cmp.Or(strings.Trim(col.Name, "?"), "column"))
	}
	return n.ofColumns[col]
}

func (n *names) binding(b *plan.Binding) string {
	if n.ofBindings[b] == "" {
		n.ofBindings[b] = n.relationSpace.claim(cmp.Or(b.Name, "input"))
	}
	return n.ofBindings[b]
}
