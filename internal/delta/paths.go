package delta

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/laketune/laketune/internal/refusal"
)

// FileName gives the store's name for a path in the log. A file in another store is a refusal.
func (t Table) FileName(logPath string) (string, error) {
	if !isAbsolute(logPath) {
		decoded, err := url.PathUnescape(logPath)
		if err != nil {
			return "", fmt.Errorf("the log's path %q is not a URI: %w", logPath, err)
		}
		if !t.Store.Remote() { // Windows also separates at a backslash, and a file must have one name only.
			decoded = filepath.ToSlash(decoded)
		}
		return path.Join(t.Root, decoded), nil
	}
	uri, err := url.Parse(logPath)
	if err != nil {
		return "", fmt.Errorf("an absolute path in the log is not a URI: %w", errors.Unwrap(err))
	}
	if name, ok := t.Store.Resolve(uri); ok && !t.isOnAnotherShare(name) {
		return name, nil
	}
	uri.RawQuery = "" // it may hold a signature
	return "", refusal.New("the table refers to %s, which is in another store", uri.Redacted())
}

// isOnAnotherShare keeps a log from naming a server, to which Windows would send the user's credentials.
func (t Table) isOnAnotherShare(name string) bool {
	volume := filepath.VolumeName(name)
	return !t.Store.Remote() && len(volume) > len("C:") && !strings.EqualFold(volume, filepath.VolumeName(t.Root))
}

func isAbsolute(logPath string) bool {
	first, _, nested := strings.Cut(logPath, "/")
	return nested && (first == "" || strings.HasSuffix(first, ":") && !strings.Contains(first, "="))
}

// fileKey identifies a path, or a logical file: a path with a deletion vector. At 128 bits no two collide.
type fileKey = xxh3.Uint128

// pathKey is the same for all spellings of a path.
func pathKey(logPath []byte) fileKey {
	if !bytes.HasPrefix(logPath, []byte("file:/")) && bytes.IndexByte(logPath, '%') < 0 {
		return xxh3.Hash128(logPath)
	}
	canonical := string(logPath)
	if rest, isFile := strings.CutPrefix(canonical, "file:/"); isFile {
		canonical = "/" + strings.TrimPrefix(rest, "//")
	}
	if decoded, err := url.PathUnescape(canonical); err == nil {
		canonical = decoded
	}
	return xxh3.HashString128(canonical)
}

func logicalKey(key fileKey, vector *DeletionVector) fileKey {
	if vector == nil {
		return key
	}
	pathBytes := key.Bytes()
	id := append(append(pathBytes[:], vector.StorageType...), vector.PathOrInlineDV...)
	if vector.Offset != nil {
		id = strconv.AppendInt(append(id, '@'), int64(*vector.Offset), 10)
	}
	return xxh3.Hash128(id)
}

// nullPartition is Hive's folder name for a null value.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// maxFolderName is the longest name that local file systems take.
const maxFolderName = 255

// NewFilePath gives the log's path for a new data file. The extension is such as ".snappy.parquet".
func (s *Snapshot) NewFilePath(partitionValues map[string]*string, extension string) string {
	name := "part-00000-" + uuid.NewString() + "-c000" + extension
	if s.MappingMode() != MappingNone || s.Metadata.Enabled("delta.randomizeFilePrefixes") {
		return randomFolder() + name
	}
	var folders string
	for _, field := range s.partitionFields {
		value := nullPartition
		if given := partitionValues[field.PhysicalName]; given != nil && *given != "" {
			value = escapeForHive(*given)
		}
		folder := PartitionFolderPrefix(field.PhysicalName) + value
		if len(folder) > maxFolderName { // readers take values from the log, so any folder will do
			return randomFolder() + name
		}
		folders += folder + "/"
	}
	return escapeForURI(folders) + name
}

func randomFolder() string { return rand.Text()[:2] + "/" }

// PartitionFolderPrefix is how the names of a partition column's folders start.
func PartitionFolderPrefix(column string) string { return escapeForHive(column) + "=" }

func escapeForHive(text string) string {
	special := `"#%'*/:=?\{[]^`
	if runtime.GOOS == "windows" {
		special += " <>|"
	}
	return percentEncode(text, func(char rune) bool {
		return char < ' ' || char == 0x7f || strings.ContainsRune(special, char)
	})
}

// escapeForURI follows java.net.URI, which leaves letters outside ASCII as they are.
func escapeForURI(text string) string {
	return percentEncode(text, func(char rune) bool {
		return unicode.IsControl(char) || unicode.Is(unicode.Z, char) || strings.ContainsRune("\"#%<>?[\\]^`{|}", char)
	})
}

func percentEncode(text string, needsEscape func(rune) bool) string {
	var encoded []byte
	for _, char := range text {
		if !needsEscape(char) {
			encoded = utf8.AppendRune(encoded, char)
			continue
		}
		for _, b := range []byte(string(char)) {
			encoded = fmt.Appendf(encoded, "%%%02X", b)
		}
	}
	return string(encoded)
}
