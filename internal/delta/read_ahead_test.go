package delta

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestReadAheadGivesTheSourcesBytesOrAnError(t *testing.T) {
	content := make([]byte, 2*laterWindow+firstWindow+1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	random := rand.New(rand.NewPCG(1, 1))
	for _, stored := range []int{len(content), laterWindow} {
		ahead := newReadAhead(bytes.NewReader(content[:stored]), 7, int64(len(content)))
		for offset := 7; offset < len(content); {
			want := content[offset:min(offset+1+random.IntN(laterWindow/3), len(content))]
			got := make([]byte, len(want))
			n, err := ahead.ReadAt(got, int64(offset))
			if !bytes.Equal(got[:n], want[:n]) || n < len(want) && (err == nil || stored == len(content)) {
				t.Fatalf("reading %d bytes at %d of %d gave %d, %v", len(want), offset, stored, n, err)
			}
			offset = max(7, offset+len(want)+random.IntN(2000)-1000)
		}
	}
}
