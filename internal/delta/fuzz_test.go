package delta_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/memory/memorytest"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/parquettest"
)

func everyAction() []string {
	schema := Struct(Column("p", "date"), Column("d", "decimal(9,2)"), Column("s", Struct(Column("t", "timestamp"))))
	return []string{
		`{"commitInfo":{"timestamp":1,"operation":"OPTIMIZE","operationParameters":{"zOrderBy":"[\"d\"]"}}}`,
		Features("+deletionVectors", "domainMetadata", "clustering"),
		MetadataOf(schema, []string{"p"}, "delta.checkpoint.writeStatsAsStruct=true", "delta.parquet.compression.codec=uncompressed"),
		Add("p=1/a", `"partitionValues":{"p":"2024-01-01"},"tags":{"k":"v"},"baseRowId":1`, Vector("u", "ab^-aqEH.-t@S}K{vb[*k^"),
			Stats(`{"numRecords":3,"minValues":{"d":1.5,"s":{"t":"2024-01-01T00:00:00.000Z"}},"nullCount":{"d":0}}`)),
		Remove("file:/b%20c", 0), `{"txn":{"appId":"a","version":1}}`, `{"cdc":{"path":"c"}}`,
		`{"domainMetadata":{"domain":"delta.clustering","configuration":"{\"clusteringColumns\":[[\"d\"]]}","removed":false}}`,
	}
}

// readEverything gives the snapshot of a log that is sound, and the number of its files.
func readEverything(t *testing.T, table *Table) (snapshot *delta.Snapshot, files int, err error) {
	if snapshot, err = table.Snapshot(t.Context()); err == nil {
		_, _ = snapshot.ClusteringColumns()
		_, _ = snapshot.StatsLeaves()
		err = snapshot.Scan(t.Context(), delta.AllFields, func(file *delta.Add) error {
			files++
			_, _ = table.FileName(file.Path)
			return nil
		}, func(*delta.Remove) error { return nil })
	}
	if errors.Is(err, bug.ErrPanic) {
		t.Fatal(err)
	}
	return snapshot, files, err
}

func FuzzCommit(f *testing.F) {
	f.Add(strings.Join(everyAction(), "\n"))
	f.Add(Features("+columnMapping", "+v2Checkpoint") + Add("a") + MetadataOf(Struct(
		Column("m", `{"type":"map","keyType":"string","valueType":{"type":"array","elementType":"long"}}`,
			`"delta.columnMapping.id":1,"delta.columnMapping.physicalName":"x"`)), nil, "delta.columnMapping.mode=id"))
	f.Fuzz(func(t *testing.T, commit string) {
		memorytest.Cap(t, 256<<20)
		table := New(t, commit)
		snapshot, files, err := readEverything(t, table)
		if err != nil || snapshot.CheckSupported(delta.OpCheckpoint) != nil {
			return
		}
		if _, err := snapshot.WriteCheckpoint(t.Context(), time.Now()); errors.Is(err, bug.ErrPanic) {
			t.Fatal(err)
		}
		_, after, err := readEverything(t, table)
		Must(t, err)
		Equal(t, "files after a checkpoint", after, files)
	})
}

// plainCheckpoint is one of ours, written again by arrow-go without the compression and checksums that stop mutations.
func plainCheckpoint(f testing.TB) []byte {
	table := New(f, everyAction()...)
	_, err := table.Latest().WriteCheckpoint(f.Context(), time.Now())
	Must(f, err)
	data := []byte(table.Read(LogName(0, "checkpoint.parquet")))
	file, err := parquet.OpenBytes(data, nil)
	Must(f, err)
	columns, err := parquettest.Read(data)
	Must(f, err)
	return parquettest.WriteColumns(f, file.Schema, parquettest.Style{}, columns)
}

func FuzzCheckpoint(f *testing.F) {
	f.Add(plainCheckpoint(f))
	f.Fuzz(func(t *testing.T, checkpoint []byte) {
		memorytest.Cap(t, 512<<20)
		table := Empty(t)
		table.Write(LogName(0, "checkpoint.parquet"), string(checkpoint))
		_, _, _ = readEverything(t, table)
	})
}

func TestTheCheckpointThatIsFuzzedIsSound(t *testing.T) {
	table := Empty(t)
	table.Write(LogName(0, "checkpoint.parquet"), string(plainCheckpoint(t)))
	Equal(t, "files", table.LivePaths(), "p=1/a")
}

func TestBombsInTheLogAreRefused(t *testing.T) {
	checkpoint := func(rows, length int, path ...string) func(*Table) {
		return func(table *Table) {
			table.Write(LogName(0, "checkpoint.parquet"), string(parquettest.Repetitive(rows, length, path...)))
		}
	}
	commit := func(line string) func(*Table) { return func(table *Table) { table.WriteCommit(2, line) } }
	const deep = 100_000
	for name, test := range map[string]struct {
		write func(*Table)
		cause string
	}{
		"many files":        {checkpoint(1<<20, 1, "add", "path"), "claims 1048576 actions"},
		"long paths":        {checkpoint(90_000, 50_000, "add", "path"), "needs --memory"},
		"long transactions": {checkpoint(90_000, 50_000, "txn", "appId"), "needs --memory"},
		"deep action":       {commit(`{"commitInfo":` + strings.Repeat("[", deep)), "256 levels"},
		"deep schema":       {commit(MetadataOf(strings.Repeat(`{"elementType":`, deep), nil)), "256 levels"},
		"cut":               {commit(Add("a")[:20]), "cut short"},
		"huge commit":       {func(table *Table) { Must(t, os.Truncate(table.Path(LogName(1, "json")), memory.Minimum+1)) }, "needs --memory"},
	} {
		t.Run(name, func(t *testing.T) {
			table := New(t, Legacy, Metadata())
			table.WriteCommit(1, Legacy, Metadata())
			test.write(table)
			memorytest.Cap(t, 32<<20)
			_, _, err := readEverything(t, table)
			Fails(t, err, test.cause)
		})
	}
}

func storedVector(t *testing.T, table *Table, bitmap []byte, cardinality int64) (*roaring64.Bitmap, error) {
	serialized := append(binary.LittleEndian.AppendUint32(nil, 1681511377), bitmap...)
	framed := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(serialized))), serialized...)
	table.Write("vector", string(binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(serialized))))
	return table.DeletedRows(t.Context(), &delta.Add{DeletionVector: &delta.DeletionVector{
		StorageType: "p", PathOrInlineDV: "vector", SizeInBytes: int32(len(serialized)), Cardinality: cardinality,
	}})
}

func soundBitmaps() []*roaring64.Bitmap {
	runs, dense := roaring64.BitmapOf(1<<16, 2<<16, 3<<16), roaring64.New()
	runs.AddRange(10, 500)
	runs.AddRange(600, 700)
	runs.RunOptimize()
	for row := range uint64(5000) {
		dense.Add(2 * row)
	}
	return []*roaring64.Bitmap{roaring64.New(), roaring64.BitmapOf(3, 4, 7, 70_000, 1<<33), runs, dense}
}

func FuzzDeletionVector(f *testing.F) {
	for _, rows := range soundBitmaps() {
		bitmap, err := rows.ToBytes()
		Must(f, err)
		f.Add(bitmap, int64(rows.GetCardinality()), "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L")
	}
	table := Empty(f)
	f.Fuzz(func(t *testing.T, bitmap []byte, cardinality int64, inline string) {
		memorytest.Cap(t, uint64(8<<20+100*(len(bitmap)+len(inline))))
		for _, kind := range []string{"i", "u"} {
			_, _ = table.DeletedRows(t.Context(), &delta.Add{DeletionVector: &delta.DeletionVector{
				StorageType: kind, PathOrInlineDV: inline, SizeInBytes: int32(len(inline)), Cardinality: cardinality,
			}})
		}
		rows, err := storedVector(t, Open(t, table.Root), bitmap, cardinality)
		if err != nil || cardinality > 1<<20 {
			return
		}
		listed := rows.ToArray()
		if !slices.IsSorted(listed) || int64(len(slices.Compact(listed))) != cardinality || cardinality > 0 && rows.Maximum() != slices.Max(listed) {
			t.Errorf("%d rows are not in order", cardinality)
		}
	})
}

func TestEmptyBitmapsInADeletionVectorDeleteNothing(t *testing.T) {
	const empty, rowSeven = ":0\x00\x00\x00\x00\x00\x00", ":0\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x10\x00\x00\x00\x07\x00"
	for filled := range uint32(3) {
		bitmap := binary.LittleEndian.AppendUint64(nil, 3)
		for key := range uint32(3) {
			bitmap = append(binary.LittleEndian.AppendUint32(bitmap, key), map[bool]string{false: empty, true: rowSeven}[key == filled]...)
		}
		rows, err := storedVector(t, Empty(t), bitmap, 1)
		Must(t, err)
		if want := uint64(filled)<<32 + 7; !rows.Equals(roaring64.BitmapOf(want)) || rows.Maximum() != want {
			t.Errorf("got %v, want row %d", rows, want)
		}
	}
}

func TestABitmapIsReadOnlyIfItIsInOrder(t *testing.T) {
	table := Empty(t)
	for _, want := range soundBitmaps() {
		bitmap, _ := want.ToBytes()
		got, err := storedVector(t, table, bitmap, int64(want.GetCardinality()))
		Must(t, err)
		Equal(t, "rows", got.ToArray(), want.ToArray())
	}
	for _, damage := range []struct {
		bitmap   int
		from, to string
	}{
		{1, "\x03\x00\x04\x00\x07\x00", "\x07\x00\x04\x00\x03\x00"}, // values out of order
		{1, "\x03\x00\x04\x00", "\x03\x00\x03\x00"},                 // a value twice
		{1, "\x00\x00\x02\x00\x01\x00", "\x05\x00\x02\x00\x01\x00"}, // containers out of order
		{2, "\x58\x02\x63\x00", "\x20\x00\x63\x00"},                 // runs that overlap
		{2, "\x58\x02\x63\x00", "\xff\xff\x63\x00"},                 // a run past its container
		{3, "\x55\x55", "\xff\xff"},                                 // more bits than it says
	} {
		sound := soundBitmaps()[damage.bitmap]
		bitmap, _ := sound.ToBytes()
		_, err := storedVector(t, table, bytes.Replace(bitmap, []byte(damage.from), []byte(damage.to), 1), int64(sound.GetCardinality()))
		Fails(t, err, "not a portable Roaring bitmap")
	}
	_, err := (&delta.DeletionVector{StorageType: "u", PathOrInlineDV: "^-aqEH.-t@S}K{ b[*k^"}).Path()
	Fails(t, err, "encoded UUID")
}

func TestACommitOfTinyActionsIsRefusedBeforeItOutgrowsTheBudget(t *testing.T) {
	table := New(t, Legacy, Metadata(), strings.Repeat(`{"add":{"path":"a"}}`, 600_000))
	memorytest.Cap(t, 512<<20)
	_, err := table.Snapshot(t.Context())
	Fails(t, err, "needs --memory")
}
