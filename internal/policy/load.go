package policy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/textfile"
)

// MaxFileSize is the size of the largest policy file. Its aliases may expand to twice that.
const MaxFileSize = MiB

// maxMistakes is how many mistakes an error shows.
const maxMistakes = 20

// Mistake is something wrong in a policy file. Line is zero if it concerns the whole file.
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

// Load reads a policy file. checks are the names that it may silence. Mistakes in the file are returned as an *Error.
func Load(path string, names Names) (File, error) {
	source, err := os.Open(path)
	if err != nil {
		return File{}, fmt.Errorf("read the policy: %w", err)
	}
	defer source.Close()
	file, err := Read(source, path, names)
	if err != nil {
		return File{}, err
	}
	for i, target := range file.Targets {
		file.Targets[i], err = absoluteTarget(target, filepath.Dir(path))
		if err != nil {
			return File{}, err
		}
	}
	return file, nil
}

// Read is Load for a file that is open. It leaves the targets as they are written.
func Read(source io.Reader, path string, names Names) (File, error) {
	text, err := textfile.Read(source, MaxFileSize)
	if errors.Is(err, textfile.ErrTooLarge) {
		return File{}, &Error{path, []Mistake{{0, "a policy file may hold at most 1 MiB"}}}
	}
	if err != nil {
		return File{}, fmt.Errorf("read the policy: %w", err)
	}
	root, mistake := parseYAML(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	if root == nil {
		return File{}, &Error{path, []Mistake{mistake}}
	}
	file := File{Path: path}
	r := reader{room: 2 * MaxFileSize}
	r.readVersion(root)
	if r.mistakes == nil {
		r.read(fileValue(&file, names), root, "")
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

// urlPattern requires a scheme of at least two letters, since C://data is a path.
var urlPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://|^(?i:file):/`)

// IsURL reports whether a target is a URL rather than a path.
func IsURL(target string) bool { return urlPattern.MatchString(target) }

// absoluteTarget returns a target with ~/ expanded, and a relative path resolved against a folder.
func absoluteTarget(target, folder string) (string, error) {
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
