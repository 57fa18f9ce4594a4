package delta

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"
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
// it replaces, if delta-rs can reproduce that path, or else into a folder with a random name, since readers take
// partition values from the log. No escaping suits every engine: that of delta-rs differs from Spark's (see
// SurvivesDeltaRS), and release 1.2.1 cannot delete or overwrite a partition that uses its own.
func (s *Snapshot) NewFilePath(partitionValues map[string]*string, extension string, replaced ...*Add) string {
	name := "part-00000-" + uuid.NewString() + "-c000" + extension
	if s.MappingMode() != MappingNone || s.Metadata.Enabled("delta.randomizeFilePrefixes") {
		return randomFolder() + name
	}
	if folders, plain := s.hiveFolders(partitionValues); plain {
		return folders + name
	}
	for _, file := range replaced {
		if folders, _ := path.Split(file.Path); s.isPartitionFolder(folders) && SurvivesDeltaRS(folders) {
			return folders + name
		}
	}
	return randomFolder() + name
}

func randomFolder() string { return rand.Text()[:2] + "/" }

// hiveFolders returns the folders of a partition, and whether every engine and store accepts their names unescaped.
func (s *Snapshot) hiveFolders(partitionValues map[string]*string) (folders string, plain bool) {
	for _, field := range s.partitionFields {
		value := nullPartition
		if given := partitionValues[field.PhysicalName]; given != nil && *given != "" {
			value = *given
		}
		both := field.PhysicalName + value
		folder := field.PhysicalName + "=" + value
		// Azure and Windows drop a final dot.
		if url.QueryEscape(both) != both || strings.HasSuffix(folder, ".") || len(folder) > maxFolderName {
			return "", false
		}
		folders += folder + "/"
	}
	return folders, len(folders) <= maxFolderPath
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
