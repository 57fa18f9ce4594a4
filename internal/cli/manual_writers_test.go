package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/target"
)

// busyTables builds the tables of the pages about active writers, by the path that their examples use.
var busyTables = map[string]func(*testing.T, busyTable){
	"./live/clicks": writeStream,
	"./live/orders": writeMerges,
}

// busyTable is a table whose history imitates a Spark job that is still running.
type busyTable struct {
	delta.Table
	folder string
	now    time.Time
	random *rand.Rand
}

func newBusyTable(t *testing.T, folder, path string) busyTable {
	folder = filepath.Join(folder, path)
	found, err := target.Options{}.One(folder)
	must(t, err)
	return busyTable{Table: found.Table, folder: folder, now: time.Now(), random: rand.New(rand.NewPCG(1, 2))}
}

// create makes the table, with the columns id and day.
func (b busyTable) create(t *testing.T, partitionColumns ...string) {
	created := b.now.AddDate(0, 0, -3)
	_, err := b.Create(t.Context(), delta.Protocol{}, delta.Metadata{
		PartitionColumns: partitionColumns,
		CreatedTime:      new(created.UnixMilli()),
		SchemaString: `{"type":"struct","fields":[{"name":"id","type":"long","nullable":true,"metadata":{}},` +
			`{"name":"day","type":"integer","nullable":true,"metadata":{}}]}`,
	})
	must(t, err)
	must(t, os.Chtimes(b.commitFile(0), created, created))
}

func (b busyTable) commitFile(version int64) string {
	return filepath.Join(b.folder, "_delta_log", fmt.Sprintf("%020d.json", version))
}

// commit adds files for one day and removes others, dated some time ago. It returns the added files.
func (b busyTable) commit(t *testing.T, operation string, age time.Duration, day, count int, removes []*delta.Add) []*delta.Add {
	snapshot, err := b.Snapshot(t.Context())
	must(t, err)
	partitioned := slices.Contains(snapshot.Metadata.PartitionColumns, "day")
	files := make([]rewrite.NewFile, count)
	for i := range files {
		if partitioned {
			files[i].PartitionValues = map[string]*string{"day": new(strconv.Itoa(day))}
		}
		for range 100 {
			row := []any{b.random.Int64()}
			if !partitioned {
				row = append(row, int32(day))
			}
			files[i].Rows = append(files[i].Rows, row)
		}
	}
	transaction, err := rewrite.Stage(t.Context(), snapshot, files)
	must(t, err)
	transaction.Operation = operation
	transaction.Removes = removes
	transaction.Time = b.now.Add(-age)
	for _, file := range transaction.Adds {
		file.ModificationTime = transaction.Time.UnixMilli()
	}
	_, err = snapshot.Commit(t.Context(), transaction)
	must(t, err)
	must(t, os.Chtimes(b.commitFile(snapshot.Version+1), transaction.Time, transaction.Time))
	return transaction.Adds
}

// writeStream appends four files every minute, up to now.
func writeStream(t *testing.T, table busyTable) {
	table.create(t)
	for minutes := 29; minutes >= 0; minutes-- {
		table.commit(t, "STREAMING UPDATE", time.Duration(minutes)*time.Minute, 1, 4, nil)
	}
}

// writeMerges loads three days of 40 files, and then merges into the last day every ten minutes, up to now.
func writeMerges(t *testing.T, table busyTable) {
	table.create(t, "day")
	var today []*delta.Add
	for day := 1; day <= 3; day++ {
		today = table.commit(t, "WRITE", time.Duration(3-day)*24*time.Hour+2*time.Hour, day, 40, nil)
	}
	for i := range 5 {
		table.commit(t, "MERGE", time.Duration(4-i)*10*time.Minute, 3, 2, today[2*i:2*i+2])
	}
}
