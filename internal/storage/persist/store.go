package persist

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/storage/blob"
	"github.com/mzlite/mzlite/internal/storage/consensus"
)

// Options are a Store's limits. Zero is the default.
type Options struct {
	// CacheBytes bounds the decoded parts that stay in memory.
	CacheBytes int
	// WorkBytes bounds the rows that one read cancels or consolidates at once.
	// More than that take several passes.
	WorkBytes int
}

// Store is a blob store and a consensus store, used together.
type Store struct {
	blobs     blob.Store
	log       consensus.Store
	cache     cache
	workBytes int

	garbageLock sync.Mutex
	garbage     []garbage
}

// garbage is a part that its shard's state has not named from seq on.
type garbage struct {
	key     string
	vectors int
	shard   ShardID
	seq     int64
}

// NewStore joins the two stores. It reads neither.
func NewStore(blobs blob.Store, log consensus.Store, o Options) *Store {
	return &Store{
		blobs: blobs, log: log,
		cache:     cache{limit: cmp.Or(o.CacheBytes, 256<<20), entries: map[cacheKey]*list.Element{}},
		workBytes: cmp.Or(o.WorkBytes, 128<<20),
	}
}

// NewGroup is a group that has never been written. Its upper is zero.
func (s *Store) NewGroup(key string) *Group {
	g := &Group{store: s, key: key, shards: map[ShardID]*Shard{}}
	g.head.Store(&head{})
	return g
}

// OpenGroup reads a group's state.
func (s *Store) OpenGroup(ctx context.Context, key string) (*Group, error) {
	g := s.NewGroup(key)
	return g, g.Refresh(ctx)
}

// Recover finds what a crash left behind: it deletes every group but the given
// ones, and marks as garbage every blob that they do not name. The process that
// writes calls it once, before it stages anything.
func (s *Store) Recover(ctx context.Context, groups []*Group) error {
	live := map[string]bool{}
	for _, g := range groups {
		live[g.key] = true
		for _, shard := range g.allShards() {
			for _, p := range partsOf(shard.state.Load().runs) {
				live[p.key] = true
			}
		}
	}
	logs, err := s.log.Keys(ctx)
	for _, key := range logs {
		if err == nil && !live[key] {
			err = s.log.Delete(ctx, key)
		}
	}
	if err != nil {
		return storageError(ctx, "clear the consensus store", err)
	}
	blobs, err := s.blobs.List(ctx)
	if err != nil {
		return storageError(ctx, "list the parts", err)
	}
	for _, key := range blobs {
		if shard, _, _ := strings.Cut(key, "."); ShardID(shard).Valid() && !live[key] {
			s.discard([]garbage{{key: key, shard: ShardID(shard), seq: math.MaxInt64}})
		}
	}
	return nil
}

func (s *Store) discard(parts []garbage) {
	s.garbageLock.Lock()
	defer s.garbageLock.Unlock()
	s.garbage = append(s.garbage, parts...)
}

// Lease is the claim of a reader in another process on one shard. The reader
// makes it known before it reads the state that it means to use.
type Lease struct {
	Shard ShardID `json:"shard"`
	// Time holds back the since.
	Time repr.Time `json:"time"`
	// Seq keeps the parts that the group's state named at that Seq, or later.
	Seq int64 `json:"seq"`
}

// CollectGarbage deletes the parts that nothing names. It asks for the leases
// after choosing its candidates, so it misses none that could name them.
func (s *Store) CollectGarbage(ctx context.Context, readLeases func() ([]Lease, error)) error {
	s.garbageLock.Lock()
	candidates := s.garbage
	s.garbage = nil
	s.garbageLock.Unlock()
	if len(candidates) == 0 {
		return nil
	}
	leases, err := readLeases()
	s.discard(slices.DeleteFunc(candidates, func(g garbage) bool {
		if err != nil || slices.ContainsFunc(leases, func(l Lease) bool { return l.Shard == g.shard && l.Seq < g.seq }) {
			return false
		}
		s.cache.forget(g.key, g.vectors)
		err = s.blobs.Delete(ctx, g.key)
		return err == nil
	}))
	return err
}

func storageError(ctx context.Context, action string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	code := sqlerr.IOError
	if errors.Is(err, syscall.ENOSPC) {
		code = sqlerr.DiskFull
	}
	return sqlerr.New(code, "could not %s: %v", action, err)
}
