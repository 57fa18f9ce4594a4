// Package deltatest builds tables for tests from literal log lines, so that what is read was not written by the code
// under test.
package deltatest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/local"
)

// Legacy is the protocol of a table with no features.
const Legacy = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless two values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Fails ends the test unless there is an error that mentions the cause.
func Fails(t testing.TB, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got error %v, want one about %q", err, cause)
	}
}

// Table is a table in a temporary folder.
type Table struct {
	delta.Table
	t testing.TB
}

// Open returns the table in a local folder.
func Open(t testing.TB, folder string) *Table {
	t.Helper()
	root, err := local.Name(folder)
	Must(t, err)
	return &Table{delta.Table{Store: local.New(), Root: root}, t}
}

// Empty returns a folder with no log yet.
func Empty(t testing.TB) *Table { return Open(t, t.TempDir()) }

// New returns a table whose version 0 is these lines.
func New(t testing.TB, lines ...string) *Table {
	table := Empty(t)
	table.WriteCommit(0, lines...)
	return table
}

// Via returns the same table through another store.
func (t *Table) Via(store storage.Store) delta.Table { return delta.Table{Store: store, Root: t.Root} }

// Path returns the operating system's path for a name in the table.
func (t *Table) Path(name string) string { return filepath.Join(t.Root, name) }

// Write makes a file in the table.
func (t *Table) Write(name, content string) {
	t.t.Helper()
	Must(t.t, os.MkdirAll(filepath.Dir(t.Path(name)), 0o777))
	Must(t.t, os.WriteFile(t.Path(name), []byte(content), 0o666))
}

// Read returns a file's content.
func (t *Table) Read(name string) string {
	t.t.Helper()
	content, err := os.ReadFile(t.Path(name))
	Must(t.t, err)
	return string(content)
}

// Delete removes files.
func (t *Table) Delete(names ...string) {
	t.t.Helper()
	for _, name := range names {
		Must(t.t, os.Remove(t.Path(name)))
	}
}

// Age makes files look as if they were last written that long ago.
func (t *Table) Age(age time.Duration, names ...string) {
	t.t.Helper()
	for _, name := range names {
		Must(t.t, os.Chtimes(t.Path(name), time.Time{}, time.Now().Add(-age)))
	}
}

// LogName returns the name of a file in the log, such as LogName(3, "json").
func LogName(version int64, suffix string) string {
	return fmt.Sprintf("%s/%020d.%s", delta.LogFolder, version, suffix)
}

// WriteCommit makes a commit as another writer would.
func (t *Table) WriteCommit(version int64, lines ...string) {
	t.Write(LogName(version, "json"), strings.Join(lines, "\n")+"\n")
}

// Latest returns the latest snapshot.
func (t *Table) Latest() *delta.Snapshot {
	t.t.Helper()
	snapshot, err := t.Snapshot(t.t.Context())
	Must(t.t, err)
	return snapshot
}

// Live returns the live files in order of path.
func (t *Table) Live() (files []*delta.Add) {
	t.t.Helper()
	Must(t.t, t.Latest().Files(t.t.Context(), delta.AllFields, func(file *delta.Add) error {
		files = append(files, file.Clone())
		return nil
	}))
	slices.SortFunc(files, func(a, b *delta.Add) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// LivePaths returns the paths of the live files in order, joined by spaces.
func (t *Table) LivePaths() string {
	t.t.Helper()
	var paths []string
	for _, file := range t.Live() {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " ")
}

// JSON returns the JSON text of a value.
func JSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Features returns a protocol action with these writer features. A name that starts with "+" is a reader feature too.
func Features(names ...string) string {
	readers, writers := []string{}, []string{}
	for _, name := range names {
		name, forReaders := strings.CutPrefix(name, "+")
		writers = append(writers, name)
		if forReaders {
			readers = append(readers, name)
		}
	}
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":%s,"writerFeatures":%s}}`,
		JSON(readers), JSON(writers))
}

// Column returns a field of a schema. The type is a primitive type's name, or JSON.
func Column(name, dataType string, metadata ...string) string {
	if !strings.HasPrefix(dataType, "{") {
		dataType = JSON(dataType)
	}
	return fmt.Sprintf(`{"name":%s,"type":%s,"nullable":true,"metadata":{%s}}`, JSON(name), dataType, strings.Join(metadata, ","))
}

// Struct returns a schema or a nested type.
func Struct(columns ...string) string {
	return `{"type":"struct","fields":[` + strings.Join(columns, ",") + `]}`
}

// Metadata returns the metaData action of an unpartitioned table with one column. Each property is "key=value".
func Metadata(properties ...string) string {
	return MetadataOf(Struct(Column("id", "long")), nil, properties...)
}

// MetadataOf is like Metadata, with a schema and partition columns.
func MetadataOf(schema string, partitionColumns []string, properties ...string) string {
	configuration := map[string]string{}
	for _, property := range properties {
		key, value, _ := strings.Cut(property, "=")
		configuration[key] = value
	}
	return fmt.Sprintf(`{"metaData":{"id":"t","name":"n","description":"d","format":{"provider":"parquet","options":{}},`+
		`"schemaString":%s,"partitionColumns":%s,"configuration":%s,"createdTime":1}}`,
		JSON(schema), JSON(append([]string{}, partitionColumns...)), JSON(configuration))
}

// Add returns an add action for a file of ten bytes. fields are JSON members that override the defaults.
func Add(path string, fields ...string) string {
	return fileAction("add", path, `"partitionValues":{},"size":10,"modificationTime":1`, fields)
}

// Remove returns a remove action of the given age.
func Remove(path string, age time.Duration, fields ...string) string {
	return fileAction("remove", path, fmt.Sprintf(`"deletionTimestamp":%d`, time.Now().Add(-age).UnixMilli()), fields)
}

func fileAction(action, path, usual string, fields []string) string {
	return fmt.Sprintf(`{%q:{"path":%s,"dataChange":true,%s}}`, action, JSON(path), strings.Join(append([]string{usual}, fields...), ","))
}

// Stats returns the stats member of an add action.
func Stats(text string) string { return `"stats":` + JSON(text) }

// Vector returns the deletionVector member of a file action, for two deleted rows.
func Vector(storageType, pathOrInline string) string {
	return fmt.Sprintf(`"deletionVector":{"storageType":%q,"pathOrInlineDv":%q,"offset":1,"sizeInBytes":36,"cardinality":2}`,
		storageType, pathOrInline)
}
