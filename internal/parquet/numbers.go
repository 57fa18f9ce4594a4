package parquet

import "encoding/binary"

// Integer reads a PLAIN INT32 or INT64.
func Integer(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

// MicrosPerDay converts dates to timestamps.
const MicrosPerDay = 86_400_000_000

const julianDayOf1970 = 2440588

// Int96Micros converts an INT96 timestamp to microseconds since 1970. It avoids nanoseconds, which overflow in 2262.
func Int96Micros(value []byte) int64 {
	return (Integer(value[8:12])-julianDayOf1970)*MicrosPerDay + Integer(value[:8])/1000
}

// ResizeDecimal copies a big-endian two's-complement number into a slice of another length, and reports whether it
// fits.
func ResizeDecimal(to, from []byte) bool {
	var sign byte
	if len(from) > 0 {
		sign = byte(int8(from[0]) >> 7)
	}
	for ; len(from) > len(to); from = from[1:] {
		if from[0] != sign || (from[1]^sign)&0x80 != 0 {
			return false
		}
	}
	padding := len(to) - len(from)
	fill(to[:padding], sign)
	copy(to[padding:], from)
	return true
}

// AppendInt96 appends microseconds since 1970 as nanoseconds of a Julian day.
func AppendInt96(buf []byte, micros int64) []byte {
	micros += julianDayOf1970 * MicrosPerDay
	buf = binary.LittleEndian.AppendUint64(buf, uint64(micros%MicrosPerDay*1000))
	return binary.LittleEndian.AppendUint32(buf, uint32(micros/MicrosPerDay))
}
