package write

import (
	"context"
	"slices"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// Truncate retracts every row of some tables and, with cascade, of those that
// refer to them. It returns all the tables that it emptied.
func (s *Statement) Truncate(ctx context.Context, tables []*catalog.Item, cascade bool) ([]*catalog.Item, error) {
	for i := 0; i < len(tables); i++ {
		rules, err := RulesOf(s.Txn.Catalog, tables[i])
		if err != nil {
			return nil, err
		}
		for _, r := range rules.referrers {
			if slices.Contains(tables, r.table) {
				continue
			}
			if !cascade {
				return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, r.table.Name, tables[i].Name).
					WithHint(`Truncate table "%s" at the same time, or add CASCADE.`, r.table.Name)
			}
			tables = append(tables, r.table)
		}
	}
	for _, table := range tables {
		// Whatever referred to these rows goes too, so no key needs a test.
		t := s.Table(&Rules{table: table})
		if err := s.Txn.Scan(ctx, table, func(rows repr.Batch) error { return t.Delete(ctx, rows) }); err != nil {
			return nil, err
		}
	}
	return tables, s.handOver(ctx)
}
