package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the most bytes in a policy file. Its aliases may unfold to twice as many.
const MaxFileSize = MiB

// maxMistakes is how many are shown.
const maxMistakes = 20

// Mistake is something wrong in a policy file. Line is zero if it is about the whole.
type Mistake struct {
	Line    int
	Message string
}

// Error holds all the mistakes in a policy file, in order.
type Error struct {
	Path     string
	Mistakes []Mistake
}

func (e *Error) Error() string {
	var lines []string
	for _, mistake := range e.Mistakes[:min(len(e.Mistakes), maxMistakes)] {
		place := e.Path
		if mistake.Line > 0 {
			place = fmt.Sprintf("%s:%d", e.Path, mistake.Line)
		}
		lines = append(lines, place+": "+mistake.Message)
	}
	if more := len(e.Mistakes) - maxMistakes; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// Load reads a policy file. Checks are the names that it may silence. Mistakes in the file give an *Error.
func Load(path string, checks []string) (File, error) {
	source, err := os.Open(path)
	if err != nil {
		return File{}, fmt.Errorf("read the policy: %w", err)
	}
	defer source.Close()
	file, err := Read(source, path, checks)
	for i := range file.Targets {
		if err == nil {
			file.Targets[i], err = locate(file.Targets[i], filepath.Dir(path))
		}
	}
	return file, err
}

// Read is Load for a file that is open. It leaves the targets as they are written.
func Read(source io.Reader, path string, checks []string) (File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if err != nil {
		return File{}, fmt.Errorf("read the policy: %w", err)
	}
	if int64(len(text)) > MaxFileSize {
		return File{}, &Error{path, []Mistake{{0, "a policy file may hold at most 1 MiB"}}}
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	root, mistake := parseYAML(string(text))
	if root == nil {
		return File{}, &Error{path, []Mistake{mistake}}
	}
	file, r := File{Path: path}, reader{room: 2 * MaxFileSize}
	if r.readVersion(root); r.mistakes == nil {
		r.read(fileValue(&file, checks), root, "")
	}
	if r.room < 0 {
		r.mistakes = []Mistake{{0, "its aliases unfold to more than 2 MiB"}}
	}
	if r.mistakes != nil {
		slices.SortStableFunc(r.mistakes, func(a, b Mistake) int { return a.Line - b.Line })
		return File{}, &Error{path, slices.Compact(r.mistakes)}
	}
	return file, nil
}

// urlPattern wants two letters, since C://data is a path.
var urlPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://|^(?i:file):/`)

// IsURL tells a target that is a URL from one that is a path.
func IsURL(target string) bool { return urlPattern.MatchString(target) }

func locate(target, folder string) (string, error) {
	if IsURL(target) || filepath.IsAbs(target) {
		return target, nil
	}
	var err error
	if below, inHome := strings.CutPrefix(filepath.ToSlash(target), "~/"); inHome {
		folder, err = os.UserHomeDir()
		target = below
	}
	absolute, absErr := filepath.Abs(filepath.Join(folder, target))
	return absolute, errors.Join(err, absErr)
}
