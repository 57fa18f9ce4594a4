package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	reference "github.com/klauspost/compress/snappy"
)

// Levels and values share an alphabet, so that the values' copies often reach into the levels.
func TestSplicedTailsDecodeToTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	text := func(most int) []byte {
		letters := make([]byte, random.IntN(most))
		for i := range letters {
			letters[i] = byte(random.IntN(3))
		}
		return letters
	}
	var splicer Splicer
	var tail Tail
	spliced := 0
	for round := range 500 {
		levels, values := text(20), []byte{}
		for range 4 {
			sections, page, own := random.IntN(3), []byte{}, text(3000)
			for range sections {
				section := text(1 << random.IntN(10))
				page = append(binary.LittleEndian.AppendUint32(page, uint32(len(section))), section...)
			}
			page = append(page, own...)
			stream, decoded := reference.Encode(nil, page), make([]byte, len(page))
			if err := DecodeTail(decoded, stream, sections, &tail); err != nil || !bytes.Equal(decoded, page) {
				t.Fatalf("round %d: %v", round, err)
			}
			if tail.Size == len(own) && len(own) > 0 && random.IntN(4) > 0 {
				splicer.Add(&tail, stream, decoded)
				spliced++
			} else {
				splicer.AddText(own)
			}
			values = append(values, own...)
		}
		rest := text(50)
		body := slices.Concat(levels, values, rest)
		if got, err := reference.DecodeStrict(nil, splicer.Encode(nil, levels, rest)); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("round %d: %v", round, err)
		}
	}
	if spliced < 1000 && EditsQuickly { // The portable decoder finds no tails.
		t.Errorf("only %d tails were found", spliced)
	}
}
