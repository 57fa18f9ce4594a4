package delta

import (
	"crypto/rand"
	"fmt"
	"net/url"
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

// NewFilePath returns the log's path for a new data file. The extension is such as ".snappy.parquet".
//
// Partition folders are named as delta-rs names them, in ASCII letters, digits and percent escapes. Every engine
// repeats such a path exactly when it removes the file; see SurvivesDeltaRS.
func (s *Snapshot) NewFilePath(partitionValues map[string]*string, extension string) string {
	name := "part-00000-" + uuid.NewString() + "-c000" + extension
	if s.MappingMode() != MappingNone || s.Metadata.Enabled("delta.randomizeFilePrefixes") {
		return randomFolder() + name
	}
	var folders string
	for _, field := range s.partitionFields {
		value := nullPartition
		if given := partitionValues[field.PhysicalName]; given != nil && *given != "" {
			value = *given
		}
		folder := escapeFolderName(field.PhysicalName) + "=" + escapeFolderName(value)
		if trimmed, endsInDot := strings.CutSuffix(folder, "."); endsInDot { // Azure and Windows drop a final dot.
			folder = trimmed + "%2E"
		}
		folders += folder + "/"
		// A vacuum passes over a folder with such a start, unless Spark would have named it so.
		hidden := strings.IndexAny(folder, "_.") == 0 && !strings.HasPrefix(folder, PartitionFolderPrefix(field.PhysicalName))
		if hidden || len(folder) > maxFolderName || len(folders) > maxFolderPath {
			return randomFolder() + name // Readers take the values from the log, so any folder will do.
		}
	}
	return strings.ReplaceAll(folders, "%", "%25") + name
}

func randomFolder() string { return rand.Text()[:2] + "/" }

// escapeFolderName percent-encodes all but the unreserved characters of RFC 3986.
func escapeFolderName(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// PartitionFolderPrefix is how the names of the folders that Spark makes for a partition column start.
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
