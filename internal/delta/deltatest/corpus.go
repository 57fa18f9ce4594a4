package deltatest

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/laketune/laketune/internal/testenv"
)

// CorpusTable is an entry in the manifest of public tables.
type CorpusTable struct {
	ID, Path, Status string
	LogOnly          bool     `json:"log_only"`
	WriterFeatures   []string `json:"writer_features"`
	Tags             []string
	Expected         struct {
		Version           int64
		Files             int64 `json:"active_files"`
		Bytes             int64 `json:"total_bytes"`
		Rows              *int64
		PathsSHA256       string `json:"paths_sha256"`
		FilesWithDV       int64  `json:"files_with_dv"`
		DeletedRows       int64  `json:"deleted_rows"`
		Tombstones        int64  `json:"tombstones_before_expiry"`
		CheckpointVersion *int64 `json:"checkpoint_version"`
		Txns              map[string]int64
		Domains           []string
	}
}

// Corpus returns the tables in the manifest, with absolute paths.
func Corpus(t testing.TB) []CorpusTable {
	t.Helper()
	root := testenv.Shared(t, "corpus")
	content, err := os.ReadFile(filepath.Join(root, "manifest.json"))
	Must(t, err)
	var manifest struct{ Tables []CorpusTable }
	Must(t, json.Unmarshal(content, &manifest))
	for i := range manifest.Tables {
		manifest.Tables[i].Path = filepath.Join(root, manifest.Tables[i].Path)
	}
	return manifest.Tables
}

// Copy returns a copy of a table that a test may change.
func Copy(t testing.TB, folder string) *Table {
	t.Helper()
	table := Empty(t)
	Must(t, os.CopyFS(table.Path(""), os.DirFS(folder)))
	return table
}

// Names lists the files under a folder of the table, at any depth, in order.
func (t *Table) Names(folder string) (names []string) {
	t.t.Helper()
	Must(t.t, fs.WalkDir(os.DirFS(t.Path(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
