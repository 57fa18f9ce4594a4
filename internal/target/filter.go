package target

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// defaultSchema is the schema name that SQL uses for a lakehouse without schemas.
const defaultSchema = "dbo"

// Filter selects among the discovered tables.
type Filter struct {
	Include, Exclude Patterns
}

// Patterns is a list of case-insensitive names, with * and ? as wildcards. Each matches a table, a schema or an item,
// or a sequence of these separated by dots or slashes.
type Patterns []string

// Set adds a comma-separated list of patterns.
func (p *Patterns) Set(list string) error {
	for pattern := range strings.SplitSeq(list, ",") {
		pattern = strings.Trim(pattern, "/ \t\r\n")
		if pattern == "" { // Probably an unset shell variable.
			return errors.New("a name is empty")
		}
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q has a bracket or a backslash that is not closed", pattern)
		}
		*p = append(*p, pattern)
	}
	return nil
}

// IsSet reports whether the filter has any pattern.
func (f Filter) IsSet() bool { return len(f.Include)+len(f.Exclude) > 0 }

// apply returns the tables that pass the filter. It fails if a name without wildcards matches nothing, because a
// misspelt exclusion would let a table be written.
func (f Filter) apply(tables []Table) ([]Table, error) {
	if !f.IsSet() {
		return tables, nil
	}
	used := map[string]bool{}
	var kept []Table
	for _, table := range tables {
		ways := table.nameVariants()
		matches := func(patterns Patterns) (some bool) {
			for _, pattern := range patterns {
				if table.isNamed(pattern, ways) {
					some, used[pattern] = true, true
				}
			}
			return some
		}
		// A folder that could not be searched may contain included tables.
		included := matches(f.Include) || f.Include == nil || table.Err != nil
		excluded := matches(f.Exclude)
		if included && !excluded {
			kept = append(kept, table)
		}
	}
	if !slices.ContainsFunc(tables, func(table Table) bool { return table.Err == nil }) {
		return tables, nil
	}
	for _, pattern := range slices.Concat(f.Include, f.Exclude) {
		if !used[pattern] && !strings.ContainsAny(pattern, "*?[") {
			return nil, fmt.Errorf("no table, schema or item is named %q, so nothing was done: correct --include or --exclude", pattern)
		}
	}
	if len(kept) == 0 {
		return nil, errors.New("--include and --exclude leave no table")
	}
	return kept, nil
}

// nameVariants returns the names by which a pattern can refer to the table, each split into parts.
func (t Table) nameVariants() [][]string {
	parts := strings.Split(t.Name, "/")
	ways := [][]string{parts, shortParts(parts)}
	if h := t.home; h != nil {
		whole := strings.Split(t.namedRoot(), "/")[2:]
		ways = append(ways, whole, shortParts(whole), shortParts(append([]string{h.item.ID}, strings.Split(h.address.Path, "/")...)))
		if below, inTables := h.belowTables(); inTables && len(below) == 1 {
			ways = append(ways, []string{h.item.DisplayName, defaultSchema, below[0]})
		}
	}
	return ways
}

// matchesParts reports whether a pattern matches consecutive parts. A dot may be a separator or part of a name.
func matchesParts(pattern string, parts []string) bool {
	pattern = strings.ToLower(pattern)
	for _, wanted := range [][]string{strings.Split(pattern, "/"), strings.Split(pattern, ".")} {
		for from := 0; from+len(wanted) <= len(parts); from++ {
			if slices.EqualFunc(wanted, parts[from:from+len(wanted)], func(want, part string) bool {
				matched, _ := path.Match(want, strings.ToLower(part))
				return matched && (part != tablesFolder || want == "tables") // Otherwise t* would match every table.
			}) {
				return true
			}
		}
	}
	return false
}

// shortParts returns parts without the Tables folder and without item type suffixes.
func shortParts(parts []string) (kept []string) {
	for i, part := range parts {
		if i == len(parts)-1 || part != tablesFolder {
			kept = append(kept, suffixPattern.ReplaceAllString(part, ""))
		}
	}
	return kept
}
