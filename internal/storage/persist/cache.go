package persist

import (
	"container/list"
	"sync"

	"github.com/mzlite/mzlite/internal/repr"
)

// cache holds the decoded vectors that were used last, up to a limit in bytes.
type cache struct {
	lock    sync.Mutex
	limit   int
	size    int
	entries map[cacheKey]*list.Element
	recent  list.List
}

type cacheKey struct {
	part   string
	vector int
}

type cached struct {
	key    cacheKey
	vector repr.Vector
}

// get fills in the wanted vectors that it has, and reports whether that is all.
func (c *cache) get(part string, wanted []int, vectors []repr.Vector) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	all := true
	for i, index := range wanted {
		if element := c.entries[cacheKey{part, index}]; element != nil {
			c.recent.MoveToFront(element)
			vectors[i] = element.Value.(*cached).vector
		} else {
			all = false
		}
	}
	return all
}

func (c *cache) put(part string, indexes []int, vectors []repr.Vector) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for i, index := range indexes {
		if key := (cacheKey{part, index}); c.entries[key] == nil {
			c.entries[key] = c.recent.PushFront(&cached{key, vectors[i]})
			c.size += vectors[i].Footprint()
		}
	}
	for c.size > c.limit {
		c.remove(c.recent.Back())
	}
}

func (c *cache) forget(part string, vectors int) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for index := range vectors {
		if element := c.entries[cacheKey{part, index}]; element != nil {
			c.remove(element)
		}
	}
}

func (c *cache) remove(element *list.Element) {
	entry := c.recent.Remove(element).(*cached)
	delete(c.entries, entry.key)
	c.size -= entry.vector.Footprint()
}
