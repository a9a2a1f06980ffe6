package arrange

import "github.com/mzlite/mzlite/internal/repr"

// Least knows the first row of each group in an order, which serves min, max
// and the choice among the spellings of a key.
type Least interface {
	// Add counts row i of a chunk in groups[i]. Its ordering columns are not NULL.
	Add(groups []int32, b repr.Batch) error
	// Find gives a group's first row as an index into Columns, or None.
	Find(group int32) (int32, error)
	// Columns begins with those of the rows. It is valid until the next call.
	Columns() []repr.Vector
	// Len is the number of rows kept.
	Len() int
	// Footprint is the memory that is kept alive.
	Footprint() int
}

// NewLeast makes an empty Least. Unless rows may be retracted, it keeps only
// one for each group.
func NewLeast(ordering Ordering, retracts bool, pace *Pace) Least {
	if retracts {
		return &ranked{Ordered: NewOrdered(ordering, pace)}
	}
	return &leaders{ordering: ordering}
}

type ranked struct {
	*Ordered
	tagger Tagger
}

func (r *ranked) Add(groups []int32, b repr.Batch) error {
	return r.Stage(groups, r.tagger.Tag(groups, b))
}

func (r *ranked) Find(group int32) (int32, error) {
	err := r.Settle(group)
	return r.First(group), err
}

type leaders struct {
	ordering Ordering
	rows     Store
	present  []bool
}

func (l *leaders) Add(groups []int32, b repr.Batch) error {
	for i, group := range groups {
		if int(group) >= len(l.present) {
			l.present = Extend(l.present, int(group)+1, false)
		}
		if !l.present[group] || l.beats(b.Cols, i, int(group)) {
			l.present[group] = true
			l.rows.Put(group, b.Cols, i)
		}
	}
	return nil
}

func (l *leaders) beats(cols []repr.Vector, row, group int) bool {
	for _, column := range l.ordering {
		a, b := &cols[column.Position], &l.rows.Cols[column.Position]
		if !a.Varlen && column.Type.Plain() {
			if x, y := a.Words[row], b.Words[group]; x != y {
				return (x < y) != column.Descending
			}
		} else if order := column.Type.Compare(a.Datum(row), b.Datum(group)); order != 0 {
			return (order < 0) != column.Descending
		}
	}
	return repr.CompareBits(cols, row, l.rows.Cols, group) < 0
}

func (l *leaders) Find(group int32) (int32, error) {
	if int(group) < len(l.present) && l.present[group] {
		return group, nil
	}
	return None, nil
}

func (l *leaders) Columns() []repr.Vector { return l.rows.Cols }

func (l *leaders) Len() int { return len(l.present) }

func (l *leaders) Footprint() int { return l.rows.Footprint() + Bytes(l.present) }
