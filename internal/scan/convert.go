package scan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

var errOutOfRange = errors.New("a stored value does not fit the column's type")

// conversion returns the function that converts a stored leaf's values for the output. It returns nil if they need no
// conversion, and an error if none is possible.
func conversion(of *delta.Type, to, from *parquet.Node) (parquet.Conversion, error) {
	plain := from.Logical.Kind == parquet.LogicalNone
	integer := (from.Type == parquet.Int32 || from.Type == parquet.Int64) && (plain || from.Logical.Kind == parquet.LogicalInteger)
	bytes := from.Type == parquet.ByteArray || from.Type == parquet.FixedLenByteArray
	switch of.Kind {
	case delta.Byte, delta.Short, delta.Integer, delta.Long:
		if integer {
			return integerConversion(to, from), nil
		}
	case delta.Double:
		if from.Type == parquet.Float || integer && from.Type == parquet.Int32 && !from.Logical.Unsigned {
			return toDouble(from), nil
		}
	case delta.String, delta.Binary:
		if from.Type == parquet.FixedLenByteArray && from.Logical.Kind != parquet.LogicalDecimal {
			return eachValue(func(_, value []byte) ([]byte, error) { return value, nil }), nil
		}
	case delta.Decimal:
		scaled := from.Logical.Kind == parquet.LogicalDecimal && (bytes || from.Type == parquet.Int32 || from.Type == parquet.Int64)
		if (scaled || integer) && from.Logical.Scale <= of.Scale && from.Logical.Scale >= 0 {
			return decimalConversion(to, from), nil
		}
		return nil, errMismatch(of, from)
	case delta.Timestamp, delta.TimestampNTZ:
		if convert, ok := timestampConversion(to, from); ok {
			return convert, nil
		}
		return nil, errMismatch(of, from)
	}
	meansTheSame := plain || from.Logical.Kind == to.Logical.Kind || bytes && from.Logical.Kind != parquet.LogicalDecimal
	if from.Type != to.Type || !meansTheSame {
		return nil, errMismatch(of, from)
	}
	return nil, nil
}

// CheckRange returns an error if the bounds of a shape's column fit its physical type but not its logical one.
// Readers would wrap such values round, or drop them.
func CheckRange(column *parquet.Column, bounds *parquet.Bounds) error {
	logical := column.Logical
	if !bounds.Usable() || logical.Kind != parquet.LogicalDecimal && logical.Kind != parquet.LogicalInteger {
		return nil
	}
	for _, value := range [][]byte{bounds.Min, bounds.Max} {
		if logical.Kind == parquet.LogicalDecimal && unscaled(value, column.Type).CmpAbs(powerOfTen(logical.Precision)) >= 0 ||
			logical.Kind == parquet.LogicalInteger && parquet.Integer(value)>>(logical.Bits-1) != parquet.Integer(value)>>63 {
			return fmt.Errorf("column %s: %w", column, errOutOfRange)
		}
	}
	return nil
}

func unscaled(decimal []byte, physical parquet.PhysicalType) *big.Int {
	if physical == parquet.FixedLenByteArray {
		return fromTwosComplement(decimal)
	}
	return big.NewInt(parquet.Integer(decimal))
}

// eachValue converts with a function that may build its result in the scratch bytes that it is given.
func eachValue(convert func(scratch, value []byte) ([]byte, error)) parquet.Conversion {
	return func(to, from *parquet.Values) error {
		scratch := make([]byte, to.Width)
		for i := range from.Len() {
			value, err := convert(scratch, from.At(i))
			if err != nil {
				return err
			}
			to.Append(value)
		}
		return nil
	}
}

// eachNumber converts to INT32 or INT64 with a function that reports whether its result is right.
func eachNumber(convert func(value []byte) (int64, bool)) parquet.Conversion {
	return func(to, from *parquet.Values) error {
		to.Data = slices.Grow(to.Data, from.Len()*to.Width+8)
		for i := range from.Len() {
			number, ok := convert(from.At(i))
			if !ok || to.Width == 4 && number != int64(int32(number)) {
				return errOutOfRange
			}
			to.Data = binary.LittleEndian.AppendUint64(to.Data, uint64(number))[:len(to.Data)+to.Width]
		}
		return nil
	}
}

func integerConversion(to, from *parquet.Node) parquet.Conversion {
	unsigned := from.Logical.Unsigned
	if from.Type == to.Type && !unsigned {
		return nil
	}
	return eachNumber(func(value []byte) (int64, bool) {
		number := parquet.Integer(value)
		if unsigned && len(value) == 4 {
			number = int64(uint32(number))
		}
		return number, number >= 0 || !unsigned
	})
}

func toDouble(from *parquet.Node) parquet.Conversion {
	return eachNumber(func(value []byte) (int64, bool) {
		double := float64(parquet.Integer(value))
		if from.Type == parquet.Float {
			double = float64(parquet.View[float32](value)[0])
		}
		return int64(math.Float64bits(double)), true
	})
}

func timestampConversion(to, from *parquet.Node) (_ parquet.Conversion, ok bool) {
	kind, unit := from.Logical.Kind, from.Logical.Unit
	switch {
	case to.Type == parquet.Int96 || to.Logical.Kind == parquet.LogicalDate:
		return nil, from.Type == to.Type
	case from.Type == parquet.Int96:
		return eachNumber(func(value []byte) (int64, bool) { return parquet.Int96Micros(value), true }), true
	case kind == parquet.LogicalDate && from.Type == parquet.Int32 && !to.Logical.UTC:
		return eachNumber(func(value []byte) (int64, bool) { return multiply(parquet.Integer(value), parquet.MicrosPerDay) }), true
	case from.Type != parquet.Int64 || kind != parquet.LogicalTimestamp && kind != parquet.LogicalNone:
		return nil, false
	case unit == parquet.Millis:
		return eachNumber(func(value []byte) (int64, bool) { return multiply(parquet.Integer(value), 1000) }), true
	case unit == parquet.Nanos:
		// A Delta timestamp counts microseconds, so no reader of the table ever saw the rest.
		return eachNumber(func(value []byte) (int64, bool) { return parquet.Integer(value) / 1000, true }), true
	}
	return nil, unit == parquet.Micros || kind == parquet.LogicalNone
}

func multiply(a, b int64) (int64, bool) { return a * b, a*b/b == a }

func decimalConversion(to, from *parquet.Node) parquet.Conversion {
	shift, unsigned := to.Logical.Scale-from.Logical.Scale, from.Logical.Unsigned
	if shift == 0 && !unsigned && from.Type == to.Type && from.Column.Width() == to.Column.Width() {
		return nil
	}
	factor := powerOfTen(shift)
	return eachValue(func(out, value []byte) ([]byte, error) {
		var swapped [1 + 8]byte
		if from.Type == parquet.Int32 || from.Type == parquet.Int64 {
			value = swapped[1 : 1+copy(swapped[1:], value)]
			slices.Reverse(value)
			if unsigned {
				value = swapped[:1+len(value)]
			}
		}
		if shift > 0 {
			number := fromTwosComplement(value)
			value = twosComplement(number.Mul(number, factor))
		}
		return out, storeDecimal(out, value, to.Type)
	})
}

// storeDecimal fills out with a big-endian number in the layout of a physical type.
func storeDecimal(out, number []byte, physical parquet.PhysicalType) error {
	if !parquet.ResizeDecimal(out, number) {
		return errOutOfRange
	}
	if physical != parquet.FixedLenByteArray {
		slices.Reverse(out)
	}
	return nil
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

func byteRange(length int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*length)) }

func fromTwosComplement(value []byte) *big.Int {
	number := new(big.Int).SetBytes(value)
	if len(value) > 0 && value[0] >= 0x80 {
		number.Sub(number, byteRange(len(value)))
	}
	return number
}

func twosComplement(number *big.Int) []byte {
	value := make([]byte, number.BitLen()/8+1)
	if number.Sign() < 0 {
		number = new(big.Int).Add(number, byteRange(len(value)))
	}
	return number.FillBytes(value)
}
