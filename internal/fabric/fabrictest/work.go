package fabrictest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/storage/local"
)

// work is a simulated Fabric job, run by laketune's own engine. It does not sort, and its V-Order only sets the tag.
type work struct {
	table   string
	command any
	// vOrder is the session's default.
	vOrder  bool
	outcome Outcome
}

func (w work) do() error {
	root, err := local.Name(w.table)
	switch {
	case w.outcome == Failed:
		return errors.New("an executor ran out of memory")
	case w.outcome == DoesNothing || err != nil:
		return err
	}
	ctx := context.Background()
	table := delta.Table{Store: local.New(), Root: root}
	switch command := w.command.(type) {
	case sql.Optimize:
		err = w.optimize(ctx, table, command)
	case sql.Vacuum:
		_, err = maintain.Vacuum(ctx, table, maintain.VacuumOptions{Retain: command.Retain})
	case sql.Alter:
		_, err = maintain.SetProperties(ctx, table, maintain.PropertyOptions{Set: command.Set})
	}
	return err
}

// optimize compacts the table. Like Fabric, it may skip a partition with a single file even if that is not V-Ordered.
func (w work) optimize(ctx context.Context, table delta.Table, command sql.Optimize) error {
	snapshot, err := table.Snapshot(ctx)
	matches := func(map[string]*string) bool { return true }
	if err == nil && command.Where != nil {
		matches, err = command.Where.Filter(snapshot.PartitionFields())
	}
	if err != nil {
		return err
	}
	partitions := map[string][]delta.Add{}
	err = snapshot.Files(ctx, delta.AllFields, func(file *delta.Add) error {
		if matches(file.PartitionValues) && (!command.Purge || file.DeletionVector != nil) {
			partitions[file.PartitionKey()] = append(partitions[file.PartitionKey()], *file.Clone())
		}
		return nil
	})
	var bins [][]delta.Add
	for _, files := range partitions {
		if len(files) > 1 || files[0].DeletionVector != nil {
			bins = append(bins, files)
		}
	}
	if err != nil || bins == nil {
		return err
	}
	done, err := rewrite.Run(ctx, snapshot, bins, rewrite.Options{
		TargetSize: 1 << 30, RowGroupRows: 1 << 20, Budget: memory.New(memory.Minimum), Operation: "OPTIMIZE",
	})
	vOrder := command.VOrder || w.vOrder || snapshot.Metadata.Enabled(layout.VOrderProperty)
	for version := snapshot.Version + 1; err == nil && version <= done.Version; version++ {
		err = w.amend(filepath.Join(w.table, delta.LogFolder, fmt.Sprintf("%020d.json", version)), vOrder)
	}
	return err
}

var (
	addPattern  = regexp.MustCompile(`(?m)^\{"add":\{(.*\n)`)
	tagsPattern = regexp.MustCompile(`,"tags":\{[^}]*\}`)
)

func (w work) amend(commit string, vOrder bool) error {
	content, err := os.ReadFile(commit)
	content = tagsPattern.ReplaceAll(content, nil)
	switch {
	case err != nil:
		return err
	case w.outcome == LosesNewFile:
		content = addPattern.ReplaceAll(content, nil)
	case vOrder && w.outcome != OmitsVOrder:
		content = addPattern.ReplaceAll(content, []byte(`{"add":{"tags":{"VORDER":"true"},$1`))
	}
	return os.WriteFile(commit, content, 0o644)
}
