package numeric

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// randomNumber favours coefficients near the limit of a word, and trailing zeros.
func randomNumber(r *rand.Rand) Number {
	coefficient := big.NewInt(r.Int64() >> r.IntN(64))
	switch r.IntN(6) {
	case 0:
		coefficient.SetInt64(math.MaxInt64).Add(coefficient, big.NewInt(r.Int64N(5)-2))
	case 1:
		coefficient.Mul(coefficient, big.NewInt(r.Int64()))
	case 2:
		coefficient.Mul(big.NewInt(r.Int64N(3)), Pow10(r.IntN(24)))
	}
	if r.IntN(2) == 0 {
		coefficient.Neg(coefficient)
	}
	return fromBig(coefficient, r.IntN(1+r.IntN(40)))
}

func randomOrSpecial(r *rand.Rand) Number {
	if r.IntN(10) == 0 {
		return []Number{NaN(), Inf(1), Inf(-1)}[r.IntN(3)]
	}
	return randomNumber(r)
}

func identical(a, b Number) bool { return bytes.Equal(a.AppendEncoded(nil), b.AppendEncoded(nil)) }

func TestEveryFormGivesTheNumberBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		n := randomOrSpecial(r)
		parsed, parseErr := Parse(n.AppendText(nil))
		received, wireErr := ParseWire(n.AppendWire(nil))
		decoded := Decode(n.AppendEncoded(nil))
		if parseErr != nil || wireErr != nil || !identical(parsed, n) || !identical(received, n) || decoded.String() != n.String() {
			t.Fatalf("%s: text %s (%v), wire %s (%v), stored %s", n, parsed, parseErr, received, wireErr, decoded)
		}
	}
}

func TestKeysSortAsNumbersCompare(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 50000 {
		a, b := randomOrSpecial(r), randomOrSpecial(r)
		if r.IntN(4) == 0 {
			b = a.rescale(r.IntN(45), nearest)
		}
		x, y, order := a.AppendKey(nil), b.AppendKey(nil), Compare(a, b)
		if bytes.Compare(x, y) != order || order != 0 && bytes.HasPrefix(x, y) {
			t.Fatalf("%s and %s compare as %d, with keys %x and %x", a, b, order, x, y)
		}
	}
}

func TestWordsAgreeWithBigIntegers(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	widened := func(n Number) Number { return Number{big: n.Coefficient(), scale: n.scale} }
	for range 10000 {
		a, b := randomNumber(r), randomNumber(r)
		for _, name := range []string{"+", "-", "*", "/", "%", "div", "floor", "ceil"} {
			got, gotErr := operations[name](a, b)
			want, wantErr := operations[name](widened(a), widened(b))
			if got.String() != want.String() || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%s %s %s = %s (%v), want %s (%v)", a, name, b, got, gotErr, want, wantErr)
			}
			if !identical(got, fromBig(got.Coefficient(), got.Scale())) {
				t.Fatalf("%s %s %s is not in its one form", a, name, b)
			}
		}
	}
}

func TestSmallNumbersAllocateNothing(t *testing.T) {
	buffer, text := make([]byte, 0, 64), []byte("-1234.50")
	allocations := testing.AllocsPerRun(10, func() {
		n, _ := Parse(text)
		n, _ = n.Mul(New(107, 2))
		n, _ = n.Add(Decode(n.AppendEncoded(buffer)))
		n, _ = n.Div(New(75, 1))
		n, _ = n.Fit(4 + 12<<16 + 2)
		n.AppendKey(buffer)
		n.AppendWire(buffer)
		if text := n.AppendText(buffer); string(text) != "-352.24" {
			t.Errorf("got %s", text)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestLimits(t *testing.T) {
	greatest, err := Parse([]byte(strings.Repeat("9", MaxIntegerDigits) + "." + strings.Repeat("9", MaxScale)))
	if err != nil {
		t.Fatal(err)
	}
	if received, err := ParseWire(greatest.AppendWire(nil)); err != nil || !identical(received, greatest) {
		t.Errorf("the greatest number does not survive the wire: %v", err)
	}
	for name, operand := range map[string]Number{"+": one, "*": New(2, 0), "/": New(5, 1), "ceil": {}} {
		if _, err := operations[name](greatest, operand); !sqlerr.Is(err, sqlerr.NumericValueOutOfRange) {
			t.Errorf("%s: got %v, want an overflow", name, err)
		}
	}
}

func TestWireInput(t *testing.T) {
	for _, c := range []struct{ wire, want string }{
		{"0002 0000 4000 0002 0001 1387", "-1.49"},
		{"0002 0002 0000 0001 0000 0007", "70000.0"},
		{"0000 0000 4000 0001", "0.0"},
		{"0001 0000 0000", "08P01"},
		{"0002 0000 0000 0000 0001", "08P01"},
		{"0000 0000 0000 0000 0001", "22P03"},
		{"0001 0000 0000 0000 2710", "22P03"},
		{"0000 0000 1000 0000", "22P03"},
		{"0000 0000 0000 4000", "22P03"},
	} {
		data, _ := hex.DecodeString(strings.ReplaceAll(c.wire, " ", ""))
		n, err := ParseWire(data)
		got := n.String()
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != c.want {
			t.Errorf("%s reads as %s, want %s", c.wire, got, c.want)
		}
	}
}
