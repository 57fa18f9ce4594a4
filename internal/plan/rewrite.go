package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
)

// partitionWork is one partition's part of a rewrite.
type partitionWork struct {
	values map[string]*string
	layout.Merge
}

func (w partitionWork) key() string { return (&delta.Add{PartitionValues: w.values}).PartitionKey() }

// Choose settles a rewrite from the bins that the rules make of a table, and gives the paths of its files. It defers
// those in the hot zone. Unless approved is nil, it takes no more from any partition than that step did, oldest first.
func (s *Step) Choose(bins [][]delta.Add, rules layout.Rules, hot HotZone, approved *Step) map[string]bool {
	var cold []delta.Add
	deferred := Deferral{Reason: hot.reason}
	for _, bin := range bins {
		for i := range bin {
			switch file := &bin[i]; {
			case !s.covers(file.PartitionKey()):
			case hot.holds(file) && !s.rescues(file):
				deferred.Count(file.Size)
			default:
				cold = append(cold, *file)
			}
		}
	}
	if approved != nil {
		cold = approved.within(cold)
	}
	offered := map[string]bool{}
	for i := range cold {
		offered[cold[i].Path] = true
	}
	bins = rules.Narrow(bins, func(file *delta.Add) bool { return offered[file.Path] })
	paths, work := map[string]bool{}, map[string]partitionWork{}
	for _, bin := range bins {
		key, merge := bin[0].PartitionKey(), layout.Estimate([][]delta.Add{bin}, rules.Target)
		merge.Add(work[key].Tally)
		merge.Outputs += work[key].Outputs
		work[key] = partitionWork{bin[0].PartitionValues, merge}
		for i := range bin {
			paths[bin[i].Path] = true
		}
	}
	s.work = nil
	for _, key := range slices.Sorted(maps.Keys(work)) {
		s.work = append(s.work, work[key])
	}
	s.sumWork()
	if deferred.Files > 0 {
		s.Deferred = &deferred
		s.benefit *= float64(s.Files) / float64(s.Files+deferred.Files)
		if s.Files == 0 {
			s.Held = "its files are deferred"
		}
	}
	return paths
}

// rescues reports whether the step moves a file whose rows the next MERGE, UPDATE or DELETE would double. A conflict
// with that statement is the lesser harm.
func (s *Step) rescues(file *delta.Add) bool {
	return slices.Contains(s.Flaws(nil), finding.UnsafePath) && !delta.SurvivesDeltaRS(file.Path)
}

// within keeps the first files of each partition that fit the step's figures for it.
func (s *Step) within(files []delta.Add) []delta.Add {
	room := map[string]layout.Tally{}
	for _, work := range s.work {
		room[work.key()] = work.Tally
	}
	return slices.DeleteFunc(files, func(file delta.Add) bool {
		left := room[file.PartitionKey()]
		if left.Files == 0 || left.Bytes < file.Size {
			return true
		}
		room[file.PartitionKey()] = layout.Tally{Files: left.Files - 1, Bytes: left.Bytes - file.Size}
		return false
	})
}

func (s *Step) sumWork() {
	s.Files, s.Bytes, s.ExpectedFiles = 0, 0, 0
	for _, work := range s.work {
		s.Files, s.Bytes, s.ExpectedFiles = s.Files+work.Files, s.Bytes+work.Bytes, s.ExpectedFiles+work.Outputs
	}
}

// split divides a rewrite into the part that a budget has room for and the rest. The partitions with the smallest
// files go first. One that is too large is taken in part, or a large table would never be started on.
func (s Step) split(room *allowance) (now, later Step) {
	now, later = s, s
	now.work, later.work, later.Deferred = nil, nil, nil
	meanSize := func(w partitionWork) int64 { return w.Bytes / w.Files }
	smallestFirst := func(a, b partitionWork) int { return cmp.Compare(meanSize(a), meanSize(b)) }
	for _, work := range slices.SortedStableFunc(slices.Values(s.work), smallestFirst) {
		part := work
		if share := room.share(work.Bytes, rewriteSeconds(s.Location, work.Tally)); share < 1 {
			part.Files, part.Bytes = int64(share*float64(work.Files)), int64(share*float64(work.Bytes))
			part.Outputs = max(1, int64(share*float64(work.Outputs)))
			if part.Files < s.fewestFiles() {
				later.work = append(later.work, work)
				continue
			}
			work.Add(layout.Tally{Files: -part.Files, Bytes: -part.Bytes})
			work.Outputs = max(1, work.Outputs-part.Outputs)
			later.work = append(later.work, work)
		}
		room.spend(part.Bytes, rewriteSeconds(s.Location, part.Tally))
		now.work = append(now.work, part)
	}
	now.sumWork()
	later.sumWork()
	return now, later
}

// fewestFiles is how many files of a partition it takes to gain anything.
func (s Step) fewestFiles() int64 {
	if s.Action == finding.Purge {
		return 1
	}
	return 2
}
