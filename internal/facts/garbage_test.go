package facts

import "testing"

func TestAHashListKeepsEveryBlock(t *testing.T) {
	var list hashList
	for hash := range uint64(150_000) {
		list.add(hash)
	}
	for _, hash := range []uint64{0, 65_535, 65_536, 131_072, 149_999, 150_000} {
		if got := list.contains(hash); got != (hash < 150_000) {
			t.Errorf("contains(%d) is %v", hash, got)
		}
	}
}
