package dataflow

import "github.com/mzlite/mzlite/internal/expr/plan"

// union emits all that its branches do, one after another.
type union []operator

func newUnion(s *scope, n *plan.Union) union {
	branches := make(union, len(n.Branches))
	for i, branch := range n.Branches {
		branches[i] = s.build(branch)
	}
	return branches
}

func (u union) step(emit Emit) error {
	for _, branch := range u {
		if err := branch.step(emit); err != nil {
			return err
		}
	}
	return nil
}
