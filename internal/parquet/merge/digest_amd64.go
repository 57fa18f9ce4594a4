//go:build !purego

package merge

import (
	"unsafe"

	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/vector"
)

// With AVX2, each half of a value's hash is NH, from UMAC (Black and others, 1999): the value's 32-bit words, each plus
// a word of the key, are multiplied in pairs and summed. Under two keys, unlike values collide about once in 2^62.
// The key's words are odd, so that values of four bytes never do.

// addWide reports whether it has hashed the values.
func (h *columnHasher) addWide(sums []hash, values *parquet.Values) bool {
	sums = sums[:values.Len()]
	switch {
	case !vector.Wide || len(sums) == 0:
		return false
	case values.Width == 4:
		addWords(sums, &values.Data[0], &h.words)
	case values.Width == 8:
		addLongs(sums, &values.Data[0], &h.words)
	case values.Width == 0:
		h.addArrays(sums, values)
	default:
		return false
	}
	return true
}

// addArrays hashes a short array with its length, padded with zeros, which needs no branch on the length.
func (h *columnHasher) addArrays(sums []hash, values *parquet.Values) {
	for i := 0; i < len(sums); {
		offsets := values.Offsets[i : len(sums)+1]
		switch array := values.Data[offsets[0]:offsets[1]]; {
		case len(array) > shortArray:
			sums[i].add(h.hashBytes(values.At(i)))
			i++
		case int(offsets[0])+shortArray <= len(values.Data):
			i += addShortArrays(sums[i:], &values.Data[0], &offsets[0], len(values.Data)-shortArray, &h.words)
		default:
			var padded [shortArray]byte
			alone := [...]uint32{0, uint32(copy(padded[:], array))}
			i += addShortArrays(sums[i:i+1], &padded[0], &alone[0], 0, &h.words)
		}
	}
}

func addIndexed(sums []hash, indices []uint32, entries []hash) {
	vector.MustIndex(indices, len(entries))
	done := 0
	if vector.Wide {
		done = len(indices) &^ 3
		addEntries(sums[:done], unsafe.SliceData(indices), unsafe.SliceData(entries))
	}
	addIndexedPlainly(sums[done:], indices[done:], entries)
}

//go:noescape
func addWords(sums []hash, values *byte, key *wordKey)

//go:noescape
func addLongs(sums []hash, values *byte, key *wordKey)

// addShortArrays stops before an array that is not short, or that starts after lastStart.
//
//go:noescape
func addShortArrays(sums []hash, data *byte, offsets *uint32, lastStart int, key *wordKey) (done int)

// addEntries takes a multiple of four.
//
//go:noescape
func addEntries(sums []hash, indices *uint32, entries *hash)
