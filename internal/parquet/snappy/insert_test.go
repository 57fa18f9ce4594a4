package snappy

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	reference "github.com/klauspost/compress/snappy"
)

func TestAStreamWithInsertionsDecodesToItsOutputWithThem(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var splicer Splicer
	for round := range 1500 {
		var body []byte
		for range 1 + random.IntN(2) {
			stream, _ := randomStream(random)
			decoded, _ := reference.DecodeStrict(nil, stream)
			insertions := make([]Insertion, random.IntN(1<<random.IntN(7)))
			for i := range insertions {
				// Some are long enough to push an offset out of each of its widths.
				text := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(1+round%18)))
				insertions[i] = Insertion{random.IntN(len(decoded) + 1), text}
			}
			slices.SortStableFunc(insertions, func(a, b Insertion) int { return a.At - b.At })
			splicer.AddWith(len(body), stream, decoded, insertions)
			done := 0
			for _, insertion := range insertions {
				body, done = append(append(body, decoded[done:insertion.At]...), insertion.Text...), insertion.At
			}
			body = append(body, decoded[done:]...)
		}
		if got, err := reference.DecodeStrict(nil, splicer.Encode(nil, []byte("levels"), body)); err != nil || string(got) != "levels"+string(body) {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}
