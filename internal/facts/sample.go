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
	// totalBytes is the size of all the files offered, or 0 if unknown. If it is known, the weights are scaled to add
	// up to it.
	totalBytes int64
	// kept is in descending order of priority. It also holds the first file that is not drawn, which sets the
	// threshold.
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

// drawn yields each sampled file with the number of files that it represents.
func (s *sample) drawn(yield func(file *delta.Add, weight float64) bool) {
	drawn := s.kept[:min(len(s.kept), s.limit)]
	var threshold float64
	if !s.complete() {
		threshold = s.kept[s.limit].priority
	}
	// A file at or above the threshold was certain to be drawn. Each of the others represents the same number of bytes.
	bytesEach := threshold
	if s.totalBytes > 0 {
		rest, uncertain := s.totalBytes, len(drawn)
		for _, kept := range drawn {
			if float64(kept.file.Size) >= threshold {
				rest, uncertain = rest-kept.file.Size, uncertain-1
			}
		}
		bytesEach = float64(rest) / float64(max(uncertain, 1))
	}
	for _, kept := range drawn {
		weight := 1.0
		if size := float64(max(kept.file.Size, 1)); size < threshold {
			weight = max(1, bytesEach/size)
		}
		if !yield(kept.file, weight) {
			return
		}
	}
}
