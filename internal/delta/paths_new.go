package delta

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/laketune/laketune/internal/storage"
)

// nullPartition is Hive's folder name for a null value.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

const (
	// maxFolderName is the longest name that local file systems take.
	maxFolderName = 255
	// maxFolderPath leaves room for the table's root and the file's name in the 1,024 bytes that object stores take.
	maxFolderPath = 512
)

// NewFilePath returns the log's path for a new data file. extension is, for example, ".snappy.parquet".
//
// The file goes into its partition's Hive folder if that name needs no escaping. Otherwise it goes beside a file that
// it replaces, if delta-rs can reproduce that path, or else into a folder that is named by a hash, since readers take
// partition values from the log. No escaping suits every engine: that of delta-rs differs from Spark's (see
// SurvivesDeltaRS), and release 1.2.1 cannot delete or overwrite a partition that uses its own.
func (s *Snapshot) NewFilePath(partitionValues map[string]*string, extension string, replaced ...*Add) string {
	name := "part-00000-" + uuid.NewString() + "-c000" + extension
	if s.HasRandomFolders() {
		return rand.Text()[:2] + "/" + name
	}
	folders, hashed := s.partitionFolders(partitionValues)
	if !hashed {
		return folders + name
	}
	for _, file := range replaced {
		if beside, _ := path.Split(file.Path); s.isPartitionFolder(beside) && SurvivesDeltaRS(beside) {
			return beside + name
		}
	}
	return folders + name
}

// HasRandomFolders reports whether writers put the table's files into folders with random names, whatever their partition.
func (s *Snapshot) HasRandomFolders() bool {
	return s.MappingMode() != MappingNone || s.Metadata.Enabled("delta.randomizeFilePrefixes")
}

// HashedFolderPrefix starts the name of a partition's folder where its Hive name would not suit every engine and store.
const HashedFolderPrefix = "partition-"

// partitionFolders returns a folder for each partition column, and whether any of them is named by a hash.
func (s *Snapshot) partitionFolders(partitionValues map[string]*string) (folders string, hashed bool) {
	for _, field := range s.partitionFields {
		value := nullPartition
		if given := partitionValues[field.PhysicalName]; given != nil && *given != "" {
			value = *given
		}
		both := field.PhysicalName + value
		folder := field.PhysicalName + "=" + value
		tooLong := len(folder) > maxFolderName || len(folders+folder) > maxFolderPath
		// Azure and Windows drop a final dot.
		if url.QueryEscape(both) != both || strings.HasSuffix(folder, ".") || tooLong {
			folder = fmt.Sprintf("%s%016x", HashedFolderPrefix, xxh3.HashString(folder))
			hashed = true
		}
		folders += folder + "/"
	}
	return folders, hashed
}

// ImitateAccess has a file that is about to be created, and any new folder for it, take the owner and permissions of
// a file that it replaces and of that file's folders. A store that has no such permissions ignores it.
func (t Table) ImitateAccess(logPath string, replaced []*Add) {
	imitator, imitates := t.Store.(storage.Imitator)
	if !imitates || len(replaced) == 0 || isAbsolute(replaced[0].Path) || path.Dir(replaced[0].Path) == path.Dir(logPath) {
		return
	}
	name, err := t.FileName(logPath)
	model, modelErr := t.FileName(replaced[0].Path)
	if err == nil && modelErr == nil && strings.HasPrefix(model, path.Clean(t.Root)+"/") {
		imitator.Imitate(name, model)
	}
}

// isPartitionFolder reports whether part of a log's path is a Hive folder for each partition column, and so inside the table.
func (s *Snapshot) isPartitionFolder(folders string) bool {
	decoded, err := url.PathUnescape(folders)
	if err != nil || strings.Contains(decoded, `\`) {
		return false
	}
	names := strings.Split(strings.TrimSuffix(decoded, "/"), "/")
	return slices.EqualFunc(names, s.partitionFields, func(name string, field Field) bool {
		return strings.HasPrefix(name, PartitionFolderPrefix(field.PhysicalName))
	})
}

// PartitionFolderPrefix returns the prefix of the folder names that Spark uses for a partition column.
func PartitionFolderPrefix(column string) string { return escapeForHive(column) + "=" }

func escapeForHive(text string) string {
	var escaped []byte
	for _, char := range []byte(text) {
		if char < ' ' || char == 0x7f || strings.IndexByte(`"#%'*/:=?\{[]^`, char) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", char)
		} else {
			escaped = append(escaped, char)
		}
	}
	return string(escaped)
}
