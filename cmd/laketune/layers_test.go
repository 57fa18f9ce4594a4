package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// layers gives the row of each package in the manual's table.
func layers(t *testing.T) map[string]int {
	manual, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]int{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(string(manual), -1) {
		for _, name := range regexp.MustCompile(`\w+`).FindAllString(cell, -1) {
			if _, err := os.Stat("../../internal/" + name); err != nil {
				t.Errorf("docs/architecture.md lists %s: %v", name, err)
			}
			rows[name] = row
		}
	}
	return rows
}

func servesTests(folder string) bool { return strings.HasSuffix(folder, "test") || folder == "testenv" }

func TestPackagesImportOnlyFromTheirRowOrAbove(t *testing.T) {
	const prefix = "github.com/laketune/laketune/internal/"
	rows, internal := layers(t), os.DirFS("../../internal")
	top := func(name string) string { return strings.Split(name, "/")[0] }
	err := fs.WalkDir(internal, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || servesTests(path.Dir(name)) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../internal/"+name, nil, parser.ImportsOnly)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		row, listed := rows[top(name)]
		if !listed {
			t.Errorf("docs/architecture.md has no row for %s", name)
		}
		for _, spec := range file.Imports {
			if used, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), prefix); ours && (servesTests(used) || rows[top(used)] > row) {
				t.Errorf("%s may not import %s", name, used)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
