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
	for shape, next := range map[string]func(first, last, change uint64) uint64{
		"scattered": func(first, _, change uint64) uint64 { return first ^ change },
		"rising":    func(_, last, change uint64) uint64 { return last + change },
		"repeating": func(_, last, change uint64) uint64 { return last + change*(random.Uint64N(5)/4) },
	} {
		direct := 0
		for width := range 65 {
			random = rand.New(rand.NewPCG(1, uint64(width)))
			var encoder LongsEncoder
			for _, count := range []int{5000, 5000, 1, 2} {
				values := append(make([]uint64, 0, count), random.Uint64())
				for i := range count - 1 {
					values = append(values, next(values[0], values[i], random.Uint64()>>(64-width)))
				}
				body, _ := binary.Append([]byte("levels")[:width%7], binary.LittleEndian, values)
				got := encoder.Encode(nil, body[:width%7], body[width%7:], values)
				if decoded, bad := reference.DecodeStrict(nil, got); bad != nil || !bytes.Equal(decoded, body) {
					t.Fatalf("%d %s values of %d bits: %v", count, shape, width, bad)
				}
				searched := Encode(nil, body[:width%7], body[width%7:])
				if count == 5000 && float64(len(got)) > 1.06*float64(len(searched)) {
					t.Errorf("%s values of %d bits take %d bytes instead of %d", shape, width, len(got), len(searched))
				}
				if count == 5000 && !bytes.Equal(got, searched) {
					direct++
				}
			}
		}
		if direct < 10 {
			t.Errorf("only %d %s pages were encoded without searching", direct, shape)
		}
	}
}

// A column can change after the page that chose its scheme.
func TestEverySchemeTakesAnyValuesOrDeclines(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 2000 {
		values := []uint64{random.Uint64()}
		for i := range random.IntN(40) {
			values = append(values, values[i]^random.Uint64()>>(round%65)>>(random.IntN(3)*random.IntN(64)))
		}
		body, _ := binary.Append(nil, binary.LittleEndian, values)
		encoder := LongsEncoder{pages: 1, chosen: []scheme{encodeScattered, encodeRising}[round%2]}
		if decoded, err := reference.DecodeStrict(nil, encoder.Encode(nil, nil, body, values)); err != nil || !bytes.Equal(decoded, body) {
			t.Fatalf("%x: %v", values, err)
		}
	}
}
