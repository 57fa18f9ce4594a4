// Package demo builds a small lakehouse with the typical problems of a real one.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage"
)

// Build writes the tables into a folder, which must be empty or missing.
func Build(ctx context.Context, store storage.Store, folder string) error {
	for _, err := range store.List(ctx, folder, storage.ListOptions{NamesOnly: true}) {
		if err == nil {
			return refusal.New("%s is not empty: the demo needs a folder of its own", store.Location(folder))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, recipe := range recipes {
		group.Go(func() error {
			return recipe.build(ctx, delta.Table{Store: store, Root: path.Join(folder, recipe.name)})
		})
	}
	return group.Wait()
}

// parallelCommits is how many commits have their files written at once. They mostly wait for the disk.
const parallelCommits = 16

func (r recipe) build(ctx context.Context, table delta.Table) error {
	last := time.Now().Add(-r.idle)
	metadata := r.metadata()
	metadata.CreatedTime = new(last.Add(-time.Duration(r.commits) * r.every).UnixMilli())
	snapshot, err := table.Create(ctx, r.protocol(), metadata)
	if err != nil {
		return err
	}
	transactions := make([]delta.Transaction, r.commits)
	var group errgroup.Group
	group.SetLimit(parallelCommits)
	for i := range transactions {
		group.Go(func() (err error) {
			transactions[i], err = r.stage(ctx, snapshot, i, last.Add(-time.Duration(r.commits-1-i)*r.every))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, transaction := range transactions {
		if r.overwrites && i > 0 {
			transaction.Parameters["mode"] = "Overwrite"
			transaction.Removes = transactions[i-1].Adds
			snapshot, err = table.Snapshot(ctx)
			if err != nil {
				return err
			}
		}
		if _, err := snapshot.Commit(ctx, transaction); err != nil {
			return err
		}
	}
	if r.streams {
		if err := dropCheckpoints(ctx, table); err != nil {
			return err
		}
	}
	if r.deletedShare > 0 {
		if err := r.deleteRows(ctx, table, transactions[0].Adds, last.Add(day)); err != nil {
			return err
		}
	}
	return backdate(ctx, table, transactions)
}

func (r recipe) stage(ctx context.Context, snapshot *delta.Snapshot, commit int, at time.Time) (delta.Transaction, error) {
	random := rand.New(rand.NewPCG(uint64(commit), uint64(r.commits)))
	files := make([]rewrite.NewFile, r.filesEach)
	for i := range files {
		files[i] = r.file(commit*r.filesEach+i, random)
	}
	transaction, err := rewrite.Stage(ctx, snapshot, files)
	transaction.Time = at
	if r.streams {
		transaction.Operation = "STREAMING UPDATE"
		transaction.Parameters = map[string]string{"outputMode": "Append"}
	}
	for _, file := range transaction.Adds {
		file.ModificationTime = at.UnixMilli()
	}
	return transaction, err
}

func dropCheckpoints(ctx context.Context, table delta.Table) error {
	log, err := table.ListLog(ctx)
	if err != nil {
		return err
	}
	names := []string{table.LogName("_last_checkpoint")}
	for _, file := range log {
		if file.Kind != delta.KindCommit {
			names = append(names, table.LogName(file.Name))
		}
	}
	for _, name := range names {
		if err := table.Store.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (r recipe) deleteRows(ctx context.Context, table delta.Table, files []*delta.Add, at time.Time) error {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return err
	}
	rows := roaring64.New()
	rows.AddRange(0, uint64(r.deletedShare*float64(r.rowsEach)))
	transaction := delta.Transaction{Operation: "DELETE", Removes: files, DataChange: true, Time: at}
	for _, file := range files {
		marked := file.Clone()
		marked.DeletionVector, err = table.WriteDeletionVector(ctx, rows)
		if err != nil {
			return err
		}
		transaction.Adds = append(transaction.Adds, marked)
	}
	_, err = snapshot.Commit(ctx, transaction)
	return err
}

// backdate sets the modification times of data and log files to those of their commits, since vacuum and log clean-up
// use them too. It does nothing on a remote store.
func backdate(ctx context.Context, table delta.Table, transactions []delta.Transaction) error {
	if !filepath.IsAbs(table.Location()) {
		return nil
	}
	log, err := table.ListLog(ctx)
	if err != nil {
		return err
	}
	times := map[string]time.Time{}
	for _, file := range log {
		if file.Version <= int64(len(transactions)) {
			times[table.LogName(file.Name)] = transactions[max(file.Version-1, 0)].Time
		}
	}
	for _, transaction := range transactions {
		for _, file := range transaction.Adds {
			name, err := table.FileName(file.Path)
			if err != nil {
				return err
			}
			times[name] = transaction.Time
		}
	}
	for name, at := range times {
		if err := os.Chtimes(table.Store.Location(name), at, at); err != nil {
			return err
		}
	}
	return nil
}

func (r recipe) protocol() delta.Protocol {
	if r.deletedShare == 0 {
		return delta.Protocol{}
	}
	features := []string{"deletionVectors"}
	return delta.Protocol{MinReaderVersion: 3, MinWriterVersion: 7, ReaderFeatures: features, WriterFeatures: features}
}

func (r recipe) metadata() delta.Metadata {
	metadata := delta.Metadata{Configuration: r.properties}
	columns := r.columns
	if r.regions != nil {
		metadata.PartitionColumns = []string{"region"}
		columns = append([]column{{name: "region", kind: "string"}}, columns...)
	}
	fields := make([]string, len(columns))
	for i, column := range columns {
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%q,"nullable":true,"metadata":{}}`, column.name, column.kind)
	}
	metadata.SchemaString = `{"type":"struct","fields":[` + strings.Join(fields, ",") + "]}"
	return metadata
}

func (r recipe) file(index int, random *rand.Rand) rewrite.NewFile {
	file := rewrite.NewFile{PartitionValues: map[string]*string{}, Rows: make([][]any, r.rowsEach)}
	if r.regions != nil {
		file.PartitionValues["region"] = &r.regions[index%len(r.regions)]
	}
	for i := range file.Rows {
		for _, column := range r.columns {
			file.Rows[i] = append(file.Rows[i], column.value(index*r.rowsEach+i, random))
		}
	}
	return file
}
