package aggregates

// A trait is what a sum alone would forget of a value. That of a finite
// numeric is its scale, and that of any other ordinary number is zero.
type trait int32

const (
	notANumber trait = -1 - iota
	positiveInfinity
	negativeInfinity
	negativeZero
)

// tallies counts each group's rows by trait. A group has a list of entries,
// which is usually just its head.
type tallies struct {
	heads []tallyEntry
	more  []tallyEntry
	// free links the unused entries of more.
	free int32
}

type tallyEntry struct {
	rows  int64
	trait trait
	// next is zero, or one more than an index of more.
	next int32
}

func (t *tallies) grow(n int) { t.heads = grown(t.heads, n) }

func (t *tallies) footprint() int { return footprint(t.heads) + footprint(t.more) }

func (t *tallies) add(group int32, trait trait, diff int64) {
	if head := &t.heads[group]; head.trait == trait {
		head.rows += diff
	} else {
		t.addBeyond(head, trait, diff)
	}
}

func (t *tallies) addBeyond(head *tallyEntry, trait trait, diff int64) {
	for link := &head.next; *link != 0; link = &t.more[*link-1].next {
		if entry := &t.more[*link-1]; entry.trait == trait {
			if entry.rows += diff; entry.rows == 0 {
				*link, entry.next, t.free = entry.next, t.free, *link
			}
			return
		}
	}
	if head.rows == 0 {
		head.trait, head.rows = trait, diff
		return
	}
	if t.free == 0 {
		t.more = append(t.more, tallyEntry{})
		t.free = int32(len(t.more))
	}
	entry := &t.more[t.free-1]
	entry.trait, entry.rows = trait, diff
	head.next, entry.next, t.free = t.free, head.next, entry.next
}

// A census is what the traits of a group's rows come to.
type census struct {
	rows, negativeZeros int64
	scale               int32
	// special is the sum of the values that are not finite, or zero if all are.
	special trait
}

func (t *tallies) census(group int32) census {
	var c census
	for entry := t.heads[group]; ; entry = t.more[entry.next-1] {
		c.rows += entry.rows
		switch {
		case entry.rows == 0:
		case entry.trait >= 0:
			c.scale = max(c.scale, int32(entry.trait))
		case entry.trait == negativeZero:
			c.negativeZeros = entry.rows
		case c.special == 0:
			c.special = entry.trait
		default:
			c.special = notANumber
		}
		if entry.next == 0 {
			return c
		}
	}
}
