package delta

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/laketune/laketune/internal/parquet"
)

// rounding says what becomes of a decimal with more digits than its type has, as delta-rs writes by way of a float.
type rounding int8

const (
	exactly rounding = iota // It has no value.
	down
	up
)

// roundingFor returns the rounding under which a member of a file's statistics stays true.
func roundingFor(member string) rounding {
	switch member {
	case minValuesName:
		return down
	case maxValuesName:
		return up
	}
	return exactly
}

// ParsePlain converts the text of a partition value into a PLAIN value of a leaf that Type.ParquetLeaf returned, or
// of an INT96 leaf. It fails unless the leaf can hold the value exactly.
func ParsePlain(leaf *parquet.Node, text string) ([]byte, error) {
	value, err := ParseValue(kindOfLeaf(leaf), []byte(text))
	if err != nil {
		return nil, fmt.Errorf("%q is not a value of the column's type", text)
	}
	plain, fits := value.appendPlain([]byte{}, leaf, exactly)
	if !fits {
		return nil, fmt.Errorf("%q does not fit the column's type", text)
	}
	return plain, nil
}

// appendPlain turns the text of a statistic or a partition value into a PLAIN value, and reports whether it is one.
// A timestamp may be a bare date, which a widened column leaves behind, but a date must not have a time of day.
func appendPlain(out []byte, leaf *parquet.Node, text []byte, round rounding) ([]byte, bool) {
	kind := kindOfLeaf(leaf)
	value, err := ParseValue(kind, text)
	if err != nil || kind == Date && len(text) != len(time.DateOnly) {
		return out, false
	}
	return value.appendPlain(out, leaf, round)
}

// kindOfLeaf returns the kind as which text is parsed for a leaf.
func kindOfLeaf(leaf *parquet.Node) Kind {
	switch logical := leaf.Logical.Kind; {
	case leaf.Type == parquet.ByteArray:
		return Binary
	case logical == parquet.LogicalDecimal:
		return Decimal
	case logical == parquet.LogicalDate:
		return Date
	case logical == parquet.LogicalTimestamp || leaf.Type == parquet.Int96:
		return Timestamp
	case leaf.Type == parquet.Boolean:
		return Boolean
	case leaf.Type == parquet.Float:
		return Float
	case leaf.Type == parquet.Double:
		return Double
	}
	return Long
}

// appendPlain appends a value that was parsed for the leaf, and reports whether it fits.
func (v Value) appendPlain(out []byte, leaf *parquet.Node, round rounding) ([]byte, bool) {
	switch v.kind {
	case Binary:
		return append(out, v.text...), true
	case Boolean:
		return append(out, byte(v.integer)), true
	case Decimal:
		if leaf.Logical.Kind != parquet.LogicalDecimal {
			return out, false
		}
		return appendUnscaled(out, leaf, v, round)
	case Date:
		return appendInteger(out, leaf, v.integer/secondsPerDay), true
	case Timestamp:
		if leaf.Type == parquet.Int96 {
			return parquet.AppendInt96(out, v.Time().UnixMicro()), true
		}
		return appendInteger(out, leaf, v.Time().UnixMicro()), true
	case Double:
		if leaf.Type == parquet.Float {
			return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(v.float))), true
		}
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(v.float)), true
	}
	bits := 64
	if leaf.Type == parquet.Int32 {
		bits = cmp.Or(leaf.Logical.Bits, 32)
	}
	fits := v.integer>>(bits-1) == v.integer>>63
	return appendInteger(out, leaf, v.integer), fits
}

func appendInteger(out []byte, leaf *parquet.Node, number int64) []byte {
	if leaf.Type == parquet.Int32 {
		return binary.LittleEndian.AppendUint32(out, uint32(number))
	}
	return binary.LittleEndian.AppendUint64(out, uint64(number))
}

func appendBoolean(out []byte, flag bool) []byte {
	if flag {
		return append(out, 1)
	}
	return append(out, 0)
}

func appendUnscaled(out []byte, leaf *parquet.Node, value Value, round rounding) ([]byte, bool) {
	if number, ok := shortUnscaled(value.text, leaf.Logical); ok {
		if leaf.Type != parquet.FixedLenByteArray {
			return appendInteger(out, leaf, number), true
		}
		for range leaf.Length - 8 {
			out = append(out, byte(number>>63))
		}
		return binary.BigEndian.AppendUint64(out, uint64(number)), true
	}
	unscaled := longUnscaled(value, leaf.Logical, round)
	if unscaled == nil {
		return out, false
	}
	if leaf.Type != parquet.FixedLenByteArray {
		return appendInteger(out, leaf, unscaled.Int64()), true
	}
	if unscaled.Sign() < 0 {
		unscaled.Add(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*leaf.Length)))
	}
	return append(out, unscaled.FillBytes(make([]byte, leaf.Length))...), true
}

// shortUnscaled reads the usual decimal, which has no exponent and whose digits fit both its type and an int64.
func shortUnscaled(text []byte, decimal parquet.Logical) (number int64, ok bool) {
	const int64Digits = 18
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	point := len(text)
	for i, c := range text {
		switch {
		case c >= '0' && c <= '9':
			number = 10*number + int64(c-'0')
		case c == '.' && point == len(text):
			point = i
		default:
			return 0, false
		}
	}
	fraction := max(len(text)-point-1, 0)
	if point == 0 || fraction > decimal.Scale || point+decimal.Scale > min(decimal.Precision, int64Digits) {
		return 0, false
	}
	for range decimal.Scale - fraction {
		number *= 10
	}
	return sign * number, true
}

// longUnscaled reads any decimal, and returns nil if it does not fit its type.
func longUnscaled(value Value, decimal parquet.Logical, round rounding) *big.Int {
	number := value.exact()
	if number == nil {
		return nil
	}
	number.Mul(number, new(big.Rat).SetInt(powerOfTen(decimal.Scale)))
	unscaled := new(big.Int).Div(number.Num(), number.Denom()) // This rounds down.
	if !number.IsInt() && round == exactly {
		return nil
	}
	if !number.IsInt() && round == up {
		unscaled.Add(unscaled, big.NewInt(1))
	}
	if unscaled.CmpAbs(powerOfTen(decimal.Precision)) >= 0 {
		return nil
	}
	return unscaled
}
