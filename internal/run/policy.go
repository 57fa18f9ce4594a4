package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/health"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/target"
)

// Policy is a policy file, ready to be asked about tables. Its zero value asks for nothing.
type Policy struct {
	policy.File
	// Found marks a file that the user did not name. Its consent holds only under its own targets.
	Found bool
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
	if len(p.Rules)+len(p.Exclude)+len(p.Defaults.Allow) == 0 {
		return p.RuleFor(nil)
	}
	matches := table.Matcher(p.roots)
	rule := p.RuleFor(matches)
	if table.IsUnder(p.roots) {
		return rule
	}
	if p.Found {
		rule.Allow = nil
	}
	// No target says where this table's name starts, so the folder that it lies in may be an excluded schema.
	rule.Excluded = rule.Excluded || slices.ContainsFunc(p.Exclude, func(pattern policy.Pattern) bool {
		return pattern.IsPlain() && matches(pattern.Text+"/*")
	})
	return rule
}

// Covers reports whether a table or a folder lies under one of the policy's targets.
func (p Policy) Covers(table target.Table) bool { return table.IsUnder(p.roots) }

// Discover finds the tables under some locations, or else under the policy's targets, but for those that it excludes.
func (p Policy) Discover(ctx context.Context, stores target.Options, locations ...string) []target.Table {
	if len(locations) == 0 {
		locations = p.Targets
	}
	return p.Narrow(stores.Discover(ctx, locations...))
}

// Narrow leaves out the excluded tables. If that is all of them, it gives one Table whose Err says so.
func (p Policy) Narrow(tables []target.Table) []target.Table {
	kept := slices.DeleteFunc(slices.Clone(tables), func(table target.Table) bool { return p.For(table).Excluded })
	if len(kept) > 0 || len(tables) == 0 {
		return kept
	}
	err := refusal.New("%s excludes every table that was found; --no-config sets the policy aside", p.Path)
	return []target.Table{{Name: tables[0].Name, Location: tables[0].Location, Err: err}}
}

// Unmatched gives a warning for each plain name in the policy that stands for none of all its tables.
func (p Policy) Unmatched(tables []target.Table) (warnings []string) {
	patterns := slices.Clone(p.Exclude)
	for _, rule := range p.Rules {
		patterns = append(patterns, rule.Tables...)
	}
	patterns = slices.DeleteFunc(patterns, func(pattern policy.Pattern) bool { return !pattern.IsPlain() })
	var names []string
	for _, table := range tables {
		if table.Err != nil || len(patterns) == 0 {
			return nil
		}
		matches := table.Matcher(p.roots)
		patterns = slices.DeleteFunc(patterns, func(pattern policy.Pattern) bool { return matches(pattern.Text) })
		names = append(append(names, table.Name), strings.Split(table.Name, "/")...)
	}
	for i, pattern := range patterns {
		if i == maxWarnings {
			return append(warnings, fmt.Sprintf("%s: %d more names match nothing", p.Path, len(patterns)-i))
		}
		warning := fmt.Sprintf("%s:%d: no table, schema or item is named %q", p.Path, pattern.Line, pattern.Text)
		if nearest := policy.Nearest(pattern.Text, names); nearest != "" {
			warning += ": did you mean " + nearest + "?"
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

const maxWarnings = 10

// Permit refuses actions that the user has named, if the policy keeps them from the table. Windows do not bind a dry run.
func (p Policy) Permit(table target.Table, dryRun bool, actions ...finding.Action) error {
	why := p.forbids(p.For(table), actions...)
	if why != "" {
		return refusal.New("%s; --no-config sets the policy aside", why)
	}
	if why = p.closed(time.Now()); why != "" && !dryRun {
		return refusal.New("%s; --ignore-windows runs it now", why)
	}
	return nil
}

// forbids says why some actions may never be taken under a rule, or is empty.
func (p Policy) forbids(rule policy.Rule, actions ...finding.Action) string {
	if rule.Excluded {
		return p.Path + " excludes this table"
	}
	for _, action := range actions {
		if slices.Contains(rule.Deny, action) {
			return fmt.Sprintf("%s denies %s on this table", p.Path, action)
		}
	}
	return ""
}

// closed says why no table may be changed at a moment, or is empty.
func (p Policy) closed(now time.Time) string {
	if _, open := p.InWindow(now); open {
		return ""
	}
	return "the next maintenance window opens " + p.NextWindow(now).Format("Mon 2006-01-02 15:04 MST")
}

// choicesFor lays the flags' choices over a rule's.
func choicesFor(flags policy.Choices, rule policy.Rule) policy.Choices {
	if flags.FilterColumns != "" { // Skipping is measured by one set of columns.
		rule.ZOrder = ""
	}
	return flags.Over(rule.Choices)
}

// routingUnder gives a rule its say where --engine was not given.
func routingUnder(routing plan.Routing, rule policy.Rule) plan.Routing {
	if routing.Engine == "" && rule.Engine != "" {
		routing.Engine, routing.ByPolicy = rule.Engine, true
	}
	return routing
}

func (r Runner) routingFor(table target.Table) plan.Routing {
	return routingUnder(r.engines().Routing(), r.Policy.For(table))
}

// under completes the options of a plan from the runner's engines and policy.
func (o PlanOptions) under(r Runner) PlanOptions {
	o.Routing, o.policy = r.engines().Routing(), r.Policy
	o.Budget.Bytes, o.Budget.Time = cmp.Or(o.Budget.Bytes, r.Policy.Budget.Bytes), cmp.Or(o.Budget.Time, r.Policy.Budget.Time)
	return o
}

// admit holds a step back unless it has the consent that it needs, and the policy does not forbid it.
func (o PlanOptions) admit(step *plan.Step, rule policy.Rule) {
	if o.Allowed == nil {
		o.Allowed = rule.Allow
	}
	step.Allow(o.Allowed)
	step.Held = cmp.Or(o.policy.forbids(rule, step.Action), step.Held)
}
