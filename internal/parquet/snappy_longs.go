package parquet

import (
	"encoding/binary"
	"math/bits"
)

// Most 64-bit columns (keys, amounts, times) vary only in their low bytes. For those, a Snappy stream that spells each
// value as its low bytes and a copy of the previous value's high ones is about as short as a searched one. It is
// several times faster to make, and faster to read, since every value takes the same branches.

// The tags of Snappy's format.
const (
	snappyLongLiteral = 63 << 2 // followed by four bytes of length-1
	snappyShortCopy   = 1       // of 4 to 11 bytes, followed by one byte of offset
	snappyLeastCopy   = 4
)

// longsEncoder decides whether a column's pages are spelled that way.
type longsEncoder struct {
	pages int
	// searchedShare is the size, against their plain size, to which searching shrank the last page that was tried.
	searchedShare float64
}

const (
	trialInterval = 32
	// allowedExcess is how much longer than a searched page one may be.
	allowedExcess = 1.1
)

// compress takes a page's body that ends in the values.
func (e *longsEncoder) compress(buf, body []byte, values []uint64) (_ []byte, err error) {
	if e.pages++; e.pages%trialInterval == 1 {
		buf, err = Snappy.compress(buf, body)
		e.searchedShare = float64(len(buf)) / float64(len(body))
		return buf, err
	}
	varying := varyingBytes(values)
	if 8-varying < snappyLeastCopy || float64(varying+3) > 8*e.searchedShare*allowedExcess {
		return Snappy.compress(buf, body)
	}
	return appendLongs(buf[:0], body, values, varying), nil
}

// varyingBytes counts, from the lowest, the bytes in which the values differ, and at least one.
func varyingBytes(values []uint64) int {
	differences := uint64(1)
	for _, value := range values {
		differences |= value ^ values[0]
	}
	return (bits.Len64(differences) + 7) / 8
}

func appendLongs(buf, body []byte, values []uint64, varying int) []byte {
	rest := values[1:]
	head := body[:len(body)-8*len(rest)]
	buf = append(binary.AppendUvarint(buf, uint64(len(body))), snappyLongLiteral)
	buf = append(binary.LittleEndian.AppendUint32(buf, uint32(len(head)-1)), head...)

	stride, mask := varying+3, uint64(1)<<(8*varying)-1
	copyHigh := uint64(snappyShortCopy | (8-varying-snappyLeastCopy)<<2 | 8<<8)
	tags := uint64(varying-1)<<2 | copyHigh<<(8*(1+varying))
	buf, out := extend(buf, stride*len(rest)+8)
	for i, value := range rest {
		binary.LittleEndian.PutUint64(out[i*stride:], tags|value&mask<<8)
	}
	return buf[:len(buf)-8]
}
