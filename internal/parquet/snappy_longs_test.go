package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
)

func TestLongsAreValidSnappyAndNeverMuchLarger(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	spelled := 0
	for width := range 65 {
		var encoder longsEncoder
		for _, count := range []int{5000, 5000, 1, 2} {
			base, values := random.Uint64(), make([]uint64, count)
			for i := range values {
				values[i] = base ^ random.Uint64()>>(64-width)
			}
			body := append([]byte("levels")[:width%7], reinterpret[byte](values)...)
			got, err := encoder.compress(nil, body, values)
			if decoded, bad := snappy.DecodeStrict(nil, got); err != nil || bad != nil || !bytes.Equal(decoded, body) {
				t.Fatalf("%d values of %d bits: %v, %v", count, width, err, bad)
			}
			searched, _ := Snappy.compress(nil, body)
			if count == 5000 && float64(len(got)) > 1.12*float64(len(searched)) {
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
