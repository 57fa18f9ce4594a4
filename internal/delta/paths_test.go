package delta_test

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/testenv"
)

func TestANewFileGoesIntoAFolderThatNeedsNoNewEscape(t *testing.T) {
	snapshot := New(t, Legacy, MetadataOf(Struct(Column("P", "string"), Column("id", "long")), []string{"p"})).Latest()
	const hashed = `partition-[0-9a-f]{16}`
	for _, test := range []struct{ value, replaced, want string }{
		{"2026-01-02", "ab/a", "P=2026-01-02"},
		{"", "a", "P=__HIVE_DEFAULT_PARTITION__"},
		{"a+b", "P=a+b/a", `P=a\+b`},
		{"Zürich", "P=Z%25C3%25BCrich/a", "P=Z%25C3%25BCrich"},
		{"Zürich", "P=Zürich/a", hashed},
		{"a b", "P=a%20b/a", hashed},
		{"Inc.", "a", hashed},
		{"a:b", "file:/source/P=a%253Ab/a", hashed},
		{"a:b", "P=a/../../x/a", hashed},
		{"a:b", "P=a%2F..%2F../a", hashed},
		{strings.Repeat("x", 300), "a", hashed},
	} {
		logPath := snapshot.NewFilePath(map[string]*string{"P": &test.value}, ".parquet", &delta.Add{Path: test.replaced})
		if !regexp.MustCompile("^" + test.want + "$").MatchString(path.Dir(logPath)) {
			t.Errorf("%+v gives %s", test, logPath)
		}
	}
}

func TestNewPathsSurviveDeltaRSForEveryNameAndValue(t *testing.T) {
	texts := []string{"Zürich", "東京 😀", "%20", strings.Repeat("東", 40), "_größe", "a."}
	for char := range rune(0x100) {
		texts = append(texts, "a"+string(char)+"b")
	}
	for _, name := range []string{"p", "größe", "a b", "_größe", "_p", "x:y"} {
		snapshot := New(t, Legacy, MetadataOf(Struct(Column(name, "string"), Column("id", "long")), []string{name})).Latest()
		for _, value := range texts {
			logPath := snapshot.NewFilePath(map[string]*string{name: &value}, ".parquet")
			folder, _, _ := strings.Cut(logPath, "/")
			hidden := strings.HasPrefix(folder, "_") && !strings.HasPrefix(folder, name+"=")
			if !delta.SurvivesDeltaRS(logPath) || strings.Contains(logPath, "%") || strings.Count(logPath, "/") != 1 || hidden {
				t.Errorf("%q=%q gives %s", name, value, logPath)
			}
		}
	}
}

func TestPathsThatDeltaRSSpellsDifferently(t *testing.T) {
	for logPath, want := range map[string]bool{
		"p=1/a.parquet": true, "p=a%253Ab/a": true, "p=Z%C3%BCrich/a": true, "p=a+b&c,(d)~/a": true, "p=%7B/a": true,
		"p=Zürich/a": false, "p=a%20b/a": false, "p=a b/a": false, "p=a%3Ab/a": false, "p=Z%c3%bc/a": false, "p=*/a": false,
		"100%": false, "a%2": false,
	} {
		Equal(t, logPath, delta.SurvivesDeltaRS(logPath), want)
	}
}

func TestMappedTablesUsePhysicalNamesAndRandomFolders(t *testing.T) {
	column := Column("p", "string", `"delta.columnMapping.id":0,"delta.columnMapping.physicalName":"col-1"`)
	snapshot := New(t, Features("+columnMapping"), MetadataOf(Struct(column), []string{"p"}, "delta.columnMapping.mode=id")).Latest()
	field := snapshot.PartitionFields()[0]
	Equal(t, "mapping", []any{snapshot.MappingMode(), field.PhysicalName, *field.ID}, []any{delta.MappingID, "col-1", int32(0)})
	if logPath := snapshot.NewFilePath(nil, ".parquet"); !regexp.MustCompile(`^\w\w/part-[^/]*\.parquet$`).MatchString(logPath) {
		t.Errorf("new path is %s", logPath)
	}
	_, err := delta.ParseSchema(Struct(Column("p", "string")), delta.MappingName)
	Fails(t, err, "no physical name")
}

func TestFileName(t *testing.T) {
	table := Empty(t).Table
	for _, table.Root = range []string{"/t", "/t/"} {
		for logPath, want := range map[string]string{
			"a+b%20c": "/t/a+b c", "p=x:/a": "/t/p=x:/a", "12:00.parquet": "/t/12:00.parquet", "a%2520b": "/t/a%20b",
			"file:/source/a%20b": "/source/a b", "file:///t/a": "/t/a", "/source/a": "/source/a",
		} {
			name, err := table.FileName(logPath)
			Must(t, err)
			Equal(t, logPath, name, want)
		}
	}
	_, err := table.FileName("s3://bucket/a?signature=secret")
	Fails(t, err, "s3://bucket/a, which is in another store")
	Equal(t, "is a refusal", refusal.Is(err), true)
	_, err = table.FileName("100%")
	Fails(t, err, "not a URI")
}

func TestDeletionVectorPathFollowsTheProtocolsExample(t *testing.T) {
	logPath, err := (&delta.DeletionVector{StorageType: "u", PathOrInlineDV: "ab^-aqEH.-t@S}K{vb[*k^"}).Path()
	Must(t, err)
	Equal(t, "path", logPath, "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin")
}

func TestDeletionVectorsAreChecked(t *testing.T) {
	table, want := Empty(t), []uint64{0, 7, 1 << 33}
	relative, err := table.WriteDeletionVector(t.Context(), roaring64.BitmapOf(want...))
	Must(t, err)
	name, absolute := table.Names("")[0], *relative
	absolute.StorageType, absolute.PathOrInlineDV = "p", "file:"+table.Root+"/"+name
	for _, vector := range []*delta.DeletionVector{relative, &absolute} {
		rows, err := table.DeletedRows(t.Context(), &delta.Add{DeletionVector: vector})
		Must(t, err)
		Equal(t, "rows", rows.ToArray(), want)
	}
	absolute.Cardinality++
	_, err = table.DeletedRows(t.Context(), &delta.Add{DeletionVector: &absolute})
	Fails(t, err, "cardinality")
	whole := table.Read(name)
	for content, cause := range map[string]string{whole[:30] + "x" + whole[31:]: "checksum", whole[:30]: "cut short"} {
		table.Write(name, content)
		_, err = table.DeletedRows(t.Context(), &delta.Add{DeletionVector: relative})
		Fails(t, err, cause)
	}
}

func TestInlineDeletionVectorsOfAnotherWriter(t *testing.T) {
	table, inline := Open(t, testenv.Shared(t, "corpus", "tables", "delta-kernel-rs", "cdf-table-with-dv")), 0
	for version := int64(3); version <= 6; version++ {
		snapshot, err := table.SnapshotAt(t.Context(), version)
		Must(t, err)
		Must(t, snapshot.Files(t.Context(), delta.WithPath, func(file *delta.Add) error {
			if file.DeletionVector != nil && file.DeletionVector.StorageType == "i" {
				inline++
			}
			_, err := table.DeletedRows(t.Context(), file)
			return err
		}))
	}
	Equal(t, "some were inline", inline > 0, true)
}
