package cli

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/demo"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/shell"
	"github.com/laketune/laketune/internal/units"
)

// demoResult is each stage of the demo.
type demoResult struct {
	Location string          `json:"location"`
	Before   run.CheckResult `json:"before"`
	Fix      run.FixResult   `json:"fix"`
	After    run.CheckResult `json:"after"`
	kept     bool
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Build a small ailing lakehouse, then check and fix it",
		Long: `Build a small ailing lakehouse, then check and fix it.

DIR must be empty or new, and is kept. Without it the lakehouse is built in a temporary folder and removed afterwards.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.demo(command.Context(), args[0], true)
			}
			folder, err := os.MkdirTemp("", "laketune-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(folder)
			return a.demo(command.Context(), folder, false)
		},
	}
}

func (a *app) demo(ctx context.Context, folder string, kept bool) error {
	lakehouse, err := a.targets.One(folder)
	if err != nil {
		return err
	}
	if err := lakehouse.CheckWritable(); err != nil {
		return err
	}
	if err := demo.Build(ctx, lakehouse.Store, lakehouse.Root); err != nil {
		return err
	}
	result := demoResult{Location: lakehouse.Location, kept: kept}
	result.Before = a.check(ctx, []string{folder}, policy.Choices{})
	planned := a.runner().Plan(ctx, result.Before, false, run.PlanOptions{Allowed: action.NeedingConsent()})
	result.Fix = a.runner().Fix(ctx, planned, run.FixOptions{})
	result.After = a.check(ctx, []string{folder}, policy.Choices{})
	if err := show(a, result, drawDemo); err != nil {
		return err
	}
	return exitForTables(slices.Concat(fixErrors(result.Fix), result.After.Errors()), statusDone)
}

func drawDemo(screen *report.Screen, result demoResult) {
	stage := func(arguments ...string) {
		screen.Line("")
		screen.Heading("$ " + shell.Command(arguments...))
	}
	screen.Line("Built a lakehouse of %s in %s.", units.Count(len(result.Before.Tables), "table"), result.Location)
	stage("check", result.Location)
	screen.Check(result.Before)
	stage("fix", result.Location, "--allow", "vacuum,clean-log,properties", "--yes")
	screen.Fix(result.Fix)
	stage("check", result.Location)
	screen.Check(result.After)
	if !result.kept {
		screen.Line("")
		screen.Line("The folder was temporary. To keep the tables and try other commands: laketune demo DIR")
	}
}
