// Package plan turns findings into ranked steps, and keeps an approved plan in a file. It neither reads tables nor prints.
package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// Table is a table as it was when its steps were planned, and the steps in the order in which they must run.
type Table struct {
	Target  target.Table
	ID      string
	Version int64
	Choices policy.Choices
	Deep    bool
	Steps   []Step
}

// For gives the steps that a table's findings call for, in order. Findings that ask for the same work share a step.
func For(table target.Table, findings []finding.Finding, properties map[string]string) []Step {
	var steps []Step
	for _, found := range findings {
		repair := found.Repair
		if repair == nil {
			continue
		}
		step := Step{
			Table: table.Name, Location: table.Location, Action: repair.Action, Engine: repair.Engine,
			Reason: found.Message, Checks: []string{found.Check}, Files: repair.Files, Bytes: repair.Bytes,
			ExpectedFiles: repair.Outputs, WhyNotLocal: repair.WhyNotLocal, Refused: repair.Refused,
			Properties: keepingRetention(repair.Properties, properties), Lite: repair.Lite, VOrder: repair.VOrder,
			Partitions: maps.Clone(repair.Partitions), benefit: repair.Benefit,
		}
		if same := slices.IndexFunc(steps, step.SameWork); same >= 0 {
			steps[same].absorb(step)
		} else if step.Action != finding.SetProperties || len(step.Properties) > 0 {
			steps = append(steps, step)
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int {
		return cmp.Compare(slices.Index(finding.Actions, a.Action), slices.Index(finding.Actions, b.Action))
	})
	return purgeOnce(steps)
}

// purgeOnce keeps a purge out of the partitions that are compacted too: compacting drops deleted rows as well,
// and the same rows would be written twice.
func purgeOnce(steps []Step) []Step {
	local := func(action finding.Action) int {
		return slices.IndexFunc(steps, Step{Action: action, Engine: finding.Local}.SameWork)
	}
	i, j := local(finding.Purge), local(finding.Optimize)
	if i < 0 || j < 0 {
		return steps
	}
	purge, compact := &steps[i], &steps[j]
	purge.except = compact.Partitions
	if compact.Partitions != nil &&
		(purge.Partitions == nil || slices.ContainsFunc(slices.Collect(maps.Keys(purge.Partitions)), purge.covers)) {
		return steps
	}
	purge.Partitions = compact.Partitions
	compact.absorb(*purge)
	return slices.Delete(steps, i, i+1)
}

var retentions = []func(*delta.Metadata) (time.Duration, error){
	(*delta.Metadata).DeletedFileRetention, (*delta.Metadata).LogRetention,
}

// keepingRetention gives the wanted properties without any that would shorten a retention.
func keepingRetention(wanted, present map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range wanted {
		before := delta.Metadata{Configuration: map[string]string{}}
		if old, set := present[key]; set {
			before.Configuration[key] = old
		}
		after := delta.Metadata{Configuration: map[string]string{key: value}}
		shortens := func(retention func(*delta.Metadata) (time.Duration, error)) bool {
			was, unknown := retention(&before)
			is, invalid := retention(&after)
			return cmp.Or(unknown, invalid) != nil || is < was
		}
		if !slices.ContainsFunc(retentions, shortens) {
			kept[key] = value
		}
	}
	return kept
}

// Rank puts first the tables whose readers gain the most for each second of work.
func Rank(tables []Table) {
	slices.SortStableFunc(tables, func(a, b Table) int { return cmp.Compare(b.worth(), a.worth()) })
}

func (t Table) worth() float64 {
	var benefit, seconds float64
	for _, step := range t.Steps {
		if step.Runs() {
			benefit, seconds = benefit+step.benefit, seconds+step.seconds()
		}
	}
	if seconds == 0 {
		return -1
	}
	return benefit / seconds
}
