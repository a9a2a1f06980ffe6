package consensus_test

import (
	"path/filepath"
	"testing"

	"github.com/mzlite/mzlite/internal/storage/consensus"
	"github.com/mzlite/mzlite/internal/storage/consensus/consensustest"
)

func TestSQLite(t *testing.T) {
	consensustest.Contract(t, func(t *testing.T) consensustest.Opener {
		path := filepath.Join(t.TempDir(), "odd ?#% name.db")
		return func(readOnly bool) consensus.Store {
			s, err := consensus.OpenSQLite(t.Context(), path, readOnly)
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
	})
}

func TestMemory(t *testing.T) {
	consensustest.Contract(t, func(*testing.T) consensustest.Opener {
		s := consensustest.Faulty{Store: &consensustest.Memory{}, Around: func(_ string, call func() error) error { return call() }}
		return func(bool) consensus.Store { return s }
	})
}
