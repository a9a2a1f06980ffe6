package slt

import (
	"slices"
	"strings"
)

type record struct {
	// line is the number of the head, from 1.
	line int
	head string
	// words is the head, split.
	words []string
	sql   string
	// expected is the lines after the separator, if the record has one.
	expected  []string
	separated bool
	// from and to are the lines that hold the separator and what follows, from 0.
	from, to int
}

const (
	separator    = "----"
	endMultiline = "EOF"
)

// parse returns the records that apply to PostgreSQL.
func parse(lines []string) []record {
	var records []record
	applies := true
	for at := 0; at < len(lines); {
		r := record{line: at + 1, head: lines[at], words: strings.Fields(lines[at])}
		at++
		if len(r.words) == 0 || strings.HasPrefix(r.words[0], "#") {
			continue
		}
		switch r.words[0] {
		case "skipif", "onlyif":
			applies = applies && (r.word(1) == "postgresql") == (r.words[0] == "onlyif")
			continue
		case "statement", "query", "simple":
			at = r.readBody(lines, at)
		}
		if applies {
			records = append(records, r)
		}
		applies = true
	}
	return records
}

func (r *record) readBody(lines []string, at int) (end int) {
	until := func(at int, stops ...string) int {
		for at < len(lines) && !slices.Contains(stops, strings.TrimSpace(lines[at])) {
			at++
		}
		return at
	}
	r.from = until(at, "", separator)
	r.sql, r.to = strings.Join(lines[at:r.from], "\n"), r.from
	if r.separated = r.from < len(lines) && strings.TrimSpace(lines[r.from]) == separator; !r.separated {
		return r.to
	}
	if r.has("multiline") {
		r.to = min(until(r.from, endMultiline)+1, len(lines))
	} else {
		r.to = until(r.from, "")
	}
	r.expected = lines[r.from+1 : r.to]
	return r.to
}

func (r *record) word(i int) string {
	if i < len(r.words) {
		return r.words[i]
	}
	return ""
}

// has reports whether a query has an option.
func (r *record) has(option string) bool {
	return slices.Contains(strings.Split(r.word(2), ","), option)
}
