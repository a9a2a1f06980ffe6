package consensustest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/mzlite/mzlite/internal/storage/consensus"
)

// Opener opens one and the same store, as often as needed. A store that is
// open for reading only need not take writes.
type Opener func(readOnly bool) consensus.Store

// Contract tests a kind of store. create makes an empty one.
func Contract(t *testing.T, create func(*testing.T) Opener) {
	for name, test := range map[string]func(*testing.T, consensus.Store, Opener){
		"only the next number is taken":           conflicts,
		"truncation keeps the numbering":          truncation,
		"a deleted log is gone, and no other":     deletion,
		"each number has one winner":              racing,
		"a reader never sees half a truncation":   scanning,
		"entries read back whole after reopening": reopening,
	} {
		t.Run(name, func(t *testing.T) {
			open := create(t)
			s := open(false)
			t.Cleanup(func() { _ = s.Close() }) // A test that cares closes it first.
			test(t, s, open)
		})
	}
}

func entry(seq int64) consensus.Entry {
	return consensus.Entry{Seq: seq, Data: fmt.Append(nil, "entry ", seq)}
}

func offer(t *testing.T, s consensus.Store, key string, seq int64, truncate bool, want error) {
	t.Helper()
	if err := s.Append(t.Context(), key, entry(seq), truncate); !errors.Is(err, want) {
		t.Errorf("Append(%s, %d) gives %v, want %v", key, seq, err, want)
	}
}

func expect(t *testing.T, s consensus.Store, key string, from int64, want ...consensus.Entry) {
	t.Helper()
	got, err := s.Scan(t.Context(), key, from)
	same := func(a, b consensus.Entry) bool { return a.Seq == b.Seq && bytes.Equal(a.Data, b.Data) }
	if err != nil || !slices.EqualFunc(got, want, same) {
		t.Errorf("Scan(%s, %d) gives %.20v, %v; want %.20v", key, from, got, err, want)
	}
}

func expectKeys(t *testing.T, s consensus.Store, want ...string) {
	t.Helper()
	got, err := s.Keys(t.Context())
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		t.Errorf("Keys gives %q, %v; want %q", got, err, want)
	}
}

func conflicts(t *testing.T, s consensus.Store, _ Opener) {
	offer(t, s, "a", 0, false, consensus.ErrConflict)
	offer(t, s, "a", 2, false, consensus.ErrConflict)
	expectKeys(t, s)
	offer(t, s, "a", 1, false, nil)
	offer(t, s, "a", 1, false, consensus.ErrConflict)
	offer(t, s, "a", 3, false, consensus.ErrConflict)
	offer(t, s, "a", 2, false, nil)
	offer(t, s, "b", 1, false, nil)
	expect(t, s, "a", 0, entry(1), entry(2))
	expect(t, s, "a", 2, entry(2))
	expect(t, s, "a", 3)
	expectKeys(t, s, "a", "b")
}

func truncation(t *testing.T, s consensus.Store, _ Opener) {
	offer(t, s, "b", 1, true, nil)
	offer(t, s, "a", 1, false, nil)
	offer(t, s, "a", 2, false, nil)
	offer(t, s, "a", 2, true, consensus.ErrConflict)
	offer(t, s, "a", 4, true, consensus.ErrConflict)
	expect(t, s, "a", 1, entry(1), entry(2))
	offer(t, s, "a", 3, true, nil)
	offer(t, s, "a", 1, false, consensus.ErrConflict)
	offer(t, s, "a", 2, false, consensus.ErrConflict)
	offer(t, s, "a", 4, false, nil)
	expect(t, s, "a", 1, entry(3), entry(4))
	expect(t, s, "b", 1, entry(1))
}

func deletion(t *testing.T, s consensus.Store, _ Opener) {
	offer(t, s, "a", 1, false, nil)
	offer(t, s, "ab", 1, false, nil)
	for _, key := range []string{"a", "a", "never"} {
		if err := s.Delete(t.Context(), key); err != nil {
			t.Error(err)
		}
	}
	offer(t, s, "a", 2, false, consensus.ErrConflict)
	expect(t, s, "a", 1)
	expectKeys(t, s, "ab")
}

func racing(t *testing.T, s consensus.Store, _ Opener) {
	const writers, rounds = 8, 25
	var lock sync.Mutex
	var won, own []consensus.Entry
	for seq := range int64(rounds) {
		own = append(own, entry(seq+1))
	}
	var all sync.WaitGroup
	for w := range writers {
		all.Go(func() {
			for seq := int64(1); seq <= rounds; seq++ {
				offer(t, s, fmt.Sprint("own", w), seq, false, nil)
				mine := consensus.Entry{Seq: seq, Data: []byte{byte(w)}}
				if err := s.Append(t.Context(), "shared", mine, false); err == nil {
					lock.Lock()
					won = append(won, mine)
					lock.Unlock()
				} else if !errors.Is(err, consensus.ErrConflict) {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	slices.SortFunc(won, func(a, b consensus.Entry) int { return int(a.Seq - b.Seq) })
	if len(won) != rounds {
		t.Errorf("%d numbers have %d winners", rounds, len(won))
	}
	expect(t, s, "shared", 1, won...)
	for w := range writers {
		expect(t, s, fmt.Sprint("own", w), 1, own...)
	}
}

func scanning(t *testing.T, s consensus.Store, open Opener) {
	const last = 100
	offer(t, s, "a", 1, true, nil)
	reader := open(true)
	var writer sync.WaitGroup
	writer.Go(func() {
		for seq := int64(2); seq <= last; seq++ {
			offer(t, s, "a", seq, seq%5 == 1, nil)
		}
	})
	for seen := int64(0); seen < last && !t.Failed(); {
		got, err := reader.Scan(t.Context(), "a", 1)
		if n := int64(len(got)); err != nil || n == 0 || n > 5 || got[0].Seq%5 != 1 || got[n-1].Seq != got[0].Seq+n-1 || got[n-1].Seq < seen {
			t.Errorf("after %d, Scan gives %v, %v", seen, got, err)
			break
		}
		seen = got[len(got)-1].Seq
	}
	writer.Wait()
	if err := reader.Close(); err != nil {
		t.Error(err)
	}
}

func reopening(t *testing.T, s consensus.Store, open Opener) {
	want := []consensus.Entry{{Seq: 1}, {Seq: 2, Data: []byte{0, 0xff, 0}}, {Seq: 3, Data: bytes.Repeat([]byte("0123456"), 300_000)}}
	for _, e := range want {
		if err := s.Append(t.Context(), "a", e, false); err != nil {
			t.Fatal(err)
		}
	}
	for _, readOnly := range []bool{true, false} {
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		s = open(readOnly)
		expect(t, s, "a", 1, want...)
	}
	offer(t, s, "a", 3, false, consensus.ErrConflict)
	offer(t, s, "a", 4, false, nil)
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}
