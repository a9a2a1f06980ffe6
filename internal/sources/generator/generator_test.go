package generator

import (
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/sources"
)

// open gives a function that reads a generator's next piece, and the tick after it.
func open(t *testing.T, config catalog.GeneratorSource, from int64) func() (*sources.Piece, int64) {
	reader, err := Connector(&catalog.Source{Generator: &config}).Open(t.Context(), sources.Position{Offsets: sources.Offsets{}.Until(0, from)})
	if err != nil {
		t.Fatal(err)
	}
	return func() (*sources.Piece, int64) {
		piece, err := reader.Next(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		position, size := piece.After(0)
		if size > sources.MaxPiece {
			t.Fatalf("a piece has %d bytes", size)
		}
		return piece, position.Offsets.Total()
	}
}

func TestCounterResumesAndKeepsItsCardinality(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := open(t, catalog.GeneratorSource{Name: "counter", Tick: time.Second, MaxCardinality: 2}, 1)
		if piece, ticks := next(); ticks != 1 || piece.Rows[0].Len() != 0 {
			t.Fatalf("it resumes at tick %d with %v", ticks, piece.Rows)
		}
		time.Sleep(2500 * time.Millisecond)
		piece, ticks := next()
		if got := [][]int64{piece.Rows[0].Cols[0].Words, piece.Rows[0].Diffs}; ticks != 3 || !reflect.DeepEqual(got, [][]int64{{2, 1, 3}, {1, -1, 1}}) {
			t.Fatalf("up to tick %d, the values and diffs are %v", ticks, got)
		}
	})
}

func TestAGeneratorFarBehindCatchesUpInBoundedPieces(t *testing.T) {
	for name := range Kinds {
		synctest.Test(t, func(t *testing.T) {
			next := open(t, catalog.GeneratorSource{Name: name, Tick: time.Millisecond}, 0)
			next()
			time.Sleep(time.Hour)
			if _, ticks := next(); ticks != 1+maxTicks {
				t.Fatalf("%s has come to tick %d", name, ticks)
			}
		})
	}
}
