package facts

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/laketune/laketune/internal/delta"
)

// sample draws files from a stream with a chance in proportion to their size, by priority sampling (Duffield, Lund
// and Thorup, 2007). Priorities come from the paths, so the order of the stream and repeats in it make no difference.
type sample struct {
	limit int
	// kept is in falling order of priority, and has room for the first file that is not drawn.
	kept []candidate
}

type candidate struct {
	file     *delta.Add
	priority float64
}

func (s *sample) offer(file *delta.Add) {
	uniform := (float64(xxh3.HashString(file.Path)>>11) + 1) / (1 << 53)
	priority := float64(max(file.Size, 1)) / uniform
	if len(s.kept) > s.limit && priority <= s.kept[s.limit].priority {
		return
	}
	at, repeated := slices.BinarySearchFunc(s.kept, priority, func(kept candidate, priority float64) int {
		return cmp.Compare(priority, kept.priority)
	})
	if !repeated {
		s.kept = slices.Insert(s.kept, at, candidate{file.Clone(), priority})
		s.kept = s.kept[:min(len(s.kept), s.limit+1)]
	}
}

// complete reports whether every file was drawn.
func (s *sample) complete() bool { return len(s.kept) <= s.limit }

// drawn yields each file with the number of files like it that it stands for.
func (s *sample) drawn(yield func(file *delta.Add, weight float64) bool) {
	var threshold float64
	if !s.complete() {
		threshold = s.kept[s.limit].priority
	}
	for _, kept := range s.kept[:min(len(s.kept), s.limit)] {
		if !yield(kept.file, max(1, threshold/float64(max(kept.file.Size, 1)))) {
			return
		}
	}
}
