package run

import (
	"context"
	"slices"

	"github.com/laketune/laketune/internal/health"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// Policy is a policy file, ready to be asked about tables. Its zero value asks for nothing.
type Policy struct {
	policy.File
	// roots are the file's targets.
	roots []target.Table
}

// CheckNames lists the checks that a policy may silence.
func CheckNames() (names []string) {
	for _, check := range health.Checks {
		names = append(names, check.Name)
	}
	return names
}

// LoadPolicy reads a policy file. It makes no request.
func LoadPolicy(path string, stores target.Options) (Policy, error) {
	file, err := policy.Load(path, CheckNames())
	if err != nil {
		return Policy{}, err
	}
	loaded := Policy{File: file}
	for _, location := range file.Targets {
		if root, err := stores.One(location); err == nil { // Discovery reports the others.
			loaded.roots = append(loaded.roots, root)
		}
	}
	return loaded, nil
}

// For gives the rule for a table.
func (p Policy) For(table target.Table) policy.Rule {
	if len(p.Rules)+len(p.Exclude) == 0 {
		return p.RuleFor(nil)
	}
	return p.RuleFor(table.Matcher(p.roots))
}

// Discover finds the tables under some locations, or else under the policy's targets, but for those that it excludes.
func (p Policy) Discover(ctx context.Context, stores target.Options, locations ...string) []target.Table {
	if len(locations) == 0 {
		locations = p.Targets
	}
	return slices.DeleteFunc(stores.Discover(ctx, locations...), func(table target.Table) bool { return p.For(table).Excluded })
}
