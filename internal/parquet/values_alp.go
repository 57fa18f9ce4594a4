package parquet

import (
	"encoding/binary"

	"github.com/laketune/laketune/internal/refusal"
)

const alpHeaderBytes = 7

// The format demands the correctly rounded values of these literals, in the column's own type.
var (
	alpFloats = alpPowers[float32]{
		positive: []float32{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10},
		negative: []float32{1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10},
	}
	alpDoubles = alpPowers[float64]{
		positive: []float64{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18},
		negative: []float64{
			1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16, 1e-17, 1e-18,
		},
	}
)

type alpPowers[F float32 | float64] struct{ positive, negative []F }

var errBadALP = corrupt("an ALP-encoded page is damaged")

// alp reads floating-point values that are stored as scaled integers, in vectors.
func (d *valueDecoder) alp(data []byte, count int) error {
	if len(data) < alpHeaderBytes {
		return errBadALP
	}
	mode, integerEncoding, logSize := data[0], data[1], data[2]
	if mode != 0 || integerEncoding != 0 {
		return refusal.New("it uses a variant of the ALP encoding (mode %d, integers %d) that laketune cannot read", mode, integerEncoding)
	}
	if logSize < 3 || logSize > 15 || Integer(data[3:alpHeaderBytes]) != int64(count) {
		return errBadALP
	}
	data = data[alpHeaderBytes:]
	width := d.own.Width
	size := 1 << logSize
	if vectors := (count + size - 1) / size; 4*vectors > len(data) {
		return errBadALP
	}
	d.own.Data = resize(d.own.Data, count*width)
	for first := 0; first < count; first += size {
		offset := int(binary.LittleEndian.Uint32(data[4*(first/size):]))
		if offset > len(data) {
			return errBadALP
		}
		out := d.own.Data[first*width : min(first+size, count)*width]
		d.integers = resize(d.integers, len(out)/width)
		var err error
		if width == 4 {
			err = decodeALPVector[float32, int32](out, data[offset:], d.integers, alpFloats)
		} else {
			err = decodeALPVector[float64, int64](out, data[offset:], d.integers, alpDoubles)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decodeALPVector fills out with PLAIN values. integers is scratch space with one element per value.
func decodeALPVector[F float32 | float64, I int32 | int64](out, data []byte, integers []uint64, powers alpPowers[F]) error {
	width := len(out) / len(integers)
	if len(data) < 5+width {
		return errBadALP
	}
	exponent := int(data[0])
	factor := int(data[1])
	exceptions := int(binary.LittleEndian.Uint16(data[2:]))
	reference := I(Integer(data[4 : 4+width]))
	bitWidth := int(data[4+width])
	data = data[5+width:]
	packedBytes := (len(integers)*bitWidth + 7) / 8
	if exponent >= len(powers.negative) || factor > exponent || bitWidth > 8*width || packedBytes+exceptions*(2+width) > len(data) {
		return errBadALP
	}
	if bitWidth == 0 {
		clear(integers)
	} else {
		unpack(integers, data, bitWidth)
	}
	values := View[F](out)
	for i, integer := range integers {
		// The conversion rounds the first product, as the format demands.
		values[i] = F(F(reference+I(integer))*powers.positive[factor]) * powers.negative[exponent]
	}
	positions := data[packedBytes:]
	originals := data[packedBytes+2*exceptions:]
	for i := range exceptions {
		position := int(binary.LittleEndian.Uint16(positions[2*i:]))
		if position >= len(values) {
			return errBadALP
		}
		copy(out[position*width:], originals[i*width:][:width])
	}
	return nil
}
