// Package facts does all the reading that a diagnosis needs. It keeps sums and samples, never lists of files.
package facts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain/iceberg"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/units"
)

// Table is what is known about one table.
type Table struct {
	Totals
	Profile
	Snapshot *delta.Snapshot
	Targets  policy.Targets
	Deep     bool
	// Fragmentation holds the small files that are worth merging.
	Fragmentation []layout.Fragmentation
	// Stragglers holds, by partition key, the plain small files that could be merged but are too few to be worth it.
	Stragglers map[string]layout.Tally
	// CannotRewrite says why the table's files may not be rewritten here, or is nil.
	CannotRewrite error

	Sizes       Sizes
	Deletions   Deletions
	Stats       Stats
	Footers     Footers
	History     History
	Reclaimable Reclaimable
	LogFaults   LogFaults
	// DanglingHint is the version that _last_checkpoint names, if the log has no such checkpoint and no later one.
	DanglingHint *int64
	// ExpiredLog is what a log clean-up would delete. It is left at zero where that is under MinExpiredLogFiles.
	ExpiredLog layout.Tally

	// flawed is told of single files, by several goroutines.
	flawed    func(*delta.Add, Flaws)
	spellings *delta.SpellingScreen
}

// Options say what is read.
type Options struct {
	Choices policy.Choices
	// Deep reads all statistics and footers, and lists the table's folder.
	Deep bool
	// Earlier, unless nil, is a snapshot of the table to update instead of reading the log afresh.
	Earlier *delta.Snapshot
	// Now is when ages are counted back from. Zero means the clock.
	Now time.Time
}

// Gather reads a table's log once, and then whatever else the options call for. Only a fault in the snapshot is an
// error: what else cannot be read is left out, with a note.
func Gather(ctx context.Context, table target.Table, options Options) (*Table, error) {
	known, err := open(ctx, table, options)
	if err != nil {
		return nil, err
	}
	known.DanglingHint = known.inspectLog(ctx)
	if known.CannotRewrite == nil {
		known.CannotRewrite = iceberg.CheckRewrite(ctx, known.Snapshot)
	}
	garbage := newGarbage(known, table)
	log := known.listLog(ctx)
	removes := known.Snapshot.NewRemoveScreen()
	known.readHistory(ctx, log, func(file *delta.Remove) {
		garbage.observeRemoved(file)
		removes.Observe(file)
	})

	fields := delta.WithSampledStats
	if options.Deep {
		fields = delta.WithStats
	}
	footers := newFooterReader(ctx, known)
	var clues layout.OrderClues
	err = known.scan(ctx, fields, func(file *delta.Add) {
		garbage.observeLive(file)
		footers.observe(file)
		clues.Observe(file)
	}, func(file *delta.Remove) error {
		garbage.observeRemoved(file)
		known.spellings.Observe(file.Path)
		return nil
	})
	if footers.finish(); err == nil {
		err = known.measureSkipping(ctx, &clues)
	}
	if err == nil {
		err = known.findLogFaults(ctx, removes)
	}
	if err != nil {
		return nil, err
	}
	known.traceGrowth()
	garbage.finish(ctx)
	known.findExpiredLog(ctx, log)
	return known, ctx.Err()
}

// GatherFiles reads only the live files, with all their statistics, and shows each to observe, which may be nil.
func GatherFiles(ctx context.Context, table target.Table, observe func(*delta.Add)) (*Table, error) {
	known, err := open(ctx, table, Options{})
	if err != nil {
		return nil, err
	}
	return known, known.scan(ctx, delta.WithStats, observe, nil)
}

func open(ctx context.Context, table target.Table, options Options) (*Table, error) {
	options.Now = cmp.Or(options.Now, time.Now())
	read := table.Snapshot
	if options.Earlier != nil {
		read = options.Earlier.Update
	}
	snapshot, err := read(ctx)
	if err != nil {
		return nil, err
	}
	return newTable(table, snapshot, options), nil
}

func newTable(table target.Table, snapshot *delta.Snapshot, options Options) *Table {
	known := &Table{
		Profile: Profile{
			Choices: options.Choices, Owner: table.Owner(), Now: cmp.Or(options.Now, time.Now()), Properties: map[string]string{}, Notes: []string{},
		},
		Snapshot:      snapshot,
		Targets:       options.Choices.For(&snapshot.Metadata),
		Deep:          options.Deep,
		CannotRewrite: cmp.Or(table.CheckWritable(), snapshot.CheckSupported(delta.OpRewrite)),
		spellings:     snapshot.NewSpellingScreen(),
		flawed:        func(*delta.Add, Flaws) {},
	}
	maps.Copy(known.Properties, snapshot.Metadata.Configuration)
	return known
}

// scan is the one pass over the table's files.
func (t *Table) scan(
	ctx context.Context, fields delta.Fields, observe func(*delta.Add), tombstone func(*delta.Remove) error,
) (err error) {
	survey, sizes, partitions := layout.NewSurvey(t.Targets), newSizeCounter(t), newPartitionCounter(t)
	stats := newStatsReader(t.Snapshot)
	fields |= delta.WithPath | delta.WithPartitionValues | delta.WithTags
	t.Totals, err = sum(ctx, t.Snapshot, fields, func(file *delta.Add) {
		survey.Observe(file)
		sizes.observe(file)
		partitions.observe(file)
		t.Deletions.observe(file)
		t.observePath(file)
		if flaw := t.Stats.observe(file, stats); flaw != 0 {
			t.flawed(file, flaw)
		}
		if observe != nil {
			observe(file)
		}
	}, tombstone)
	if err != nil {
		return err
	}
	t.TargetSize = t.Targets.FileSize(t.Bytes)
	t.Fragmentation = survey.Judge(t.TargetSize)
	sizes.finish()
	partitions.finish()
	if withStats := t.Files - t.Stats.Absent.Files - t.Stats.Withheld; t.Stats.Examined < withStats {
		t.note("Column statistics were examined for %s of %s; --deep examines all.",
			units.Number(t.Stats.Examined), units.Count(withStats, "file"))
	}
	if t.Stats.Withheld > 0 {
		t.note("Some bounds of %s are withheld on purpose, as for a NaN, so filters may have to read them.",
			units.Count(t.Stats.Withheld, "file"))
	}
	return nil
}

func (t *Table) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// Faults counts files that have something wrong with them, and keeps the first in order of path as an example.
type Faults struct {
	Files int64
	// Path is as the log spells it, and Detail says what is wrong with that file.
	Path, Detail string
}

func (f *Faults) add(path, detail string) {
	path, _, _ = strings.Cut(path, "?") // A URL's query may hold a signature.
	if f.Files++; f.Files == 1 || path < f.Path {
		f.Path, f.Detail = path, detail
	}
}
