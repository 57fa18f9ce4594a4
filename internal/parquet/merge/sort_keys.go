package merge

import "slices"

// keySorter holds the reusable buffers of a radix sort.
type keySorter struct {
	pairs, spare []uint64
	order        []uint32
}

// sort sorts keys in place, stably, and returns the original index of each.
func (k *keySorter) sort(keys []uint32) []uint32 {
	const digitBits = 11
	k.pairs = k.pairs[:0]
	k.spare = slices.Grow(k.spare[:0], len(keys))[:len(keys)]
	k.order = k.order[:0]
	for row, key := range keys {
		k.pairs = append(k.pairs, uint64(key)<<32|uint64(row))
	}
	for shift := 32; shift < 64; shift += digitBits {
		var next [1 << digitBits]uint32
		for _, pair := range k.pairs {
			next[pair>>shift%uint64(len(next))]++
		}
		var total uint32
		for digit, count := range next {
			next[digit] = total
			total += count
		}
		for _, pair := range k.pairs {
			place := &next[pair>>shift%uint64(len(next))]
			k.spare[*place] = pair
			*place++
		}
		k.pairs, k.spare = k.spare, k.pairs
	}
	for i, pair := range k.pairs {
		keys[i] = uint32(pair >> 32)
		k.order = append(k.order, uint32(pair))
	}
	return k.order
}
