package rewrite

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

// parseLiteral turns a value spelled as in the log's partition values into PLAIN bytes.
func parseLiteral(text string, of *delta.Type, to *parquet.Column) ([]byte, error) {
	var number int64
	var err error
	switch of.Kind {
	case delta.String, delta.Binary:
		return []byte(text), nil
	case delta.Decimal:
		return parseDecimal(text, to)
	case delta.Boolean:
		var truth bool
		if truth, err = strconv.ParseBool(text); truth {
			number = 1
		}
	case delta.Float, delta.Double:
		var float float64
		float, err = strconv.ParseFloat(text, 8*to.Width())
		if number = int64(math.Float64bits(float)); of.Kind == delta.Float {
			number = int64(math.Float32bits(float32(float)))
		}
	case delta.Date, delta.Timestamp, delta.TimestampNTZ:
		var at time.Time
		at, _, err = delta.ParseTime(text)
		if number = at.UnixMicro(); of.Kind == delta.Date {
			number = floorDivide(number, parquet.MicrosPerDay)
		}
	default:
		number, err = strconv.ParseInt(text, 10, 8*min(to.Width(), 8))
	}
	if to.Type == parquet.Int96 {
		return parquet.AppendInt96(nil, number), err
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(number))[:to.Width()], err
}

func parseDecimal(text string, to *parquet.Column) ([]byte, error) {
	number, ok := new(big.Rat).SetString(text)
	if !ok || !number.Mul(number, new(big.Rat).SetInt(powerOfTen(to.Logical.Scale))).IsInt() {
		return nil, fmt.Errorf("%q is not a decimal of scale %d", text, to.Logical.Scale)
	}
	value := make([]byte, to.Width())
	return value, storeDecimal(value, twosComplement(number.Num()), to.Type)
}
