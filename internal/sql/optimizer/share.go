package optimizer

import "github.com/mzlite/mzlite/internal/expr/plan"

func (o *optimizer) share(root plan.Node) plan.Node { return root }
