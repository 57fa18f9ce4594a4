// Package demo builds a small lakehouse with the ailments of a real one.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage"
)

// recipe describes a table and the job that wrote it.
type recipe struct {
	name    string
	columns []column
	// days, unless zero, partitions the table by day. Every commit then writes to every day.
	days                         int
	commits, filesEach, rowsEach int
}

type column struct {
	name, kind string
	value      func(row int, random *rand.Rand) any
}

var firstDay = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

func serial(name string) column {
	return column{name, "long", func(row int, _ *rand.Rand) any { return int64(row) }}
}

func reference(name string, count int32) column {
	return column{name, "integer", func(_ int, random *rand.Rand) any { return random.Int32N(count) }}
}

func oneOf(name string, values ...string) column {
	return column{name, "string", func(_ int, random *rand.Rand) any { return values[random.IntN(len(values))] }}
}

var recipes = []recipe{
	{ // A stream that commits every few seconds.
		name: "clicks", commits: 40, filesEach: 30, rowsEach: 50,
		columns: []column{
			serial("click_id"), reference("customer_id", 20_000), oneOf("page", "/", "/search", "/product", "/basket"),
			{"at", "timestamp", func(row int, _ *rand.Rand) any { return firstDay.Add(time.Duration(row) * time.Second) }},
		},
	},
	{ // A job that scatters each batch over the partitions.
		name: "orders", days: 7, commits: 20, filesEach: 7, rowsEach: 500,
		columns: []column{
			serial("order_id"), reference("customer_id", 20_000), oneOf("status", "placed", "paid", "shipped", "returned"),
			{"amount", "double", func(_ int, random *rand.Rand) any { return float64(random.IntN(50_000)) / 100 }},
		},
	},
	{ // Loaded once, and healthy.
		name: "customers", commits: 1, filesEach: 1, rowsEach: 20_000,
		columns: []column{serial("customer_id"), oneOf("country", "BR", "DE", "IN", "JP", "NG", "US")},
	},
}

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

func (r recipe) build(ctx context.Context, table delta.Table) error {
	snapshot, err := table.Create(ctx, delta.Protocol{}, r.metadata())
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, uint64(r.commits)))
	for commit := range r.commits {
		files := make([]rewrite.NewFile, r.filesEach)
		for i := range files {
			files[i] = r.file(commit*r.filesEach+i, random)
		}
		if _, err := rewrite.Append(ctx, snapshot, files); err != nil {
			return err
		}
		if snapshot, err = table.Snapshot(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r recipe) metadata() delta.Metadata {
	metadata, columns := delta.Metadata{}, r.columns
	if r.days > 0 {
		metadata.PartitionColumns = []string{"day"}
		columns = append([]column{{name: "day", kind: "date"}}, columns...)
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
	if r.days > 0 {
		file.PartitionValues["day"] = new(firstDay.AddDate(0, 0, index%r.days).Format(time.DateOnly))
	}
	for i := range file.Rows {
		for _, column := range r.columns {
			file.Rows[i] = append(file.Rows[i], column.value(index*r.rowsEach+i, random))
		}
	}
	return file
}
