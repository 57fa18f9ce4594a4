package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/fabric/definition"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/target"
)

// DeployOptions say what is deployed or exported.
type DeployOptions struct {
	// Tables are those for the pipeline and the PySpark notebook. Without any, they get all that may be optimized.
	Tables     []string
	Connection string
	// Scheduled is the item that Timing starts. Without a Timing an earlier schedule stays, unless Unschedule is set.
	Timing     *fabric.Timing
	Scheduled  definition.Role
	Unschedule bool
	// Wheel is the path of one to upload, or empty.
	Wheel  string
	DryRun bool
}

// Change is what happens to one thing.
type Change string

// The changes. Kept is for what laketune once made and now leaves as it is.
const (
	Created   Change = "created"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
	Deleted   Change = "deleted"
	Kept      Change = "kept"
)

// DeployResult is what a deployment, an export or a removal did, or would do.
type DeployResult struct {
	Lakehouse *string    `json:"lakehouse"`
	DryRun    bool       `json:"dry_run"`
	Changes   []Deployed `json:"changes"`
	Notes     []string   `json:"notes"`
}

// Deployed is an item, a file or a schedule.
type Deployed struct {
	// Kind is an item's type, File or Schedule.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Change Change `json:"change"`
	Detail string `json:"detail"`
}

func (r *DeployResult) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// deployStep is a change, and what brings it about, if anything.
type deployStep struct {
	Deployed
	do func(context.Context) error
}

// carryOut stops at the first failure, and records only what was done.
func (r *DeployResult) carryOut(ctx context.Context, steps []deployStep) error {
	for _, step := range steps {
		if step.do != nil && !r.DryRun {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := step.do(ctx); err != nil {
				return fmt.Errorf("%s: %w", step.Name, err)
			}
		}
		r.Changes = append(r.Changes, step.Deployed)
	}
	return nil
}

func startDeployResult(access target.Access, dryRun bool) (DeployResult, error) {
	result := DeployResult{DryRun: dryRun, Changes: []Deployed{}, Notes: []string{}}
	if access.ReadOnly && !dryRun {
		return result, refusal.New("--read-only forbids every change: add --dry-run to see what would be done")
	}
	return result, nil
}

// wholeLakehouse takes the URL of a lakehouse or of its Tables. A narrower one would not narrow the Python notebook.
func wholeLakehouse(ctx context.Context, targets target.Options, location string) (target.Lakehouse, onelake.Address, error) {
	top, err := targets.Resolve(ctx, location)
	if err != nil {
		return target.Lakehouse{}, onelake.Address{}, err
	}
	address, err := onelake.Parse(top.Location)
	if err != nil || address.Item == "" || address.Path != "" && !strings.EqualFold(address.Path, "Tables") {
		return target.Lakehouse{}, address, fmt.Errorf("%s is not a lakehouse in Fabric: give its portal link, or abfss://WORKSPACE@%s/NAME.Lakehouse",
			top.Location, onelake.GlobalHost)
	}
	address.Path = ""
	lakehouse, err := top.Lakehouse()
	if err != nil {
		err = fmt.Errorf("%s: %w", top.Location, err)
	}
	return lakehouse, address, err
}

// sparkTables gives the tables that Spark is to optimize. It has none of laketune's guards, so they are applied here.
func (r Runner) sparkTables(ctx context.Context, targets target.Options, lakehouse onelake.Address, names []string, result *DeployResult) ([]definition.Table, error) {
	var tables []definition.Table
	unmatched := slices.Clone(names)
	for _, found := range targets.Discover(ctx, lakehouse.String()) {
		if found.Err != nil {
			return nil, found.Err
		}
		home, err := found.Lakehouse()
		if err != nil {
			return nil, err
		}
		table := definition.Table{Schema: home.Schema, Name: home.Table}
		isThis := func(name string) bool {
			schema := cmp.Or(table.Schema, "dbo")
			return strings.EqualFold(name, schema+"."+table.Name) || schema == "dbo" && strings.EqualFold(name, table.Name)
		}
		if unmatched = slices.DeleteFunc(unmatched, isThis); len(names) > 0 && !slices.ContainsFunc(names, isThis) {
			continue
		}
		switch why := r.whyNotForSpark(found, table); {
		case why == nil:
			tables = append(tables, table)
		case len(names) > 0:
			return nil, fmt.Errorf("%s: %w", found.Name, why)
		default:
			result.note("The pipeline and the PySpark notebook leave out %s: %v.", found.Name, why)
		}
	}
	if len(unmatched) > 0 {
		return nil, fmt.Errorf("the lakehouse has no table %s: write TABLE, or SCHEMA.TABLE", unmatched[0])
	}
	return tables, nil
}

func (r Runner) whyNotForSpark(found target.Table, table definition.Table) error {
	switch rule := r.Policy.For(found); {
	case rule.Excluded:
		return refusal.New("the policy excludes it")
	case slices.Contains(rule.Deny, finding.Optimize):
		return refusal.New("the policy denies optimize")
	case table.Name == "":
		return errors.New("the lakehouse's catalog has no name for its folder")
	}
	return found.CheckWritable()
}

func (r *DeployResult) noteConnection(suite definition.Suite) {
	if !suite.Connected() {
		r.note("The lakehouse's SQL analytics endpoint is not known, so the pipeline's check is inactive: " +
			"choose its connection and activate it, or give --connection.")
	}
}
