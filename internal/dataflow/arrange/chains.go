package arrange

// Chains lists the rows of each group, in the order in which they were linked.
// Linking and unlinking take constant time. The zero Chains is empty.
type Chains struct {
	rows []link
	// A group's link has its first row as next, and its last as previous.
	groups []link
}

type link struct{ previous, next int32 }

var unlinked = link{None, None}

// Append links rows that are numbered on from those before, each to its group.
// A row whose group is None is in no chain.
func (c *Chains) Append(groups []int32) {
	first := int32(len(c.rows))
	c.rows = Extend(c.rows, len(c.rows)+len(groups), unlinked)
	for i, group := range groups {
		if group != None {
			c.Link(group, first+int32(i))
		}
	}
}

// Link puts a row at the end of a group.
func (c *Chains) Link(group, row int32) {
	if int(row) >= len(c.rows) {
		c.rows = Extend(c.rows, int(row)+1, unlinked)
	}
	if int(group) >= len(c.groups) {
		c.groups = Extend(c.groups, int(group)+1, unlinked)
	}
	last := c.groups[group].previous
	c.rows[row] = link{last, None}
	c.at(group, last).next, c.groups[group].previous = row, row
}

// Unlink takes a row out of its group.
func (c *Chains) Unlink(group, row int32) {
	l := c.rows[row]
	c.at(group, l.previous).next, c.at(group, l.next).previous = l.next, l.previous
}

func (c *Chains) at(group, row int32) *link {
	if row == None {
		return &c.groups[group]
	}
	return &c.rows[row]
}

// First is the first row of a group, or None. The group None has no rows.
func (c *Chains) First(group int32) int32 {
	if uint(group) >= uint(len(c.groups)) {
		return None
	}
	return c.groups[group].next
}

// Next is the row after another in its group, or None.
func (c *Chains) Next(row int32) int32 { return c.rows[row].next }

// Footprint is the memory that the chains keep alive.
func (c *Chains) Footprint() int { return Bytes(c.rows) + Bytes(c.groups) }
