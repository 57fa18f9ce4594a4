package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	reference "github.com/klauspost/compress/snappy"
)

func TestLongsAreValidSnappyAndNeverMuchLarger(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	spelled := 0
	for width := range 65 {
		var encoder LongsEncoder
		for _, count := range []int{5000, 5000, 1, 2} {
			base, values := random.Uint64(), make([]uint64, count)
			for i := range values {
				values[i] = base ^ random.Uint64()>>(64-width)
			}
			body, _ := binary.Append([]byte("levels")[:width%7], binary.LittleEndian, values)
			got := encoder.Encode(nil, body[:width%7], body[width%7:], values)
			if decoded, bad := reference.DecodeStrict(nil, got); bad != nil || !bytes.Equal(decoded, body) {
				t.Fatalf("%d values of %d bits: %v", count, width, bad)
			}
			searched := Encode(nil, body[:width%7], body[width%7:])
			if count == 5000 && float64(len(got)) > 1.06*float64(len(searched)) {
				t.Errorf("values of %d bits take %d bytes instead of %d", width, len(got), len(searched))
			}
			if !bytes.Equal(got, searched) {
				spelled++
			}
		}
	}
	if spelled < 10 {
		t.Errorf("only %d pages were spelled without searching", spelled)
	}
}
