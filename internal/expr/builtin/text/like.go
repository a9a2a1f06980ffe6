package text

import (
	"strings"
	"unsafe"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// subjects are the types that a pattern can be matched against. A char(n) keeps its padding.
var subjects = []*repr.Type{repr.Text, repr.Char, repr.Name}

func likes() []*expr.Func {
	var funcs []*expr.Func
	for _, t := range subjects {
		funcs = append(funcs,
			characters.like("~~", t, true, false).Described("LIKE: % stands for any run of characters, and _ for one."),
			characters.like("!~~", t, false, false).Described("NOT LIKE."),
			characters.like("~~*", t, true, true).Described("ILIKE: LIKE, ignoring the case of ASCII letters."),
			characters.like("!~~*", t, false, true).Described("NOT ILIKE."),
		)
	}
	return append(funcs,
		octets.like("~~", repr.Bytea, true, false),
		octets.like("!~~", repr.Bytea, false, false),
		building("like_escape", repr.Text, characters.likeEscape, repr.Text, repr.Text).
			Described("Rewrites a LIKE pattern that has another escape character, or none, to use the backslash."),
		building("like_escape", repr.Bytea, octets.likeEscape, repr.Bytea, repr.Bytea),
	)
}

func (u unit) like(op string, subject *repr.Type, wanted, ignoreCase bool) *expr.Func {
	return declare(op, repr.Bool, func(*expr.Site) body {
		var (
			pattern *likePattern
			lowered []byte
		)
		return func(r row, out *repr.Vector) error {
			s := r.text(0)
			if pattern == nil || pattern.source != r.text(1) {
				pattern = compileLike(u, r.text(1), ignoreCase)
			}
			if ignoreCase {
				lowered = appendLower(lowered[:0], s)
				s = unsafe.String(unsafe.SliceData(lowered), len(lowered))
			}
			matches := pattern.matches(s)
			if matches && pattern.dangling {
				return sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
			}
			out.AppendBool(matches == wanted)
			return nil
		}
	}, subject, u.sqlType()).AsOperator()
}

// A likePattern is the stretches between its % signs. Each has a fixed length,
// so its first occurrence is as good as any, and matching never backtracks.
// A prefix, a suffix or a substring costs one call of package strings.
type likePattern struct {
	source    string
	unit      unit
	stretches []stretch
	// dangling patterns end in a lone escape, which is an error only for the
	// strings that get that far. They are compiled to match those strings.
	dangling bool
}

type stretch []likePiece

// A likePiece is a literal, and then some _ signs.
type likePiece struct {
	literal string
	skip    int
}

func compileLike(u unit, source string, ignoreCase bool) *likePattern {
	p := &likePattern{source: strings.Clone(source), unit: u}
	if ignoreCase {
		source = string(appendLower(nil, source))
	}
	var (
		pieces  stretch
		literal []byte
		skip    int
	)
	endPiece := func() { pieces, literal, skip = append(pieces, likePiece{string(literal), skip}), literal[:0], 0 }
	endStretch := func() {
		endPiece()
		p.stretches, pieces = append(p.stretches, pieces), nil
	}
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '%':
			endStretch()
		case c == '_':
			skip++
		case c == '\\' && i+1 == len(source):
			p.dangling = true
			skip++
			endStretch()
		default:
			if c == '\\' {
				i++
			}
			if skip > 0 {
				endPiece()
			}
			literal = append(literal, source[i])
		}
	}
	endStretch()
	return p
}

func (p *likePattern) matches(s string) bool {
	last := len(p.stretches) - 1
	s, ok := p.stretches[0].cutPrefix(p.unit, s)
	if !ok || last == 0 {
		return ok && s == ""
	}
	s, ok = p.stretches[last].cutSuffix(p.unit, s)
	for i := 1; ok && i < last; i++ {
		s, ok = p.stretches[i].after(p.unit, s)
	}
	return ok
}

func (pieces stretch) cutPrefix(u unit, s string) (rest string, ok bool) {
	for _, piece := range pieces {
		if s, ok = strings.CutPrefix(s, piece.literal); !ok {
			return "", false
		}
		for range piece.skip {
			if s == "" {
				return "", false
			}
			s = s[u.first(s):]
		}
	}
	return s, true
}

func (pieces stretch) cutSuffix(u unit, s string) (rest string, ok bool) {
	for i := len(pieces) - 1; i >= 0; i-- {
		for range pieces[i].skip {
			if s == "" {
				return "", false
			}
			s = s[:len(s)-u.last(s)]
		}
		if s, ok = strings.CutSuffix(s, pieces[i].literal); !ok {
			return "", false
		}
	}
	return s, true
}

// after is what follows the stretch's first occurrence.
func (pieces stretch) after(u unit, s string) (rest string, ok bool) {
	for {
		at := strings.Index(s, pieces[0].literal)
		if at < 0 {
			return "", false
		}
		if rest, ok = pieces.cutPrefix(u, s[at:]); ok || at == len(s) {
			return rest, ok
		}
		s = s[at+u.first(s[at:]):]
	}
}

var errEscapeString = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
	WithHint("Escape string must be empty or one character.")

func (u unit) likeEscape(dst []byte, r row) ([]byte, error) {
	s, escape := r.text(0), r.text(1)
	switch {
	case u.count(escape) > 1:
		return nil, errEscapeString
	case escape == `\`:
		return append(dst, s...), nil
	}
	for escaped := false; s != ""; {
		c := s[:u.first(s)]
		s = s[len(c):]
		switch {
		case escaped:
			dst, escaped = append(dst, c...), false
		case c == escape:
			dst, escaped = append(dst, '\\'), true
		case c == `\`:
			dst = append(dst, `\\`...)
		default:
			dst = append(dst, c...)
		}
	}
	return dst, nil
}
