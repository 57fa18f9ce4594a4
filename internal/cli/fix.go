package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) fixCommand() *cobra.Command {
	var approved bool
	var planFile string
	command := &cobra.Command{
		Use:   "fix [TARGET...]",
		Short: "Check tables, then repair those that need it",
		Example: `  laketune fix ./lakehouse --allow vacuum,clean-log --budget 30min --yes
  laketune fix --plan plan.json`,
	}
	flags := a.planningFlags(command)
	rewriting := a.rewritingFlags(command)
	command.Flags().BoolVarP(&approved, "yes", "y", false, "do not ask first")
	command.Flags().StringVar(&planFile, "plan", "", "do no more than plan --out saved in this `FILE`; a TARGET then only narrows it")
	command.Args = func(command *cobra.Command, _ []string) error {
		if !command.Flags().Changed("plan") {
			return nil
		}
		for _, name := range []string{"consumer", "layer", "target-size", "row-group-rows", "sku", "deep"} {
			if command.Flags().Changed(name) {
				return fmt.Errorf("--%s cannot go with --plan, which holds the settings that were approved", name)
			}
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		var planned run.PlanResult
		if !command.Flags().Changed("plan") {
			if err := a.needTargets(args); err != nil {
				return err
			}
			planned = a.plan(ctx, args, flags)
		} else if planned, err = a.openPlan(ctx, planFile, args, flags.options); err != nil {
			return err
		}
		if !approved && slices.ContainsFunc(planned.Steps, plan.Step.Runs) {
			if approved, err = ask(ctx, planned); err != nil {
				return err
			}
		}
		result := planned.Skip("not approved")
		if approved {
			result = a.runner().Fix(ctx, planned, run.FixOptions{CountsOnly: rewriting.countsOnly()})
		}
		if err := show(a, result, (*report.Screen).Fix); err != nil {
			return err
		}
		return exitForTables(fixErrors(result), statusDone)
	}
	return command
}

// openPlan reads a saved plan. If there are locations, it keeps only the tables under them.
func (a *app) openPlan(ctx context.Context, name string, locations []string, options run.PlanOptions) (run.PlanResult, error) {
	file, err := os.Open(name)
	if err != nil {
		return run.PlanResult{}, fmt.Errorf("read the plan: %w", err)
	}
	defer file.Close()
	saved, err := plan.Read(file)
	if err != nil {
		return run.PlanResult{}, fmt.Errorf("%s: %w", name, err)
	}
	// A saved location has no SAS, so a table that is named again is reached as it is named now.
	wanted := map[string]target.Table{}
	if len(locations) > 0 {
		for _, table := range a.targets.Discover(ctx, locations...) {
			if table.Err != nil {
				return run.PlanResult{}, table.Err
			}
			wanted[table.Location] = table
		}
		saved.Tables = slices.DeleteFunc(saved.Tables, func(table plan.Table) bool {
			return len(table.Steps) > 0 && wanted[table.Target.Location].Store == nil // One without steps is a clone to spare.
		})
	}
	for i := range saved.Tables {
		table := &saved.Tables[i].Target
		opened, named := wanted[table.Location]
		var err error
		if !named {
			opened, err = a.targets.Resolve(ctx, table.Location)
		}
		opened.Name, opened.Location, opened.Err = table.Name, table.Location, err
		*table = opened
	}
	a.cacheCommits()
	return a.runner().Approved(saved, options), nil
}

func fixErrors(result run.FixResult) []run.TableError {
	errs := slices.Clone(result.Errors)
	for _, step := range result.Steps {
		if step.Error != nil {
			errs = append(errs, run.TableError{Table: step.Table, Location: step.Location, Error: step.Error})
		}
	}
	return errs
}

// ask has the user approve a plan.
func ask(ctx context.Context, planned run.PlanResult) (bool, error) {
	var screen report.Screen
	screen.Plan(planned)
	if err := screen.Flush(os.Stderr); err != nil {
		return false, err
	}
	return confirm(ctx)
}
