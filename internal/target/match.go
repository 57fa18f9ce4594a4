package target

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Matcher returns a function that reports whether a pattern matches the table. If the table is under one of folders,
// its name relative to that folder is used, so the result does not depend on how the user addressed it. A pattern with
// several parts may also start above that name.
func (t Table) Matcher(folders []Table) func(pattern string) bool {
	if name, root := t.placeUnder(folders); name != "" {
		t.Name = name
		if t.home == nil {
			t.Root = root
		}
	} else if t.Name == t.Location && t.Root != "" { // The name was replaced by the location to make it unique.
		t.Name = path.Base(t.Root)
	}
	ways := t.nameVariants()
	whole := strings.Split(t.Root, "/")
	own := strings.Split(t.Name, "/")
	return func(pattern string) bool {
		above := max(strings.Count(pattern, "/"), strings.Count(pattern, "."))
		reaches := func(whole, own []string) bool {
			from := max(0, len(whole)-len(own)-above)
			return matchesParts(pattern, whole[from:]) && !matchesParts(pattern, whole[from:max(from, len(whole)-len(own))])
		}
		return t.isNamed(pattern, ways) || above > 0 && (reaches(whole, own) || reaches(shortParts(whole), shortParts(own)))
	}
}

// IsUnder reports whether the table is at or under one of folders.
func (t Table) IsUnder(folders []Table) bool {
	name, _ := t.placeUnder(folders)
	return name != ""
}

// placeUnder returns the Name and Root that the table would have if discovered from the outermost of folders that
// contains it. Both are empty if none does.
func (t Table) placeUnder(folders []Table) (name, root string) {
	normalizers := []func(Table) string{Table.unescaped}
	if t.Store != nil && !t.Store.Remote() {
		normalizers = append(normalizers, Table.withoutLinks)
	}
	for _, normalize := range normalizers {
		place := filepath.ToSlash(normalize(t))
		for _, folder := range folders {
			above := filepath.ToSlash(normalize(folder))
			below, under := strings.CutPrefix(place, strings.TrimSuffix(above, "/")+"/")
			if place == above && name == "" {
				name = path.Base(folder.Root)
				root = folder.Root
			} else if under && len(below) >= len(name) {
				name = below
				root = path.Join(folder.Root, below)
			}
		}
		if name != "" {
			break
		}
	}
	return name, root
}

func (t Table) unescaped() string {
	if decoded, err := url.PathUnescape(t.Location); err == nil && t.Store != nil && t.Store.Remote() {
		return decoded
	}
	return t.Location
}

func (t Table) withoutLinks() string {
	if resolved, err := filepath.EvalSymlinks(t.Location); err == nil {
		return resolved
	}
	return t.Location
}

func (t Table) isNamed(pattern string, ways [][]string) bool {
	return pattern == strings.Trim(t.Location, "/") || slices.ContainsFunc(ways, func(way []string) bool { return matchesParts(pattern, way) })
}
