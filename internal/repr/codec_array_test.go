package repr

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

var intAndText = RecordOf([]Field{{"n", Int4}, {"s", Text}})

func TestCompositeText(t *testing.T) {
	texts, ints := ArrayOf(Text), ArrayOf(Int2)
	for _, c := range []struct {
		t          *Type
		text, want string
	}{
		{texts, ` { } `, `{}`},
		{texts, `{a, b c , "d,e" ,""}`, `{a,"b c","d,e",""}`},
		{texts, `{NULL,null,"NULL",\NULL,NULLx}`, `{NULL,NULL,"NULL","NULL",NULLx}`},
		{texts, `{a\,b,"\"\\",\ a\ }`, `{"a,b","\"\\"," a "}`},
		{ints, ` [-2:-1] [3:3] = {{1},{ "2" }}`, `[-2:-1][3:3]={{1},{2}}`},
		{ints, `[2]={1,2}`, `{1,2}`},
		{ints, `{{{1,2}},{{3,NULL}}}`, `{{{1,2}},{{3,NULL}}}`},
		{ints, `{40000}`, `22003`},
		{ints, `{40000`, `22P02`},
		{ints, `{1,}`, `22P02`},
		{ints, `{1} 2`, `22P02`},
		{ints, `{{1},2}`, `22P02`},
		{ints, `{{1},{2,3}}`, `22P02`},
		{ints, `{{}}`, `22P02`},
		{ints, `[1:3]={1,2}`, `22P02`},
		{ints, `[2:1]={}`, `2202E`},
		{ints, strings.Repeat("{", 1_000_000), `54000`},
		{intAndText, `(,)`, `(,)`},
		{intAndText, `(1,"")`, `(1,"")`},
		{intAndText, ` ( 1 , a ) `, `(1," a ")`},
		{intAndText, `(1,"a""b\"c,)"\\)`, `(1,"a""b""c,)\\")`},
		{intAndText, `(1)`, `22P02`},
		{intAndText, `(1,a,b)`, `22P02`},
		{intAndText, `(1,"a)`, `22P02`},
		{Record, `(1)`, `0A000`},
		{ArrayOf(intAndText), `{"(1,\"a b\")",NULL}`, `{"(1,\"a b\")",NULL}`},
		{JSON, ` {"b":1,  "a":"\u0000"}`, ` {"b":1,  "a":"\u0000"}`},
		{JSON, `{`, `22P02`},
		{JSONB, ` {"b":1,  "a":2}`, `{"a": 2, "b": 1}`},
	} {
		var got string
		if d, err := c.t.Parse(c.text, DefaultStyle); err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = string(c.t.AppendText(nil, d, DefaultStyle))
		}
		if got != c.want {
			t.Errorf("%.40s as %s gives %s, want %s", c.text, c.t, got, c.want)
		}
	}
}

func TestCompositeBinary(t *testing.T) {
	for _, c := range []struct {
		t          *Type
		text, want string
	}{
		{ArrayOf(Int4), `{}`, "000000000000000000000017"},
		{ArrayOf(Int2), `[0:1]={7,NULL}`, "0000000100000001000000150000000200000000000000020007ffffffff"},
		{intAndText, `(,a)`, "0000000200000017ffffffff000000190000000161"},
		{JSONB, `[1,2]`, "015b312c20325d"},
	} {
		d, _ := c.t.Parse(c.text, DefaultStyle)
		if got := hex.EncodeToString(c.t.AppendBinary(nil, d)); got != c.want {
			t.Errorf("%s is sent as %s, want %s", c.text, got, c.want)
		}
	}
}

func TestArrayKeysSortAsPostgresDoes(t *testing.T) {
	ascending := []string{
		`{}`, `{-1}`, `{1}`, `{{1}}`, `[0:1]={1,2}`, `{1,2}`, `{{1,2}}`, `{{1},{2}}`, `{1,NULL}`, `{2}`, `{NULL}`,
	}
	typ := ArrayOf(Numeric)
	for i, x := range ascending {
		for j, y := range ascending {
			a, _ := typ.Parse(x, DefaultStyle)
			b, _ := typ.Parse(strings.ReplaceAll(y, "2}", "2.0}"), DefaultStyle)
			if got := typ.Compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s is %d", x, y, got)
			}
		}
	}
}

var nestedComposite = ArrayOf(RecordOf([]Field{{"n", Int8}, {"words", ArrayOf(Text)}, {"doc", JSONB}}))

func randomComposite(r *rand.Rand, t *Type) Datum {
	part := func(t *Type) Datum {
		if r.IntN(5) == 0 {
			return Null
		}
		return randomComposite(r, t)
	}
	var data []byte
	switch t.Kind {
	case KindInt8:
		return IntDatum([]int64{0, -1, 255, math.MinInt64, math.MaxInt64, r.Int64() >> r.IntN(64)}[r.IntN(6)])
	case KindText:
		return TextDatum(strings.Repeat([]string{"null", " ", `"`, `\`, "{,}", "(é)"}[r.IntN(6)], r.IntN(8)*r.IntN(8)))
	case KindJSONB:
		d, _ := t.Parse([]string{`null`, `{"a": "\""}`, `[1, []]`}[r.IntN(3)], DefaultStyle)
		return d
	case KindRecord:
		for _, field := range t.Fields {
			data = AppendCell(data, part(field.Type))
		}
	default:
		dims := make([]Dim, r.IntN(3))
		for i := range dims {
			dims[i] = Dim{Len: r.IntN(3), Lower: r.IntN(3) - 1}
		}
		data = AppendArrayHeader(nil, dims...)
		for range CountElements(dims) {
			data = AppendCell(data, part(t.Elem))
		}
	}
	return Datum{Bytes: data}
}

func TestCompositesRoundTrip(t *testing.T) {
	r, typ := rand.New(rand.NewPCG(1, 1)), nestedComposite
	var previous Datum
	for range 2000 {
		d := randomComposite(r, typ)
		text, back := typ.AppendText(nil, d, DefaultStyle), NewVector(typ, 2)
		if err := cmp.Or(typ.ParseText(&back, text, DefaultStyle), typ.ParseBinary(&back, typ.AppendBinary(nil, d))); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if !back.Datum(0).Identical(d) || !back.Datum(1).Identical(d) {
			t.Fatalf("%s comes back changed", text)
		}
		if bytes.HasPrefix(typ.AppendKey(nil, d, Order{}), typ.AppendKey(nil, previous, Order{})) != d.Identical(previous) {
			t.Fatalf("the key of %s starts with another's", text)
		}
		previous = d
	}
}

func TestGarbledCompositesFailCleanly(t *testing.T) {
	r, typ := rand.New(rand.NewPCG(2, 2)), nestedComposite
	garbled := func(data []byte, alphabet string) []byte {
		data[r.IntN(len(data))] = alphabet[r.IntN(len(alphabet))]
		return data[:len(data)-r.IntN(2)*r.IntN(len(data))]
	}
	for range 10_000 {
		d, out := randomComposite(r, typ), NewVector(typ, 2)
		accepted := 0
		for _, err := range []error{
			typ.ParseBinary(&out, garbled(typ.AppendBinary(nil, d), "\x00\x01\x02\x07\x7f\x80\xff")),
			typ.ParseText(&out, garbled(typ.AppendText(nil, d, DefaultStyle), `{}()[]:=,"\ 1-`), DefaultStyle),
		} {
			if err == nil {
				accepted++
			} else if sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatal(err)
			}
		}
		if out.Len() != accepted {
			t.Fatalf("%d inputs were accepted, and %d values added", accepted, out.Len())
		}
		for i := range accepted {
			text := typ.AppendText(nil, out.Datum(i), DefaultStyle)
			if back, err := typ.Parse(string(text), DefaultStyle); err != nil || !back.Identical(out.Datum(i)) {
				t.Fatalf("%s was accepted, but does not come back: %v", text, err)
			}
		}
	}
}
