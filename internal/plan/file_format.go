package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// The stored types are apart from those in use, so that no change to the latter can alter the format.

type header struct {
	Format        string `json:"format"`
	FormatVersion int    `json:"format_version"`
}

type storedPlan struct {
	header
	CreatedAt        time.Time     `json:"created_at"`
	TimeLimitSeconds float64       `json:"time_limit_seconds,omitempty"`
	Tables           []storedTable `json:"tables"`
}

type storedTable struct {
	Name             string          `json:"name"`
	Location         string          `json:"location"`
	ID               string          `json:"id"`
	Version          int64           `json:"version"`
	TargetSize       int64           `json:"target_size,omitempty"`
	RowGroupRows     int64           `json:"row_group_rows,omitempty"`
	Consumer         policy.Consumer `json:"consumer,omitempty"`
	Layer            policy.Layer    `json:"layer,omitempty"`
	SKU              policy.SKU      `json:"sku,omitempty"`
	FilterColumns    string          `json:"filter_columns,omitempty"`
	ZOrder           string          `json:"zorder,omitempty"`
	RetentionSeconds int64           `json:"retention_seconds,omitempty"`
	Deep             bool            `json:"deep,omitempty"`
	Steps            []storedStep    `json:"steps"`
}

type storedStep struct {
	Action      finding.Action    `json:"action"`
	Engine      finding.Engine    `json:"engine"`
	WhyNotLocal string            `json:"why_not_local,omitempty"`
	Reason      string            `json:"reason"`
	Checks      []string          `json:"checks"`
	Files       int64             `json:"files"`
	Bytes       int64             `json:"bytes"`
	Partitions  []storedPartition `json:"partitions,omitempty"`
	Properties  map[string]string `json:"properties,omitempty"`
	Lite        bool              `json:"lite,omitempty"`
}

type storedPartition struct {
	Values        map[string]*string `json:"values,omitempty"`
	Files         int64              `json:"files"`
	Bytes         int64              `json:"bytes"`
	ExpectedFiles int64              `json:"expected_files"`
}

func storePlan(saved Saved) storedPlan {
	stored := storedPlan{header{fileFormat, formatVersion}, saved.Created.UTC(), saved.TimeLimit.Seconds(), []storedTable{}}
	for _, table := range saved.Tables {
		var steps []storedStep
		for _, step := range table.Steps {
			var partitions []storedPartition
			for _, work := range step.work {
				partitions = append(partitions, storedPartition{work.values, work.Files, work.Bytes, work.Outputs})
			}
			steps = append(steps, storedStep{
				step.Action, step.Engine, step.WhyNotLocal, step.Reason, step.Checks, step.Files, step.Bytes,
				partitions, step.Properties, step.Lite,
			})
		}
		choices := table.Choices.Named()
		stored.Tables = append(stored.Tables, storedTable{
			table.Target.Name, table.Target.Location, table.ID, table.Version,
			choices.TargetSize, choices.RowGroupRows, choices.Consumer, choices.Layer, choices.SKU, choices.FilterColumns,
			choices.ZOrder, int64(choices.Retention / time.Second), table.Deep, steps,
		})
	}
	return stored
}

func (p storedPlan) load() (Saved, error) {
	switch {
	case p.FormatVersion < 1 || p.CreatedAt.IsZero() || p.Tables == nil:
		return Saved{}, errors.New("it needs format_version, created_at and tables")
	case p.TimeLimitSeconds < 0 || p.TimeLimitSeconds*float64(time.Second) >= math.MaxInt64:
		return Saved{}, errors.New("time_limit_seconds is out of range")
	}
	saved := Saved{Created: p.CreatedAt, TimeLimit: time.Duration(math.Ceil(p.TimeLimitSeconds * float64(time.Second)))}
	seen := map[string]bool{}
	for i, stored := range p.Tables {
		table, err := stored.load()
		if err == nil && seen[stored.Location] {
			err = errors.New("it is there twice")
		}
		if err != nil {
			return Saved{}, fmt.Errorf("table %d (%s): %w", i+1, stored.Name, err)
		}
		seen[stored.Location] = true
		saved.Tables = append(saved.Tables, table)
	}
	return saved, nil
}

func (t storedTable) load() (Table, error) {
	switch {
	case t.Name == "" || t.Location == "" || t.Steps == nil:
		return Table{}, errors.New("it needs a name, a location and steps")
	case t.TargetSize != 0 && (t.TargetSize < policy.MinTargetSize || t.TargetSize > 1024*policy.TiB) || t.RowGroupRows < 0:
		return Table{}, errors.New("target_size or row_group_rows is out of range")
	case t.RetentionSeconds < 0 || t.RetentionSeconds > int64(math.MaxInt64/time.Second):
		return Table{}, errors.New("retention_seconds is out of range")
	}
	table := Table{
		Target: target.Table{Name: t.Name, Location: t.Location}, ID: t.ID, Version: t.Version, Deep: t.Deep,
		Choices: policy.Choices{
			TargetSize: t.TargetSize, RowGroupRows: t.RowGroupRows, Consumer: t.Consumer, Layer: t.Layer, SKU: t.SKU,
			FilterColumns: t.FilterColumns, ZOrder: t.ZOrder, Retention: time.Duration(t.RetentionSeconds) * time.Second,
		},
	}
	err := cmp.Or(among("consumer", t.Consumer, append(policy.Consumers, "")),
		among("layer", t.Layer, append(policy.Layers, "")), among("sku", t.SKU, append(policy.SKUs(), "")))
	if err != nil {
		return Table{}, err
	}
	for i, stored := range t.Steps {
		step, err := stored.load(table.Target)
		if err == nil && slices.ContainsFunc(table.Steps, step.SameWork) {
			err = errors.New("it is there twice")
		}
		if err != nil {
			return Table{}, fmt.Errorf("step %d: %w", i+1, err)
		}
		table.Steps = append(table.Steps, step)
	}
	return table, nil
}

func (s storedStep) load(table target.Table) (Step, error) {
	step := Step{
		Table: table.Name, Location: table.Location, Action: s.Action, Engine: s.Engine, WhyNotLocal: s.WhyNotLocal,
		Reason: s.Reason, Checks: s.Checks, Files: s.Files, Bytes: s.Bytes, Properties: s.Properties, Lite: s.Lite,
	}
	for _, partition := range s.Partitions {
		if partition.Files < 1 || partition.Bytes < 0 {
			return Step{}, errors.New("a partition needs files and bytes")
		}
		merge := layout.Merge{Tally: layout.Tally{Files: partition.Files, Bytes: partition.Bytes}, Outputs: partition.ExpectedFiles}
		step.work = append(step.work, partitionWork{partition.Values, merge})
	}
	if len(step.work) > 0 { // A local rewrite has none if it was refused or deferred, and then approves no file.
		step.sumWork()
	}
	switch {
	case s.Files < 0 || s.Bytes < 0:
		return Step{}, errors.New("files or bytes is negative")
	case step.Files != s.Files || step.Bytes != s.Bytes:
		return Step{}, errors.New("files and bytes are not the sums over its partitions")
	}
	return step, cmp.Or(among("action", s.Action, finding.Actions), among("engine", s.Engine, finding.Engines))
}

func among[T ~string](field string, value T, known []T) error {
	if !slices.Contains(known, value) {
		return fmt.Errorf("unknown %s %q", field, value)
	}
	return nil
}
