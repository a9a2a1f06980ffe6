package ddl

import (
	"context"
	"strings"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/compute"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/binder"
)

// maintainable refuses an item whose rows could change by themselves, other
// than through a temporal filter. unstable is its first call that might cause that.
func (e *editor) maintainable(item *catalog.Item, unstable binder.Mention) error {
	if unstable.Name == "" {
		return nil
	}
	ctx := context.Background()
	if e.Env != nil && e.Env.Session != nil {
		ctx = e.Env.Session.Context()
	}
	_, _, err := compute.Plan(ctx, compute.Statistics{Catalog: e.catalog()}, item)
	if err == nil {
		return nil
	}
	refusal := *sqlerr.From(err)
	if reason, named := strings.CutPrefix(refusal.Message, unstable.Function()+" "); named {
		refusal.Message, refusal.Position = unstable.Name+" "+reason, unstable.Position
	}
	return &refusal
}
