package write

import (
	"context"
	"slices"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/sql/binder"
)

// count is how many rows have each of some keys in an index.
func (s *Statement) count(ctx context.Context, index repr.ID, keys repr.Batch) ([]int64, error) {
	counts := make([]int64, keys.Len())
	if keys.Len() == 0 {
		return counts, nil
	}
	return counts, s.Txn.Lookup(ctx, index, keys.Cols, keys.Len(), nil, func(probes []int32, rows repr.Batch) error {
		for i, probe := range probes {
			counts[probe] += rows.Diffs[i]
		}
		return nil
	})
}

func (t *Table) testUnique(ctx context.Context) error {
	for i, c := range t.table.Constraints {
		if !c.Identifies() {
			continue
		}
		counts, err := t.statement.count(ctx, c.Index, t.gained[i])
		if err != nil {
			return err
		}
		if row := slices.IndexFunc(counts, func(n int64) bool { return n > 1 }); row >= 0 {
			return t.uniqueViolation(c, t.gained[i], row)
		}
	}
	return nil
}

func (t *Table) testForeign(ctx context.Context) error {
	for i, c := range t.table.Constraints {
		if c.Kind != catalog.ForeignKey {
			continue
		}
		if row, err := t.statement.dangling(ctx, c, t.gained[i]); err != nil {
			return err
		} else if row >= 0 {
			return t.missingKey(c, t.gained[i], row)
		}
	}
	for i, r := range t.referrers {
		for _, keys := range []repr.Batch{t.deleted[i], t.oldKeys(i)} {
			if row, err := t.statement.dangling(ctx, r.key, keys); err != nil {
				return err
			} else if row >= 0 {
				return t.stillReferenced(r, keys, row)
			}
		}
	}
	return nil
}

func (t *Table) oldKeys(referrer int) repr.Batch {
	changed := t.changed[referrer]
	return repr.Batch{Cols: changed.Cols[:len(changed.Cols)/2], Diffs: changed.Diffs}
}

// dangling finds one of the keys that some row refers to and no row has, or returns -1.
func (s *Statement) dangling(ctx context.Context, foreign catalog.Constraint, keys repr.Batch) (int, error) {
	parents, err := s.count(ctx, foreign.Key, keys)
	if err != nil {
		return 0, err
	}
	var absent []int32
	for row, n := range parents {
		if n == 0 {
			absent = append(absent, int32(row))
		}
	}
	children, err := s.count(ctx, foreign.Index, keys.Gather(absent))
	if i := slices.IndexFunc(children, func(n int64) bool { return n > 0 }); i >= 0 {
		return int(absent[i]), err
	}
	return -1, err
}

// act does to the rows that refer to deleted and changed keys what their foreign keys say.
func (t *Table) act(ctx context.Context) error {
	for i, r := range t.referrers {
		if err := t.actOn(ctx, r, r.key.OnDelete, t.deleted[i], nil); err != nil {
			return err
		}
		changed := t.changed[i].Cols
		if err := t.actOn(ctx, r, r.key.OnUpdate, t.oldKeys(i), changed[len(changed)/2:]); err != nil {
			return err
		}
	}
	return nil
}

// actOn takes the old keys and, if they were changed, the new ones.
func (t *Table) actOn(ctx context.Context, r referrer, action catalog.Action, keys repr.Batch, newKeys []repr.Vector) error {
	if action == catalog.NoAction || keys.Len() == 0 {
		return nil
	}
	s := t.statement
	var child *Table
	var replacements []*expr.Evaluator
	all := make([]int, len(r.table.Columns))
	for position := range all {
		all[position] = position
	}
	err := s.Txn.Lookup(ctx, r.key.Index, keys.Cols, keys.Len(), all, func(probes []int32, rows repr.Batch) error {
		if action == catalog.Restrict {
			return t.stillReferenced(r, keys, int(probes[0]))
		}
		if child == nil {
			rules, err := RulesOf(s.Txn.Catalog, r.table)
			if err == nil {
				replacements, err = t.replacements(r, action)
			}
			if err != nil {
				return err
			}
			child = s.Table(rules)
		}
		if action == catalog.Cascade && newKeys == nil {
			return child.Delete(ctx, rows)
		}
		after, parents := repr.Batch{Cols: slices.Clone(rows.Cols), Diffs: rows.Diffs}, repr.Gather(newKeys, probes)
		for i, position := range r.key.Positions {
			var failures []expr.Failure
			if after.Cols[position], failures = replacements[i].Eval(parents, rows.Len()); len(failures) > 0 {
				return failures[0].Err
			}
		}
		return child.Update(ctx, rows, after)
	})
	if err != nil {
		return err
	}
	return s.handOver(ctx)
}

// replacements computes each referring column's new value, from the parent's new key.
func (t *Table) replacements(r referrer, action catalog.Action) ([]*expr.Evaluator, error) {
	var defaults []expr.Expr
	var err error
	if action == catalog.SetDefault {
		if _, defaults, _, err = binder.Completion(&binder.Context{Catalog: t.statement.Txn.Catalog}, r.table, nil); err != nil {
			return nil, err
		}
	}
	parentKey := make([]*expr.Column, len(r.key.Referenced))
	for i, position := range r.key.Referenced {
		parentKey[i] = &expr.Column{T: t.table.Columns[position].Type}
	}
	evaluators := make([]*expr.Evaluator, len(parentKey))
	for i, position := range r.key.Positions {
		target := r.table.Columns[position].Type
		var value expr.Expr = expr.Null(target)
		switch action {
		case catalog.SetDefault:
			value = defaults[position]
		case catalog.Cascade:
			if value, err = builtin.Coerce(parentKey[i], target, expr.Assignment, t.statement.Env.Style); err != nil {
				return nil, err
			}
		}
		evaluators[i] = expr.Compile(value, parentKey, t.statement.Env)
	}
	return evaluators, nil
}
