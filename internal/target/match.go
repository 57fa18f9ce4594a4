package target

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Matcher gives the test of whether a pattern stands for the table, however the user came to it: the table goes by its
// name under some folders, if it lies there. A pattern of several parts may also start above that name.
func (t Table) Matcher(folders []Table) func(pattern string) bool {
	if name, root := t.placeUnder(folders); name != "" {
		if t.Name = name; t.home == nil {
			t.Root = root
		}
	} else if t.Name == t.Location && t.Root != "" { // Two targets gave it the same name. The folders above are not its own.
		t.Name = path.Base(t.Root)
	}
	ways, whole := t.spellings(), strings.Split(t.Root, "/")
	own := strings.Split(t.Name, "/")
	return func(pattern string) bool {
		above := max(strings.Count(pattern, "/"), strings.Count(pattern, "."))
		reaches := func(whole, own []string) bool {
			from := max(0, len(whole)-len(own)-above)
			return occurs(pattern, whole[from:]) && !occurs(pattern, whole[from:max(from, len(whole)-len(own))])
		}
		return t.isNamed(pattern, ways) || above > 0 && (reaches(whole, own) || reaches(short(whole), short(own)))
	}
}

// IsUnder reports whether the table is one of some folders, or lies in one.
func (t Table) IsUnder(folders []Table) bool {
	name, _ := t.placeUnder(folders)
	return name != ""
}

// placeUnder gives the Name and Root that the table has when it is found from the outermost of some folders that hold it.
func (t Table) placeUnder(folders []Table) (name, root string) {
	spellers := []func(Table) string{Table.unescaped}
	if t.Store != nil && !t.Store.Remote() {
		spellers = append(spellers, Table.withoutLinks)
	}
	for _, spell := range spellers {
		place := filepath.ToSlash(spell(t))
		for _, folder := range folders {
			above := filepath.ToSlash(spell(folder))
			below, under := strings.CutPrefix(place, strings.TrimSuffix(above, "/")+"/")
			if place == above && name == "" {
				name, root = path.Base(folder.Root), folder.Root
			} else if under && len(below) >= len(name) {
				name, root = below, path.Join(folder.Root, below)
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
	return pattern == strings.Trim(t.Location, "/") || slices.ContainsFunc(ways, func(way []string) bool { return occurs(pattern, way) })
}
