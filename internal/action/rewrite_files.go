package action

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/scan"
)

// fileSet holds files by their paths in the log.
type fileSet map[string]fileFacts

type fileFacts struct {
	// rows counts the deleted ones too, and is negative if it is unknown.
	size, rows, deleted int64
	vOrdered            bool
}

const fileSetFields = delta.WithPath | delta.WithTags | delta.WithNumRecords

func (s fileSet) add(file *delta.Add) {
	s[strings.Clone(file.Path)] = fileFacts{file.Size, file.NumRecords, file.DeletedCount(), layout.ClassOf(file) == layout.VOrdered}
}

func (s fileSet) addAll(files []delta.Add) {
	for i := range files {
		s.add(&files[i])
	}
}

func filesAt(ctx context.Context, table delta.Table, version int64) (fileSet, error) {
	snapshot, err := table.SnapshotAt(ctx, version)
	if err != nil {
		return nil, err
	}
	files := fileSet{}
	return files, snapshot.Files(ctx, fileSetFields, func(file *delta.Add) error {
		files.add(file)
		return nil
	})
}

// where returns the files that pass a test.
func (s fileSet) where(keep func(path string, file fileFacts) bool) fileSet {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(path string, file fileFacts) bool { return !keep(path, file) })
	return kept
}

func (s fileSet) without(other fileSet) fileSet {
	return s.where(func(path string, file fileFacts) bool {
		same, found := other[path]
		return !found || same.deleted != file.deleted
	})
}

func (s fileSet) bytes() (total int64) {
	for _, file := range s {
		total += file.size
	}
	return total
}

func (s fileSet) shareOf(whole fileSet) float64 { return float64(s.bytes()) / float64(whole.bytes()) }

func (s fileSet) liveRows() (total int64) {
	for _, file := range s {
		total += file.rows - file.deleted
	}
	return total
}

// readFooters takes the rows and the mark of V-Order of some files from the files themselves.
func (s fileSet) readFooters(ctx context.Context, table delta.Table, paths []string) error {
	read := make([]fileFacts, len(paths))
	opener := &scan.Opener{Table: table}
	group, ctx := bug.WithContext(ctx)
	group.SetLimit(table.Parallelism())
	for i, path := range paths {
		group.Go(func() error {
			file := s[path]
			footer, err := opener.CheckedFooter(ctx, &delta.Add{Path: path, Size: file.size})
			if err != nil {
				path, _, _ = strings.Cut(path, "?") // A URL's query may hold a signature.
				return fmt.Errorf("read %s: %w", path, err)
			}
			file.rows = footer.Rows()
			file.vOrdered = file.vOrdered || scan.IsVOrdered(footer)
			read[i] = file
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, path := range paths {
		s[path] = read[i]
	}
	return nil
}

// shareWithoutVOrder is exact for the files that the log tags, and samples the footers of the others.
func (s fileSet) shareWithoutVOrder(ctx context.Context, table delta.Table) (float64, error) {
	lacks := func(_ string, file fileFacts) bool { return !file.vOrdered }
	untagged, sample := s.where(lacks), fileSet{}
	if untagged.bytes() == 0 {
		return 0, nil
	}
	paths := slices.Sorted(maps.Keys(untagged))
	for i := 0; i < len(paths); i += (len(paths) + facts.SampledFooters - 1) / facts.SampledFooters {
		sample[paths[i]] = s[paths[i]]
	}
	err := sample.readFooters(ctx, table, slices.Collect(maps.Keys(sample)))
	return untagged.shareOf(s) * sample.where(lacks).shareOf(sample), err
}
