package delta

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"regexp"
	"strconv"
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

// appendPlain turns the text of a statistic or a partition value into a PLAIN value, and reports whether it is one.
func appendPlain(out []byte, leaf *parquet.Node, text []byte, round rounding) ([]byte, bool) {
	switch kind := leaf.Logical.Kind; {
	case leaf.Type == parquet.ByteArray:
		return append(out, text...), true
	case kind == parquet.LogicalDecimal:
		return appendUnscaled(out, leaf, text, round)
	case kind == parquet.LogicalDate:
		days, ok := parseDays(text)
		return appendInteger(out, leaf, days), ok
	case kind == parquet.LogicalTimestamp:
		moment, _, err := ParseTime(string(text)) // A bare date is left by a column that was widened.
		return appendInteger(out, leaf, moment.UnixMicro()), err == nil
	case leaf.Type == parquet.Boolean:
		flag, err := strconv.ParseBool(string(text))
		return appendBoolean(out, flag), err == nil
	case leaf.Type == parquet.Float:
		number, err := strconv.ParseFloat(string(text), 32)
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(number))), err == nil
	case leaf.Type == parquet.Double:
		number, err := strconv.ParseFloat(string(text), 64)
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(number)), err == nil
	}
	bits := 64
	if leaf.Type == parquet.Int32 {
		bits = cmp.Or(leaf.Logical.Bits, 32)
	}
	number, err := strconv.ParseInt(string(text), 10, bits)
	return appendInteger(out, leaf, number), err == nil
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

// parseDays returns the days from 1970 to a date. It goes by way of RFC 3339, for which time.Parse has a fast path.
func parseDays(text []byte) (int64, bool) {
	const midnight = "T00:00:00Z"
	if len(text) != len(time.DateOnly) {
		return 0, false
	}
	var buffer [len(time.DateOnly) + len(midnight)]byte
	copy(buffer[:], text)
	copy(buffer[len(text):], midnight)
	date, err := time.Parse(time.RFC3339, string(buffer[:]))
	return date.Unix() / secondsPerDay, err == nil
}

func appendUnscaled(out []byte, leaf *parquet.Node, text []byte, round rounding) ([]byte, bool) {
	if number, ok := shortUnscaled(text, leaf.Logical); ok {
		if leaf.Type != parquet.FixedLenByteArray {
			return appendInteger(out, leaf, number), true
		}
		for range leaf.Length - 8 {
			out = append(out, byte(number>>63))
		}
		return binary.BigEndian.AppendUint64(out, uint64(number)), true
	}
	unscaled := longUnscaled(text, leaf.Logical, round)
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

// decimalText bounds the digits and the exponent, and with them the cost of parsing.
var decimalText = regexp.MustCompile(`^[-+]?[0-9.]{1,100}([eE][-+]?[0-9]{1,3})?$`)

// longUnscaled reads any decimal, and returns nil if it does not fit its type.
func longUnscaled(text []byte, decimal parquet.Logical, round rounding) *big.Int {
	if !decimalText.Match(text) {
		return nil
	}
	number, ok := new(big.Rat).SetString(string(text))
	if !ok {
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
