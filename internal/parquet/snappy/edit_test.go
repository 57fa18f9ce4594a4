package snappy

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	reference "github.com/klauspost/compress/snappy"
)

func TestAnEditedStreamDecodesToItsEditedOutput(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var splicer Splicer
	for round := range 1500 {
		var values []byte
		for range 1 + random.IntN(2) {
			stream, _ := randomStream(random)
			decoded, _ := reference.DecodeStrict(nil, stream)
			places := make([]int, random.IntN(1<<random.IntN(7)), 65)
			for i := range places {
				places[i] = random.IntN(len(decoded) + 1)
			}
			slices.Sort(places)
			places = append(places, len(decoded))
			var edits []Edit
			done := 0
			for i, from := range places[:len(places)-1] {
				// Some texts are long enough to push an offset out of each of its widths.
				text := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(1+round%18)))
				edit := Edit{from, min(from+random.IntN(1<<random.IntN(10)), places[i+1]), text}
				edits, values, done = append(edits, edit), append(append(values, decoded[done:from]...), text...), edit.To
			}
			values = append(values, decoded[done:]...)
			splicer.AddEdited(stream, decoded, edits)
		}
		got, err := reference.DecodeStrict(nil, splicer.Encode(nil, []byte("levels"), nil))
		if err != nil || string(got) != "levels"+string(values) {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}
