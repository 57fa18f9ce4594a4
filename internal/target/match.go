package target

import (
	"path"
	"slices"
	"strings"
)

// Matcher gives the test of whether a pattern stands for the table, however the user came to it: the table is named
// from the nearest of some folders that it lies under. A pattern may also spell the end of its whole path.
func (t Table) Matcher(folders []Table) func(pattern string) bool {
	if name, found := t.NameUnder(folders); found {
		t.Name = name
	}
	ways, whole := t.spellings(), strings.Split(strings.Trim(t.Root, "/"), "/")
	return func(pattern string) bool {
		ends := func(parts []string) bool {
			return slices.ContainsFunc([]string{"/", "."}, func(separator string) bool {
				length := strings.Count(pattern, separator) + 1
				return length > 1 && length <= len(parts) && occurs(pattern, parts[len(parts)-length:]) && !occurs(pattern, parts[len(parts)-length:len(parts)-1])
			})
		}
		return t.isNamed(pattern, ways) || ends(whole) || ends(short(whole))
	}
}

// NameUnder gives the name that the table has when it is found under the outermost of some folders that hold it.
func (t Table) NameUnder(folders []Table) (name string, found bool) {
	for _, folder := range folders {
		below, under := strings.CutPrefix(t.Location, strings.TrimSuffix(folder.Location, "/")+"/")
		if t.Location == folder.Location && !found {
			name, found = path.Base(folder.Root), true
		} else if under && (!found || strings.HasSuffix("/"+below, "/"+name)) {
			name, found = below, true
		}
	}
	return name, found
}

func (t Table) isNamed(pattern string, ways [][]string) bool {
	return pattern == strings.Trim(t.Location, "/") || slices.ContainsFunc(ways, func(way []string) bool { return occurs(pattern, way) })
}
