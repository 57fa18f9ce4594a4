package delta

import (
	"regexp"
	"slices"
	"strconv"
)

// DeltaRSRelease is a release of delta-rs, whose Python package and crate are numbered apart.
type DeltaRSRelease struct{ python, crate []int }

// The first releases observed to be free of certain bugs.
var (
	// ReadsAbsentBounds treats an absent bound as unknown, and allows for truncated timestamps.
	ReadsAbsentBounds = DeltaRSRelease{python: []int{1, 6}, crate: []int{0, 32}}
	// ReadsQuotedStatsColumns opens a table whose delta.dataSkippingStatsColumns has backquotes or dots.
	ReadsQuotedStatsColumns = DeltaRSRelease{python: []int{0, 25}, crate: []int{0, 25}}
)

var deltaRSVersion = regexp.MustCompile(`^delta-rs[.:](py-)?(\d+)\.(\d+)`)

// EarlierWriter returns the engineInfo of the last of the commits that was made by a delta-rs release before r, or "".
func (r DeltaRSRelease) EarlierWriter(commits []Commit) string {
	for i := range slices.Backward(commits) {
		match := deltaRSVersion.FindStringSubmatch(commits[i].EngineInfo)
		if match == nil {
			continue
		}
		major, _ := strconv.Atoi(match[2]) // Too many digits give the largest number.
		minor, _ := strconv.Atoi(match[3])
		release := r.crate
		if match[1] != "" {
			release = r.python
		}
		if slices.Compare([]int{major, minor}, release) < 0 {
			return commits[i].EngineInfo
		}
	}
	return ""
}
