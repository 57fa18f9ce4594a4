package target

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// defaultSchema is how SQL names the schema of a lakehouse that has none.
const defaultSchema = "dbo"

// Filter narrows the tables that are discovered.
type Filter struct {
	Include, Exclude Patterns
}

// Patterns are names, with * and ? as wildcards, in any letter case. Each stands for a table, a schema or an item,
// or for several of these in a row with dots or slashes between them.
type Patterns []string

// Set adds a list of patterns with commas between them.
func (p *Patterns) Set(list string) error {
	for pattern := range strings.SplitSeq(list, ",") {
		if pattern = strings.Trim(pattern, "/ \t\r\n"); pattern == "" { // An unset shell variable must not pass for a filter.
			return errors.New("a name is empty")
		}
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q has a bracket or a backslash that is not closed", pattern)
		}
		*p = append(*p, pattern)
	}
	return nil
}

// IsSet reports whether the filter can leave anything out.
func (f Filter) IsSet() bool { return len(f.Include)+len(f.Exclude) > 0 }

// apply fails on a plain name that matches nothing: a misspelt exclusion would let a table be written.
func (f Filter) apply(tables []Table) ([]Table, error) {
	if !f.IsSet() {
		return tables, nil
	}
	used := map[string]bool{}
	var kept []Table
	for _, table := range tables {
		ways := table.spellings()
		matches := func(patterns Patterns) (some bool) {
			for _, pattern := range patterns {
				if table.isNamed(pattern, ways) {
					some, used[pattern] = true, true
				}
			}
			return some
		}
		// A folder that could not be searched may hold what is to be included.
		included, excluded := matches(f.Include) || f.Include == nil || table.Err != nil, matches(f.Exclude)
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

// spellings gives the ways to name a table, each in parts.
func (t Table) spellings() [][]string {
	parts := strings.Split(t.Name, "/")
	ways := [][]string{parts, short(parts)}
	if h := t.home; h != nil {
		whole := strings.Split(t.spelled(), "/")[2:]
		ways = append(ways, whole, short(whole), short(append([]string{h.item.ID}, strings.Split(h.address.Path, "/")...)))
		if below, inTables := h.belowTables(); inTables && len(below) == 1 {
			ways = append(ways, []string{h.item.DisplayName, defaultSchema, below[0]})
		}
	}
	return ways
}

// occurs reports whether a pattern matches some parts in a row. A dot may be a separator, or part of a name.
func occurs(pattern string, parts []string) bool {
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

// short leaves out the folder Tables and the types of items.
func short(parts []string) (kept []string) {
	for i, part := range parts {
		if i == len(parts)-1 || part != tablesFolder {
			kept = append(kept, suffixPattern.ReplaceAllString(part, ""))
		}
	}
	return kept
}
