package delta

import "math/bits"

// keySet is a set that is queried for every file of a checkpoint and contains few of them. A one-bit filter answers
// most queries without the cache misses of a map.
type keySet struct {
	keys  map[fileKey]struct{}
	sieve []uint64
}

func newKeySet(capacity int) keySet {
	// At least 16 bits for each key, in a power of two of words.
	return keySet{make(map[fileKey]struct{}, capacity), make([]uint64, 1<<bits.Len(uint(capacity/4)))}
}

func (s keySet) place(key fileKey) (word *uint64, bit uint64) {
	return &s.sieve[key.Hi&uint64(len(s.sieve)-1)], 1 << (key.Lo % 64)
}

// add inserts a key, and reports whether it is new.
func (s keySet) add(key fileKey) bool {
	word, bit := s.place(key)
	before := len(s.keys)
	*word |= bit
	s.keys[key] = struct{}{}
	return len(s.keys) > before
}

func (s keySet) has(key fileKey) bool {
	if len(s.keys) == 0 {
		return false
	}
	if word, bit := s.place(key); *word&bit == 0 {
		return false
	}
	_, found := s.keys[key]
	return found
}
