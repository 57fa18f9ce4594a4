package run

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain/symlink"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/writers"
)

// OptimizeOptions say which files to rewrite, and how.
type OptimizeOptions struct {
	Choices policy.Choices
	// Where and Partitions, a set of partition keys, each narrow the work unless they are nil.
	Where      *sql.Predicate
	Partitions map[string]bool
	// Paths, unless nil, holds the only files that may be taken.
	Paths map[string]bool
	// Purge rewrites the files that hold deleted rows or dropped columns, instead of compacting.
	Purge bool
	// ZOrder gives the logical path of each column to sort by. Full sorts files that are sorted already, too.
	ZOrder [][]string
	Full   bool
	// sortsNew says whether files are taken just for not being sorted yet. If nil, that holds for a Z-order that is
	// asked for and for a clustered table.
	sortsNew *bool
	// flawed holds the paths of files to rewrite whatever their size.
	flawed map[string]bool
	// incorrect holds those of them that can make an engine's answers wrong. They are rewritten even if they grow.
	incorrect  map[string]bool
	CountsOnly bool
	DryRun     bool
	// VOrder asks for V-Order in every file of the partitions, but for the tolerated share of their bytes.
	// Only OptimizeAnywhere heeds it.
	VOrder         bool
	toleratedShare float64
	// admit, unless nil, may stop the work once its files are chosen.
	admit func(selection) error
	// selected, unless nil, is what these options chose a moment ago. It serves until there is a conflict.
	selected *selection
}

// maxConflicts is how often the work is planned anew after another writer has changed its files.
const maxConflicts = 5

// Optimize compacts, purges or sorts a table. Even with an error, the result holds what was committed.
func (r Runner) Optimize(ctx context.Context, table target.Table, options OptimizeOptions) (OptimizeResult, error) {
	started := time.Now()
	job := optimization{
		Runner: r, table: table, options: options,
		result:   OptimizeResult{Subject: table.Subject(), Rows: new(int64), Dropped: []string{}, DryRun: options.DryRun},
		id:       uuid.NewString(),
		written:  map[string]delta.Add{},
		declined: map[string]declinedFile{},
		tried:    map[binID]bool{},
	}
	err := job.attempt(ctx)
	for conflicts := 0; errors.Is(err, delta.ErrConflict) && conflicts < maxConflicts; conflicts++ {
		err = job.attempt(ctx)
	}
	if err == nil && job.result.FilesRemoved > 0 && !options.DryRun {
		job.result.After, err = measure(ctx, table)
	} else if err == nil && !options.DryRun {
		job.result.After = &job.selection.totals
	}
	job.result.LeftAlone = job.leftAlone()
	job.result.Seconds = time.Since(started).Seconds()
	return job.result, err
}

// optimization is one call of Optimize.
type optimization struct {
	Runner
	table     target.Table
	options   OptimizeOptions
	result    OptimizeResult
	selection selection
	guard     *writers.Guard
	// id tells the files that this call sorts from all others.
	id string
	// written holds the files that we added and have not removed again, by path.
	written map[string]delta.Add
	// declined holds the files of other writers that the engine would not rewrite, by path.
	declined map[string]declinedFile
	// tried holds the bins that the engine has dealt with.
	tried map[binID]bool
}

type declinedFile struct {
	file   delta.Add
	reason string
}

// choose selects files from the latest version, unless the caller has just done so.
func (o *optimization) choose(ctx context.Context) error {
	if given := o.options.selected; given != nil {
		o.selection, o.options.selected = *given, nil
		o.selection.rules.Run = o.id
		return checkSafe(o.table, given.snapshot, delta.OpRewrite)
	}
	snapshot, err := openFor(ctx, o.table, delta.OpRewrite)
	if err == nil {
		o.selection, err = selectFiles(ctx, snapshot, o.options, o.id)
	}
	return err
}

// attempt chooses files and rewrites them.
func (o *optimization) attempt(ctx context.Context) error {
	if err := o.choose(ctx); err != nil {
		return err
	}
	snapshot := o.selection.snapshot
	if o.options.admit != nil {
		if err := o.options.admit(o.selection); err != nil {
			return err
		}
	}
	if o.result.Before == nil {
		o.result.Before = new(o.selection.totals)
	}
	if o.result.FilesRemoved == 0 {
		o.result.Version = snapshot.Version
	}
	o.result.TargetSize = o.selection.rules.Target
	o.result.SortedBy = append([]string{}, o.selection.rules.Orders.Table.Names()...)
	if o.options.DryRun {
		o.estimate()
		return nil
	}
	if len(o.selection.bins) == 0 && len(o.written) == 0 {
		return nil
	}
	if err := o.watchWriters(ctx, snapshot); err != nil {
		return err
	}
	if err := o.rewrite(ctx, snapshot, o.selection.bins); err != nil {
		return err
	}
	return o.mergeRemainders(ctx)
}

// watchWriters returns a refusal if another writer would keep the work from being committed safely.
func (o *optimization) watchWriters(ctx context.Context, snapshot *delta.Snapshot) (err error) {
	o.guard, err = writers.Watch(ctx, snapshot)
	if err != nil {
		return err
	}
	return o.guard.Check()
}

func (o *optimization) rewrite(ctx context.Context, snapshot *delta.Snapshot, bins [][]delta.Add) error {
	if len(bins) == 0 {
		return nil
	}
	size := o.selection.rules.Target
	advance, finish := o.Progress.Start("rewriting "+o.table.Name, layout.Estimate(bins, size).Bytes)
	defer finish()
	operation, parameters := o.options.commitInfo(o.selection.rules.Orders.Table)
	done, err := rewrite.Run(ctx, snapshot, bins, rewrite.Options{
		TargetSize: size, RowGroupRows: o.selection.rowGroupRows, CountsOnly: o.options.CountsOnly, Budget: o.Budget,
		Rules: o.selection.rules, Operation: operation, Parameters: parameters, Progress: advance,
		MustNotGrow: o.options.mustNotGrow(&o.selection), BeforeCommit: o.guard.Protect,
	})
	o.record(done)
	o.recordDeclined(bins, done.LeftAlone)
	if err == nil {
		for _, bin := range bins {
			o.tried[identify(bin)] = true
		}
	}
	// Some batches may have been committed even if there is an error.
	if stale := symlink.Follow(ctx, snapshot, o.table.SparkPath(), done.Removed, done.Added); stale != nil {
		return stale
	}
	return err
}

// commitInfo describes the work in the log as Spark would.
func (o OptimizeOptions) commitInfo(order *layout.Order) (operation string, parameters map[string]string) {
	predicates := []string{}
	if o.Where != nil {
		predicates = append(predicates, o.Where.String())
	}
	predicate, _ := json.Marshal(predicates) // Strings always marshal.
	if o.Purge {
		return "REORG", map[string]string{"predicate": string(predicate), "applyPurge": "true"}
	}
	parameters = map[string]string{"predicate": string(predicate), "zOrderBy": "[]", "clusterBy": "[]", "auto": "false"}
	if order != nil && order.Liquid {
		parameters["clusterBy"], parameters["isFull"] = order.NamesJSON(), strconv.FormatBool(o.Full)
	} else {
		parameters["zOrderBy"] = order.NamesJSON()
	}
	return "OPTIMIZE", parameters
}

func (o *optimization) record(done rewrite.Result) {
	result := &o.result
	if len(done.Removed) > 0 {
		result.Version = done.Version
	}
	for _, file := range done.Removed {
		delete(o.declined, file.Path)
		if _, ours := o.written[file.Path]; ours {
			delete(o.written, file.Path)
		} else {
			result.FilesRemoved++
			result.BytesRemoved += file.Size
		}
	}
	result.Dropped = append(result.Dropped, done.Dropped...)
	slices.Sort(result.Dropped)
	result.Dropped = slices.Compact(result.Dropped)
	for _, file := range done.Added {
		o.written[file.Path] = file
	}
	result.FilesAdded, result.BytesAdded, *result.Rows = int64(len(o.written)), 0, 0
	for _, file := range o.written {
		result.BytesAdded += file.Size
		*result.Rows += file.NumRecords
	}
}

func (o *optimization) recordDeclined(bins [][]delta.Add, leftAlone []rewrite.LeftAlone) {
	reasons := map[string]string{}
	for _, left := range leftAlone {
		reasons[left.Path] = left.Reason
	}
	for _, bin := range bins {
		for i := range bin {
			path := bin[i].Path
			if _, ours := o.written[path]; !ours && reasons[path] != "" {
				o.declined[path] = declinedFile{bin[i], reasons[path]}
			}
		}
	}
}

// estimate fills in the result of a dry run.
func (o *optimization) estimate() {
	result := &o.result
	merge := layout.Estimate(o.selection.bins, result.TargetSize)
	result.FilesRemoved, result.BytesRemoved, result.FilesAdded = merge.Files, merge.Bytes, merge.Outputs
	result.Files = make([]ListedFile, 0, merge.Files)
	for _, bin := range o.selection.bins {
		for _, file := range bin {
			result.Files = append(result.Files, ListedFile{file.Path, file.Size})
			result.BytesAdded += layout.LiveBytes(&file)
			if file.NumRecords < 0 {
				result.Rows = nil
			} else if result.Rows != nil {
				*result.Rows += file.NumRecords - file.DeletedCount()
			}
		}
	}
}

func (o *optimization) leftAlone() []LeftAlone {
	files := map[string]int64{}
	for class, tally := range o.selection.leftAlone {
		files[class.WhyLeftAlone()] += tally.Files
	}
	if o.selection.mismatched > 0 {
		files[reasonMismatched] = o.selection.mismatched
	}
	for _, declined := range o.declined {
		files[declined.reason]++
	}
	left := []LeftAlone{}
	for _, reason := range slices.Sorted(maps.Keys(files)) {
		left = append(left, LeftAlone{files[reason], reason})
	}
	return left
}

func measure(ctx context.Context, table target.Table) (*facts.Totals, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	totals, err := facts.Sum(ctx, snapshot, 0, nil)
	if err != nil {
		return nil, err
	}
	return &totals, nil
}
