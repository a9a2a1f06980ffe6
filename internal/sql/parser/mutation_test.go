package parser

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
)

// mutator makes SQL that is nearly right, by editing the tokens of a corpus.
type mutator struct {
	random     *rand.Rand
	statements [][]string
	vocabulary []string
}

// newMutator uses the texts that parse.
func newMutator(texts []string, seed uint64) *mutator {
	m := &mutator{random: rand.New(rand.NewPCG(seed, 0))}
	for _, sql := range texts {
		if _, err := Parse(sql); err != nil {
			continue
		}
		var words []string
		var t token
		l := lexer{src: sql}
		for l.scan(&t); t.kind != tokEnd; l.scan(&t) {
			words = append(words, sql[t.start:t.end])
		}
		m.statements = append(m.statements, words)
		m.vocabulary = append(m.vocabulary, words...)
	}
	return m
}

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

func (m *mutator) next() string {
	words := slices.Clone(pick(m.random, m.statements))
	i := m.random.IntN(len(words))
	switch m.random.IntN(6) {
	case 0:
		words = slices.Delete(words, i, min(len(words), i+1+m.random.IntN(3)))
	case 1:
		words = slices.Insert(words, i, pick(m.random, m.vocabulary))
	case 2:
		words[i] = pick(m.random, m.vocabulary)
	case 3:
		j := m.random.IntN(len(words))
		words[i], words[j] = words[j], words[i]
	case 4:
		words = words[:i]
	default:
		other := pick(m.random, m.statements)
		words = append(words[:i], other[m.random.IntN(len(other)):]...)
	}
	return strings.Join(words, " ")
}

// TestMutations holds any text to the package's promises: an error has a
// SQLSTATE and a position in the text, and a statement's own text gives the
// same tree again.
func TestMutations(t *testing.T) {
	texts := corpus(t, "*/*.txt")
	m := newMutator(texts, 1)
	for range 20_000 {
		checkPromises(t, m.next())
		const noise = "'\"\\$&uUeE0.-/*+ \n\x00\xff"
		damaged := []byte(pick(m.random, texts))
		i := m.random.IntN(len(damaged))
		damaged[i] = noise[m.random.IntN(len(noise))]
		checkPromises(t, string(damaged))
		checkPromises(t, string(damaged[:i+1]))
	}
}

func checkPromises(t *testing.T, sql string) {
	t.Helper()
	statements, err := Parse(sql)
	if err != nil {
		e := sqlerr.From(err)
		placed := 1 <= e.Position && e.Position <= len(sql)+1
		if e.Code == sqlerr.InternalError || !placed && e.Code != sqlerr.CharacterNotInRepertoire {
			t.Fatalf("%q: %s", sql, describe(nil, err))
		}
	}
	for _, s := range statements {
		if !strings.HasPrefix(sql[s.Position()-1:], s.SQL()) {
			t.Fatalf("%q: %q is not at %d", sql, s.SQL(), s.Position())
		}
		if again := describe(Parse(s.SQL())); again != dump(s) {
			t.Fatalf("%q: its text %q gives %s", sql, s.SQL(), again)
		}
		ast.InspectDeep(s, func(n ast.Node) bool {
			if n.Position() < s.Position() || n.Position() >= s.Position()+len(s.SQL()) {
				t.Fatalf("%q: %s is at %d, outside its statement", sql, dump(n), n.Position())
			}
			return true
		})
	}
}
