// Package tabletest writes small real tables for the tests of commands.
package tabletest

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/rewrite"
)

// Spec describes one commit of new files. The table has a long column id, and an integer column p if partitioned.
// A test script writes a Spec as JSON.
type Spec struct {
	// Files is how many files each partition gets, and Rows how many rows each file has (10 unless set).
	Files, Rows int
	// Partitions, if not zero, is the number of partitions. p has the values 0 to Partitions-1.
	Partitions int
	// Deleted is how many rows of each file a deletion vector hides. Setting it or Tags adds a second commit.
	Deleted int
	Tags    map[string]string
	// AgeMinutes dates the files and their commits in the past.
	AgeMinutes int
	// Features and Properties apply only if the table is new.
	Features   []string
	Properties map[string]string
}

// Write adds the files to a table, creating the table if it does not exist.
func (s Spec) Write(ctx context.Context, table delta.Table) error {
	snapshot, err := table.Snapshot(ctx)
	if errors.Is(err, delta.ErrNotATable) {
		snapshot, err = table.Create(ctx, s.protocol(), s.metadata())
	}
	if err != nil || s.Files == 0 {
		return err
	}
	existing := map[string]bool{}
	err = snapshot.Files(ctx, delta.WithPath, func(file *delta.Add) error {
		existing[file.Path] = true
		return nil
	})
	if err != nil {
		return err
	}
	transaction, err := rewrite.Stage(ctx, snapshot, s.files(snapshot.Version))
	if err != nil {
		return err
	}
	transaction.Time = s.time()
	for _, file := range transaction.Adds {
		file.ModificationTime = transaction.Time.UnixMilli()
	}
	if _, err := snapshot.Commit(ctx, transaction); err != nil || s.Deleted == 0 && s.Tags == nil {
		return err
	}
	return s.Amend(ctx, table, func(file *delta.Add) bool { return !existing[file.Path] })
}

// Amend commits the Spec's tags and deleted rows to the live files that chosen accepts.
func (s Spec) Amend(ctx context.Context, table delta.Table, chosen func(*delta.Add) bool) error {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return err
	}
	transaction := delta.Transaction{Operation: "UPDATE", DataChange: true, Time: s.time()}
	err = snapshot.Files(ctx, delta.AllFields, func(file *delta.Add) (err error) {
		if !chosen(file) {
			return nil
		}
		amended := file.Clone()
		amended.Tags = s.Tags
		transaction.Adds = append(transaction.Adds, amended)
		if s.Deleted > 0 {
			rows := roaring64.New()
			rows.AddRange(0, uint64(s.Deleted))
			amended.DeletionVector, err = table.WriteDeletionVector(ctx, rows)
			transaction.Removes = append(transaction.Removes, file.Clone())
		}
		return err
	})
	if err == nil {
		_, err = snapshot.Commit(ctx, transaction)
	}
	return err
}

func (s Spec) time() time.Time { return time.Now().Add(-time.Duration(s.AgeMinutes) * time.Minute) }

func (s Spec) protocol() delta.Protocol {
	if s.Deleted > 0 {
		s.Features = []string{"deletionVectors"}
	}
	if s.Features == nil {
		return delta.Protocol{}
	}
	return delta.Protocol{MinReaderVersion: 3, MinWriterVersion: 7, ReaderFeatures: s.Features, WriterFeatures: s.Features}
}

func (s Spec) metadata() delta.Metadata {
	metadata := delta.Metadata{Configuration: s.Properties}
	fields := `{"name":"id","type":"long","nullable":true,"metadata":{}}`
	if s.Partitions > 0 {
		fields += `,{"name":"p","type":"integer","nullable":true,"metadata":{}}`
		metadata.PartitionColumns = []string{"p"}
	}
	metadata.SchemaString = `{"type":"struct","fields":[` + fields + "]}"
	return metadata
}

// files returns files of random numbers, so that a row takes eight bytes under any compression.
func (s Spec) files(seed int64) []rewrite.NewFile {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	files := make([]rewrite.NewFile, s.Files*max(s.Partitions, 1))
	for i := range files {
		if s.Partitions > 0 {
			files[i].PartitionValues = map[string]*string{"p": new(strconv.Itoa(i % s.Partitions))}
		}
		for range cmp.Or(s.Rows, 10) {
			files[i].Rows = append(files[i].Rows, []any{random.Int64()})
		}
	}
	return files
}
