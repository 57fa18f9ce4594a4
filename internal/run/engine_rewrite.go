package run

import (
	"context"
	"maps"
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/engine"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain/iceberg"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/target"
)

// delegatedRewrite is a job for Spark or Fabric, and what is expected of it.
type delegatedRewrite struct {
	job    engine.Job
	totals facts.Totals
	target int64
	// reach holds the files in the partitions that the job covers, and due those that any engine would rewrite.
	reach, due fileSet
	// small holds those that an engine may merge too, since it does not know which met an earlier target.
	small fileSet
	// openEnded says that the engine may find work that we cannot see.
	openEnded bool
	// wholly asks for V-Order in all of reach but for the tolerated share of its bytes, and not just in new files.
	wholly    bool
	tolerated float64
}

// maxNamedPartitions keeps a condition within the depth that Spark's parser takes.
const maxNamedPartitions = 100

func prepareRewrite(ctx context.Context, table target.Table, options OptimizeOptions, route plan.Route) (*delegatedRewrite, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := iceberg.CheckRewrite(ctx, snapshot); err != nil { // No engine's OPTIMIZE updates such metadata.
		return nil, err
	}
	targets, columns := options.Choices.For(&snapshot.Metadata), snapshot.PartitionFields()
	rules := layout.Rules{EarliestTarget: targets.EarliestFileSize, Purge: options.Purge}
	if err := options.askForOrder(snapshot, &rules); err != nil && !refusal.Is(err) { // What we refuse, the engine may know.
		return nil, err
	}
	clustered := snapshot.HasFeature("clustering") && !options.Purge
	if len(options.Partitions) > maxNamedPartitions || len(columns) == 0 || slices.ContainsFunc(columns, hasLooseLiterals) {
		options.Partitions = nil
	}
	inScope, err := options.scope(snapshot)
	if err != nil {
		return nil, err
	}
	work := &delegatedRewrite{
		reach: fileSet{}, due: fileSet{}, small: fileSet{}, wholly: options.VOrder && !options.Purge, tolerated: options.toleratedShare,
		openEnded: clustered || options.Purge && snapshot.MappingMode() != delta.MappingNone,
		job: engine.Job{
			Table: table, Metadata: &snapshot.Metadata, Action: finding.Optimize, ZOrder: options.ZOrder, Full: options.Full, VOrder: route.VOrder,
		},
	}
	partitions, narrowed := map[string][]delta.Add{}, false
	work.totals, err = facts.Sum(ctx, snapshot, fileSetFields|delta.WithPartitionValues, func(file *delta.Add) {
		if !inScope(file) {
			narrowed = true
			return
		}
		work.reach.add(file)
		partitions[file.PartitionKey()] = append(partitions[file.PartitionKey()], *file.Clone())
	})
	if err != nil {
		return nil, err
	}
	work.target = targets.FileSize(work.totals.Bytes)
	rules.Target = work.target
	var values []map[string]*string
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		values = append(values, partitions[key][0].PartitionValues)
		work.expect(partitions[key], rules, clustered && rules.Orders.Table != nil)
	}
	if options.Purge {
		work.job.Action = finding.Purge
	} else if route.Engine == finding.Spark || targets.Source != ownTargetSource(snapshot) {
		work.job.TargetSize = work.target
	}
	if options.Where != nil {
		work.job.Where = options.Where.Quoted(columns)
		work.job.InUTC = slices.ContainsFunc(columns, func(column delta.Field) bool { return column.Type.Kind == delta.Timestamp })
	} else if narrowed {
		work.job.Where = sql.InPartitions(columns, values)
	}
	return work, nil
}

// ownTargetSource names the source of the target that Fabric would choose by itself.
func ownTargetSource(snapshot *delta.Snapshot) string {
	return policy.Choices{}.For(&snapshot.Metadata).Source
}

// hasLooseLiterals is true of the types whose values in the log may mean something else in a statement.
func hasLooseLiterals(column delta.Field) bool {
	return !slices.Contains([]delta.Kind{delta.String, delta.Byte, delta.Short, delta.Integer, delta.Long, delta.Date, delta.Boolean}, column.Type.Kind)
}

// expect notes which files of one partition are due.
func (d *delegatedRewrite) expect(files []delta.Add, rules layout.Rules, clustered bool) {
	small := slices.DeleteFunc(slices.Clone(files), func(file delta.Add) bool {
		return rules.Purge || file.Size >= layout.SmallBelow(rules.Target) && !rules.Takes(&file)
	})
	for i := 0; i < len(small) && len(small) > 1; i++ {
		d.small.add(&small[i])
	}
	sortsAll := d.job.ZOrder != nil || d.job.Full
	files = slices.DeleteFunc(files, func(file delta.Add) bool {
		return !sortsAll && (clustered && file.ClusteringProvider != "" || !clustered && !rules.Takes(&file))
	})
	forDeletions := layout.Rules{Purge: rules.Purge} // With no target, no file is small.
	if len(files) == 1 && !sortsAll && !clustered && !forDeletions.Takes(&files[0]) {
		return
	}
	for i := range files {
		d.due.add(&files[i])
	}
}

// keepVOrder has Fabric V-Order whatever is V-Ordered now, and refuses to let Spark rewrite it away.
func (d *delegatedRewrite) keepVOrder(ctx context.Context, to finding.Engine) error {
	if d.job.VOrder && !d.wholly {
		return nil
	}
	atRisk := maps.Clone(d.due)
	if d.openEnded || d.wholly {
		atRisk = d.reach
	} else if !d.idle() {
		maps.Copy(atRisk, d.small)
	}
	lacking, err := atRisk.shareWithoutVOrder(ctx, d.job.Table.Table)
	switch {
	case err != nil:
		return err
	case d.wholly:
		d.openEnded = d.openEnded || lacking > d.tolerated
	case len(atRisk) == 0 || lacking == 1:
	case to == finding.Spark:
		return refusal.New("some of the files are V-Ordered, and Spark would lose that: " +
			"use --engine fabric, or --engine local, which leaves them alone")
	default:
		d.job.VOrder = true
	}
	return nil
}

func (d *delegatedRewrite) idle() bool { return len(d.reach) == 0 || len(d.due) == 0 && !d.openEnded }

// estimate fills in the result of a dry run.
func (d *delegatedRewrite) estimate(result *OptimizeResult) {
	files := d.due
	if d.wholly {
		files = maps.Clone(d.reach)
		maps.DeleteFunc(files, func(path string, file fileFacts) bool {
			_, due := d.due[path]
			return file.vOrdered && !due
		})
	}
	result.Files, result.Rows = []ListedFile{}, nil
	for _, path := range slices.Sorted(maps.Keys(files)) {
		result.Files = append(result.Files, ListedFile{path, files[path].size})
	}
	if result.FilesRemoved, result.BytesRemoved = int64(len(files)), files.bytes(); len(files) > 0 {
		result.FilesAdded, result.BytesAdded = layout.Outputs(result.BytesRemoved, d.target), result.BytesRemoved
	}
}
