package delta

import (
	"context"

	"github.com/laketune/laketune/internal/parquet"
)

// WithSampledStats is WithNumRecords for every file, and WithStats for the first files of each part of the log and
// an even few of the rest, leaving out commits that would have to be read again.
const WithSampledStats = AllFields + 1

// samplesStats says whether the live file at a position belongs to the sample.
func (c *scan) samplesStats(position int64) bool {
	return c.wants(WithStats) || c.wants(WithSampledStats) && (position < 1024 || position%256 == 0)
}

// Recent gives the earlier commits that it is asked to read, whose removes it visits, and then the replayed ones.
// With an error it still gives the replayed ones.
func (s *Snapshot) Recent(ctx context.Context, earlier []LogFile, visit func(*Remove)) ([]Commit, error) {
	commits, err := s.Table.readCommits(ctx, earlier, func(found *actions) error {
		for i := range found.files {
			if found.files[i].removed {
				visit(&found.files[i].Remove)
			}
		}
		return nil
	})
	if err != nil {
		return s.Commits, err
	}
	return append(commits, s.Commits...), nil
}

// FooterBound spells a bound from a Parquet footer as the log's statistics would.
// It returns nothing for a bound that it cannot be sure of.
func FooterBound(kind *Type, column *parquet.Column, value []byte) []byte {
	width, fixed := map[parquet.PhysicalType]int{
		parquet.Boolean: 1, parquet.Int32: 4, parquet.Float: 4, parquet.Int64: 8, parquet.Double: 8,
	}[column.Type]
	if value == nil || fixed && len(value) != width || column.Type == parquet.Int96 || column.Logical.Unsigned {
		return nil
	}
	return appendBound(nil, kind, column, value)
}
