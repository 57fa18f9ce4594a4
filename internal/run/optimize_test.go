package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/optimize"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/tabletest"
	"github.com/laketune/laketune/internal/target"
)

// racingStore lets another writer go first whenever a commit is attempted.
type racingStore struct {
	storage.Store
	other func()
}

func (s racingStore) PutIfAbsent(ctx context.Context, name string, content io.ReadSeeker) (storage.Outcome, error) {
	if strings.HasSuffix(name, ".json") {
		s.other()
	}
	return s.Store.PutIfAbsent(ctx, name, content)
}

// optimizeWithin selects files from a table's latest version, and rewrites them.
func optimizeWithin(ctx context.Context, budget *memory.Budget, table target.Table, options optimize.Options) (optimize.Result, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return optimize.Result{}, err
	}
	selected, err := optimize.Select(ctx, snapshot, options)
	if err != nil {
		return optimize.Result{}, err
	}
	return selected.Run(ctx, table, optimize.Execution{Budget: budget})
}

// optimizeBeside optimizes a new table while other writes to it. Other is told how many commits came before.
func optimizeBeside(
	ctx context.Context, t *testing.T, spec tabletest.Spec, size int64, other func(delta.Table, int) error,
) (optimize.Result, error) {
	table, err := target.Options{}.One(t.TempDir())
	if err == nil {
		err = spec.Write(ctx, table.Table)
	}
	if err != nil {
		t.Fatal(err)
	}
	direct, attempts := table.Table, 0
	table.Store = racingStore{table.Store, func() {
		if err := other(direct, attempts); err != nil {
			t.Error(err)
		}
		attempts++
	}}
	return optimizeWithin(ctx, memory.New(memory.Minimum), table, optimize.Options{Choices: policy.Choices{TargetSize: size}})
}

var withDeletes = tabletest.Spec{Files: 4, Features: []string{"deletionVectors"}}

func everyFile(*delta.Add) bool { return true }

func TestAConflictIsPlannedAnew(t *testing.T) {
	result, err := optimizeBeside(t.Context(), t, withDeletes, 0, func(table delta.Table, attempt int) error {
		if attempt > 0 {
			return nil
		}
		return tabletest.Spec{Deleted: 3}.Amend(t.Context(), table, everyFile)
	})
	if err != nil {
		t.Fatal(err)
	}
	if result.FilesRemoved != 4 || *result.Rows != 28 || *result.Before.Rows != 40 || *result.After.Rows != 28 {
		t.Errorf("got %+v, then %+v", result, result.After)
	}
}

func TestEndlessConflictsFail(t *testing.T) {
	result, err := optimizeBeside(t.Context(), t, withDeletes, 0, func(table delta.Table, attempt int) error {
		return tabletest.Spec{Deleted: attempt + 1}.Amend(t.Context(), table, everyFile)
	})
	if !errors.Is(err, delta.ErrConflict) || result.FilesRemoved != 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}

// Files of one row are nearly all footer, so each of their bins shrinks to a file that is small again.
func TestRemaindersAreMergedButAppendsAreNot(t *testing.T) {
	appended := int64(0)
	result, err := optimizeBeside(t.Context(), t, tabletest.Spec{Files: 100, Rows: 1}, 2*policy.KiB,
		func(table delta.Table, attempt int) error {
			if attempt%2 == 1 {
				return nil
			}
			appended += 2
			return tabletest.Spec{Files: 2}.Write(t.Context(), table)
		})
	if err != nil {
		t.Fatal(err)
	}
	if appended < 4 || result.FilesRemoved != 100 || result.BytesRemoved != result.Before.Bytes || result.FilesAdded != 1 ||
		*result.Rows != 100 || result.After.Files != 1+appended || *result.After.Rows != 100+10*appended {
		t.Errorf("got %+v, then %+v, with %d files appended", result, result.After, appended)
	}
}

func TestAnInterruptionIsNamed(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := optimizeBeside(ctx, t, tabletest.Spec{Files: 4}, 0, func(delta.Table, int) error {
		interrupt()
		return nil
	})
	if err == nil || problem(err).String() != "interrupted" {
		t.Errorf("got %v", err)
	}
}

func TestAPurgeTakesFilesThatHoldDroppedColumns(t *testing.T) {
	schema := func(names ...string) string {
		var columns []string
		for i, name := range names {
			columns = append(columns, deltatest.Column(name, "long",
				fmt.Sprintf(`"delta.columnMapping.id":%d,"delta.columnMapping.physicalName":"col-%s"`, i+1, name)))
		}
		return deltatest.MetadataOf(deltatest.Struct(columns...), nil, "delta.columnMapping.mode=name")
	}
	table := deltatest.New(t, deltatest.Features("+columnMapping"), schema("kept", "dropped"))
	_, err := rewrite.Append(t.Context(), table.Latest(), []rewrite.NewFile{{Rows: [][]any{{int64(1), int64(2)}}}})
	deltatest.Must(t, err)
	table.WriteCommit(2, schema("kept"))
	_, err = rewrite.Append(t.Context(), table.Latest(), []rewrite.NewFile{{Rows: [][]any{{int64(3)}, {int64(4)}}}})
	deltatest.Must(t, err)

	for _, want := range []int64{1, 0} {
		result, err := optimizeWithin(t.Context(), nil, target.Table{Table: table.Table}, optimize.Options{Purge: true})
		deltatest.Must(t, err)
		deltatest.Equal(t, "files and rows rewritten", [2]int64{result.FilesRemoved, *result.Rows}, [2]int64{want, want})
	}
}
