package merge

func addIndexed(sums []hash, indices []uint32, entries []hash) {
	if len(indices) > 0 && !addEntries(&sums[:len(indices)][0], indices, entries) {
		panic("an index lies outside its dictionary")
	}
}

// addEntries adds both halves of a hash with one instruction.
//
//go:noescape
func addEntries(sums *hash, indices []uint32, entries []hash) (inBounds bool)
