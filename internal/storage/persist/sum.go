package persist

import (
	"context"

	"github.com/mzlite/mzlite/internal/repr"
)

// spillBits is how many bits of a row's hash choose its pile.
const spillBits = 4

// Sum consolidates any amount of updates in bounded memory. What does not fit
// goes to the shard's blob store, in piles that have no row in common, so that
// each is read by itself. It serves one goroutine.
type Sum struct {
	shard *Shard
	held  repr.Multiset
	piles []*Draft
	width int
}

// Sum starts an empty sum.
func (s *Shard) Sum() *Sum { return &Sum{shard: s} }

// Add sums a batch.
func (s *Sum) Add(ctx context.Context, b repr.Batch) error {
	s.width = max(s.width, len(b.Cols))
	if s.piles != nil {
		return s.spill(ctx, b)
	}
	if s.held.Add(b); s.held.Footprint() < 2*s.shard.group.store.workBytes {
		return nil
	}
	for range 1 << spillBits {
		s.piles = append(s.piles, s.shard.Draft())
	}
	b, s.held = s.held.Batch(), repr.Multiset{}
	return s.spill(ctx, b)
}

func (s *Sum) spill(ctx context.Context, b repr.Batch) error {
	var hashes []uint64
	var rows [1 << spillBits][]int32
	for chunk := range b.Chunks() {
		hashes = repr.Hash(hashes, chunk.Cols, chunk.Len())
		for i, hash := range hashes {
			// Passes go by the upper half of a hash, and tables by its lowest bits.
			pile := uint32(hash) >> (32 - spillBits)
			rows[pile] = append(rows[pile], int32(i))
		}
		for pile, draft := range s.piles {
			if err := draft.Add(ctx, chunk.Gather(rows[pile])); err != nil {
				return err
			}
			rows[pile] = rows[pile][:0]
		}
	}
	return nil
}

// Drain gives each row whose diffs do not cancel, once.
func (s *Sum) Drain(ctx context.Context, emit func(repr.Batch) error) error {
	for _, pile := range s.piles {
		var spans []span
		for _, p := range pile.contents() {
			spans = append(spans, span{part: p})
		}
		if err := s.shard.group.store.consolidate(ctx, spans, AllColumns(s.width), emit); err != nil {
			return err
		}
	}
	return s.held.Batch().Emit(emit)
}

// Discard frees what the sum has spilled.
func (s *Sum) Discard() {
	for _, pile := range s.piles {
		pile.Discard()
	}
}
