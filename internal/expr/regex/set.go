package regex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A set is ranges of characters, in any order.
type set []span

type span struct{ first, last rune }

var (
	digits  = set{{'0', '9'}}
	letters = set{{'A', 'Z'}, {'a', 'z'}}
	spaces  = set{{'\t', '\r'}, {' ', ' '}}
	words   = slices.Concat(digits, letters, set{{'_', '_'}})

	classes = map[string]set{
		"alnum": slices.Concat(digits, letters), "alpha": letters, "ascii": {{0, 0x7f}},
		"blank": {{'\t', '\t'}, {' ', ' '}}, "cntrl": {{0, 0x1f}, {0x7f, 0x9f}}, "digit": digits,
		"graph": {{'!', '~'}}, "lower": {{'a', 'z'}}, "print": {{' ', '~'}},
		"punct": {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}}, "space": spaces, "upper": {{'A', 'Z'}},
		"word": words, "xdigit": {{'0', '9'}, {'A', 'F'}, {'a', 'f'}},
	}
	classEscapes = map[rune]set{
		'd': digits, 's': spaces, 'w': words, 'D': digits.complement(), 'S': spaces.complement(), 'W': words.complement(),
	}
	characterEscapes = map[rune]rune{
		'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v',
	}
)

func (s set) has(c rune) bool {
	return slices.ContainsFunc(s, func(r span) bool { return r.first <= c && c <= r.last })
}

func (s set) one() bool { return len(s) == 1 && s[0].first == s[0].last }

func (s set) complement() set {
	var others set
	var next rune
	for _, r := range slices.SortedFunc(slices.Values(s), func(a, b span) int { return cmp.Compare(a.first, b.first) }) {
		if r.first > next {
			others = append(others, span{next, r.first - 1})
		}
		next = max(next, r.last+1)
	}
	if next <= utf8.MaxRune {
		others = append(others, span{next, utf8.MaxRune})
	}
	return others
}

func (s set) piece() piece {
	if len(s) == 0 {
		return piece{source: `[^\x00-\x{10ffff}]`}
	}
	source, word := []byte{'['}, true
	for _, r := range s {
		source = fmt.Appendf(source, `\x{%x}-\x{%x}`, r.first, r.last)
		word = word && slices.ContainsFunc(words, func(w span) bool { return w.first <= r.first && r.last <= w.last })
	}
	return piece{source: string(append(source, ']')), startsWord: word, endsWord: word}
}

// cased adds the other case of each ASCII letter, if case is ignored. Go's own
// flag would fold all of Unicode.
func (p *parser) cased(s set) set {
	if !p.ignoreCase {
		return s
	}
	both := slices.Clone(s)
	for _, r := range s {
		for _, alphabet := range letters {
			if first, last := max(r.first, alphabet.first), min(r.last, alphabet.last); first <= last {
				both = append(both, span{first ^ 0x20, last ^ 0x20})
			}
		}
	}
	return both
}

// excluding is the characters outside s that a dot matches.
func (p *parser) excluding(s set) set {
	if p.dotStops {
		s = append(s, span{'\n', '\n'})
	}
	return s.complement()
}

// escape reads what follows a backslash, if that stands for characters.
func (p *parser) escape() (set, error) {
	if p.rest == "" {
		return nil, errEscape
	}
	if digits.has(rune(p.rest[0])) {
		return p.numbered()
	}
	c, ok := p.next(), true
	switch {
	case classEscapes[c] != nil:
		return classEscapes[c], nil
	case characterEscapes[c] != 0:
		c = characterEscapes[c]
	case c == 'c':
		ok = p.rest != ""
		c = p.next() & 0x1f
	case c == 'u':
		c, ok = p.number(16, 4, 4)
	case c == 'U':
		c, ok = p.number(16, 8, 8)
	case c == 'x':
		c, ok = p.number(16, 1, len(p.rest))
	default:
		ok = !letters.has(c)
	}
	if !ok || c > utf8.MaxRune {
		return nil, errEscape
	}
	return set{{c, c}}, nil
}

// numbered reads a back reference or, failing that, an octal code.
func (p *parser) numbered() (set, error) {
	start := p.rest
	group, _ := p.number(10, 1, len(p.rest))
	switch {
	case start[0] == '0':
	case int(group) <= p.groups:
		return nil, unsupported("a back reference")
	case len(start)-len(p.rest) == 1:
		return nil, invalid("invalid backreference number")
	}
	p.rest = start
	c, ok := p.number(8, 1, 3)
	if c > 0xff {
		c, p.rest = c>>3, start[2:]
	}
	if !ok {
		return nil, errEscape
	}
	return set{{c, c}}, nil
}

// bracket reads a set after its opening bracket.
func (p *parser) bracket() (piece, error) {
	negated := p.take("^")
	var members set
	atRange := func() bool { return len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != ']' }
	for members == nil || !p.take("]") {
		first, err := p.member()
		if err == nil && atRange() {
			p.next()
			var last set
			if last, err = p.member(); err == nil {
				if !first.one() || !last.one() || first[0].first > last[0].last || atRange() {
					return piece{}, invalid("invalid character range")
				}
				first = set{{first[0].first, last[0].last}}
			}
		}
		if err != nil {
			return piece{}, err
		}
		members = append(members, first...)
	}
	if members = p.cased(members); negated {
		members = p.excluding(members)
	}
	return members.piece(), nil
}

func (p *parser) member() (set, error) {
	errBrackets := invalid("brackets [] not balanced")
	switch {
	case p.rest == "":
		return nil, errBrackets
	case p.take(`\`):
		return p.escape()
	case len(p.rest) < 2 || p.rest[0] != '[' || strings.IndexByte(":.=", p.rest[1]) < 0:
		c := p.next()
		return set{{c, c}}, nil
	}
	kind := p.rest[1:2]
	name, rest, closed := strings.Cut(p.rest[2:], kind+"]")
	c, size := utf8.DecodeRuneInString(name)
	switch p.rest = rest; {
	case !closed:
		return nil, errBrackets
	case kind == ":" && classes[name] == nil:
		return nil, invalid("invalid character class")
	case kind == ":":
		return classes[name], nil
	case size == 0 || size < len(name):
		return nil, unsupported("a named collating element")
	}
	return set{{c, c}}, nil
}
