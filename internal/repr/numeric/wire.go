package numeric

import (
	"encoding/binary"
	"math/big"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// PostgreSQL writes a number in groups of four digits, aligned at the point.
// The weight of a group is its power of 10,000. Both its binary form and its
// choice of a result's scale are stated in these terms.
const (
	groupDigits = 4
	groupBase   = 10000
)

// The values of the binary form's sign field.
const (
	wirePositive         = 0x0000
	wireNegative         = 0x4000
	wireNaN              = 0xc000
	wirePositiveInfinity = 0xd000
	wireNegativeInfinity = 0xf000

	// wireInfinityScale is the scale that PostgreSQL sends with an infinity.
	wireInfinityScale = 32
	wireHeaderSize    = 8
)

// groups appends a number's groups, from the first to the last that is not
// zero, and gives the weight of the first. Without any, the weight is 0.
func (n Number) groups(dst []uint16) (groups []uint16, weight int) {
	if n.Sign() == 0 || n.class != finite {
		return dst, 0
	}
	var buffer digitBuffer
	digits := n.digits(&buffer)
	power := len(digits) - int(n.scale) - 1
	weight = power >> 2
	var group uint16
	for _, digit := range digits {
		group += uint16(digit-'0') * uint16(wordPowers[power&3])
		if power&3 == 0 {
			dst, group = append(dst, group), 0
		}
		power--
	}
	dst = append(dst, group)
	for dst[len(dst)-1] == 0 {
		dst = dst[:len(dst)-1]
	}
	return dst, weight
}

// leading is the first group of a number, and its weight.
func (n Number) leading() (group uint16, weight int) {
	groups, weight := n.groups(make([]uint16, 0, 8))
	if len(groups) == 0 {
		return 0, 0
	}
	return groups[0], weight
}

// AppendWire appends PostgreSQL's binary form.
func (n Number) AppendWire(dst []byte) []byte {
	groups, weight := n.groups(make([]uint16, 0, 8))
	sign, scale := wirePositive, int(n.scale)
	switch n.class {
	case notANumber:
		sign = wireNaN
	case positiveInfinity:
		sign, scale = wirePositiveInfinity, wireInfinityScale
	case negativeInfinity:
		sign, scale = wireNegativeInfinity, wireInfinityScale
	case finite:
		if n.Sign() < 0 {
			sign = wireNegative
		}
	}
	for _, field := range [...]int{len(groups), weight, sign, scale} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(field))
	}
	for _, group := range groups {
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

// ParseWire reads PostgreSQL's binary form. Digits beyond its scale are dropped.
func ParseWire(data []byte) (Number, error) {
	field := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	switch {
	case len(data) < wireHeaderSize || len(data) < wireHeaderSize+2*field(0):
		return Number{}, sqlerr.New(sqlerr.ProtocolViolation, "insufficient data left in message")
	case len(data) > wireHeaderSize+2*field(0):
		return Number{}, wireError("length")
	}
	count, weight, sign, scale := field(0), int(int16(field(1))), field(2), field(3)
	switch {
	case sign == wireNaN:
		return NaN(), nil
	case sign == wirePositiveInfinity:
		return Inf(1), nil
	case sign == wireNegativeInfinity:
		return Inf(-1), nil
	case sign != wirePositive && sign != wireNegative:
		return Number{}, wireError("sign")
	case scale > MaxScale:
		return Number{}, wireError("scale")
	}
	n, err := fromGroups(data[wireHeaderSize:])
	if err != nil {
		return Number{}, err
	}
	if sign == wireNegative {
		n = n.Neg()
	}
	n.scale = int32(groupDigits * (count - weight - 1))
	return n.rescale(scale, towardZero).checked()
}

func fromGroups(data []byte) (Number, error) {
	var word int64
	var large *big.Int
	for ; len(data) > 0; data = data[2:] {
		group := int64(binary.BigEndian.Uint16(data))
		switch {
		case group >= groupBase:
			return Number{}, wireError("digit")
		case large == nil && word < wordPowers[wordDigits-groupDigits]:
			word = word*groupBase + group
			continue
		case large == nil:
			large = big.NewInt(word)
		}
		large.Add(large.Mul(large, Pow10(groupDigits)), big.NewInt(group))
	}
	if large != nil {
		return fromBig(large, 0), nil
	}
	return Number{small: word}, nil
}

func wireError(part string) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, part)
}
