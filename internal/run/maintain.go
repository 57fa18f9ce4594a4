package run

import (
	"context"

	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/target"
)

// VacuumResult is what a vacuum deleted.
type VacuumResult struct {
	target.Subject
	maintain.VacuumResult
	Handled
}

// Vacuum deletes the files that a table no longer needs. Even with an error, the result counts what was deleted.
func (r Runner) Vacuum(ctx context.Context, table target.Table, options maintain.VacuumOptions) (VacuumResult, error) {
	if err := table.CheckWritable(); err != nil {
		return VacuumResult{}, err
	}
	options.Neighbours = table.Neighbours
	finish := func() {}
	defer func() { finish() }()
	options.Progress = func(files int64) func() {
		var advance func(int64)
		advance, finish = r.Progress.Start("vacuuming "+table.Name, files)
		return func() { advance(1) }
	}
	result, err := maintain.Vacuum(ctx, table.Table, options)
	return VacuumResult{Subject: table.Subject(), VacuumResult: result}, err
}

// CheckpointResult is a table's latest checkpoint.
type CheckpointResult struct {
	target.Subject
	maintain.CheckpointResult
	// CleanLog is nil unless the log was to be cleaned and the checkpoint succeeded.
	CleanLog *maintain.CleanLogResult `json:"clean_log"`
}

// Checkpoint gives a table's latest version a checkpoint and then, if asked, deletes the expired part of its log.
func (r Runner) Checkpoint(ctx context.Context, table target.Table, cleanLog bool) (result CheckpointResult, err error) {
	result.Subject = table.Subject()
	if err := table.CheckWritable(); err != nil {
		return result, err
	}
	result.CheckpointResult, err = maintain.Checkpoint(ctx, table.Table, maintain.CheckpointOptions{})
	if err != nil || !cleanLog {
		return result, err
	}
	cleaned, err := maintain.CleanLog(ctx, table.Table, maintain.CleanLogOptions{AtLeast: r.Policy.For(table).Retention})
	result.CleanLog = &cleaned
	return result, err
}

// PropertiesResult is a change of a table's properties.
type PropertiesResult struct {
	target.Subject
	maintain.PropertiesResult
}

// SetProperties sets and unsets properties in one commit.
func SetProperties(ctx context.Context, table target.Table, options maintain.PropertyOptions) (PropertiesResult, error) {
	if err := table.CheckWritable(); err != nil {
		return PropertiesResult{}, err
	}
	result, err := maintain.SetProperties(ctx, table.Table, options)
	return PropertiesResult{table.Subject(), result}, err
}

// ClusterByResult is a change of a table's clustering columns.
type ClusterByResult struct {
	target.Subject
	maintain.ClusterByResult
}

// ClusterBy changes a clustered table's columns.
func ClusterBy(ctx context.Context, table target.Table, columns [][]string) (ClusterByResult, error) {
	if err := table.CheckWritable(); err != nil {
		return ClusterByResult{}, err
	}
	result, err := maintain.ClusterBy(ctx, table.Table, columns)
	return ClusterByResult{table.Subject(), result}, err
}
