package delta

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"github.com/zeebo/xxh3"
)

// verify reads the draft as a reader would after publication, and compares the result with what was written.
func (d *checkpointDraft) verify(ctx context.Context) error {
	table, name := d.snapshot.Table, d.written.Files[0]
	table.Store = draftStore{table.Store, table.LogName(name), d.top}
	file, _ := parseLogName(name)
	readBack, err := table.load(ctx, []LogFile{file}, d.written.Version)
	digest := fileDigest{stats: d.digest.stats}
	if err == nil {
		err = (&scan{
			snapshot: readBack, fields: AllFields, borrowsStats: true,
			visit:     func(file *Add) error { digest.add(file); return nil },
			tombstone: func(file *Remove) error { digest.remove(file); return nil },
		}).run(ctx)
	}
	if err != nil {
		return fmt.Errorf("read it back: %w", err)
	}
	if digest.totals != d.digest.totals || !reflect.DeepEqual(readBack.tableLines(), d.lines) {
		return errors.New("it read back differently from the table's state, and was not published")
	}
	return nil
}

// fileDigest sums a hash of each file action, so that their order does not matter.
type fileDigest struct {
	totals
	stats   checkpointStats
	scratch []byte
}

type totals struct {
	adds, tombstones int64
	sum              uint64
}

func (d *fileDigest) add(file *Add) {
	d.adds++
	var stats, tags uint64
	if d.stats.asJSON {
		stats = xxh3.HashString(file.Stats)
	} else if d.stats.asStruct { // The struct's JSON form differs from the original text.
		stats = uint64(file.NumRecords)
	}
	for name, value := range file.Tags {
		tags += xxh3.HashStringSeed(value, xxh3.HashString(name))
	}
	d.include(file, uint64(file.ModificationTime), stats, tags, xxh3.HashString(file.ClusteringProvider))
}

func (d *fileDigest) remove(file *Remove) {
	d.tombstones++
	d.include(&file.Add, uint64(file.DeletionTimestamp), uint64(appendBoolean(d.scratch[:0], file.ExtendedFileMetadata)[0]))
}

func (d *fileDigest) include(file *Add, others ...uint64) {
	record := append(append(append(d.scratch[:0], file.Path...), 0), file.PartitionKey()...)
	for _, number := range []*int64{&file.Size, file.BaseRowID, file.DefaultRowCommitVersion} {
		record = append(record, 0)
		if number != nil {
			record = binary.LittleEndian.AppendUint64(record, uint64(*number))
		}
	}
	if vector := file.DeletionVector; vector != nil {
		record = fmt.Append(record, logicalKey(fileKey{}, vector), vector.SizeInBytes, vector.Cardinality)
	}
	for _, number := range others {
		record = binary.LittleEndian.AppendUint64(record, number)
	}
	d.scratch, d.sum = record, d.sum+xxh3.Hash(record)
}
