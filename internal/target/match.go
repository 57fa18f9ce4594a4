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
	if name, found := t.NameUnder(folders); found {
		t.Name = name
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

// NameUnder gives the name that the table has when it is found under the outermost of some folders that hold it.
func (t Table) NameUnder(folders []Table) (name string, found bool) {
	spellers := []func(Table) string{Table.unescaped}
	if t.Store != nil && !t.Store.Remote() {
		spellers = append(spellers, Table.withoutLinks)
	}
	for _, spell := range spellers {
		place := filepath.ToSlash(spell(t))
		for _, folder := range folders {
			above := filepath.ToSlash(spell(folder))
			below, under := strings.CutPrefix(place, strings.TrimSuffix(above, "/")+"/")
			if place == above && !found {
				name, found = path.Base(folder.Root), true
			} else if under && len(below) > len(name) {
				name, found = below, true
			}
		}
		if found {
			break
		}
	}
	return name, found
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
