package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"github.com/mzlite/mzlite/internal/inspect"
	"github.com/mzlite/mzlite/internal/repr"
)

const (
	// headerLines are the names and the rule beneath them.
	headerLines = 2
	// narrowest is the width below which a column is not squeezed.
	narrowest = 8
	separator = " | "
)

// page is the first rows of a table at one time.
type page struct {
	names   []string
	types   []*repr.Type
	rows    [][]string
	total   int64
	asOf    time.Time
	version int
}

// lines lays out the header and the rows, none wider than width.
func (p page) lines(width int) []string {
	widths := make([]int, len(p.names))
	grid := slices.Concat([][]string{p.names}, p.rows)
	for r, cells := range grid {
		grid[r] = make([]string, len(cells))
		for c, cell := range cells {
			grid[r][c] = escape(cell)
			widths[c] = max(widths[c], uniseg.StringWidth(grid[r][c]))
		}
	}
	p.squeeze(widths, width)
	lines := make([]string, 0, len(grid)+1)
	for _, cells := range grid {
		for c, cell := range cells {
			cell = clip(cell, widths[c])
			padding := strings.Repeat(" ", max(0, widths[c]-uniseg.StringWidth(cell)))
			if cells[c] = cell + padding; p.numeric(c) {
				cells[c] = padding + cell
			}
		}
		lines = append(lines, clip(strings.TrimRight(strings.Join(cells, separator), " "), width))
	}
	rules := make([]string, len(widths))
	for c, w := range widths {
		rules[c] = strings.Repeat("-", w)
	}
	return slices.Insert(lines, 1, clip(strings.Join(rules, "-+-"), width))
}

func (p page) numeric(column int) bool { return p.types[column].Category() == 'N' }

// squeeze narrows the widest columns until all fit. A number is never narrowed.
func (p page) squeeze(widths []int, width int) {
	capped := func(column, limit int) int {
		if p.numeric(column) {
			return widths[column]
		}
		return min(widths[column], limit)
	}
	fits := func(limit int) bool {
		total := len(separator) * (len(widths) - 1)
		for c := range widths {
			total += capped(c, limit)
		}
		return total <= width
	}
	limit := width
	for limit > narrowest && !fits(limit) {
		limit--
	}
	for c := range widths {
		widths[c] = capped(c, limit)
	}
}

func (p page) status() string {
	if p.version == 0 {
		return "waiting for the first result"
	}
	status := fmt.Sprintf("%d rows", p.total)
	if p.total == 1 {
		status = "1 row"
	}
	if hidden := p.total - int64(len(p.rows)); hidden > 0 {
		status += fmt.Sprintf(" (%d not shown)", hidden)
	}
	return status + " at " + p.asOf.UTC().Format("2006-01-02 15:04:05.000 MST")
}

func escape(text string) string { return string(inspect.AppendOneLine(nil, []byte(text))) }

// clip cuts text that is wider than width between two characters, and marks the cut.
func clip(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	end, used := 0, 0
	for characters := uniseg.NewGraphemes(text); characters.Next() && used+characters.Width() < width; {
		_, end = characters.Positions()
		used += characters.Width()
	}
	return text[:end] + "…"
}
