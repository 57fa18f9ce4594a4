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
	var noFix bool
	command := &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Build a small unhealthy lakehouse, then check and fix it",
		Long: `Build a small unhealthy lakehouse, then check and fix it.

DIR must be empty or new, and is kept. Without it the lakehouse is built in a temporary folder and removed afterwards.`,
		Args: func(command *cobra.Command, args []string) error {
			if noFix {
				return needs("DIR")(command, args)
			}
			return cobra.MaximumNArgs(1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			if noFix {
				return a.buildDemoOnly(command.Context(), args[0])
			}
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
	command.Flags().BoolVar(&noFix, "no-fix", false, "only build the tables in DIR, to try other commands on them")
	return command
}

// buildDemo writes the sample tables into a folder, and returns its location.
func (a *app) buildDemo(ctx context.Context, folder string) (string, error) {
	lakehouse, err := a.targets.One(folder)
	if err != nil {
		return "", err
	}
	if err := lakehouse.CheckWritable(); err != nil {
		return "", err
	}
	return lakehouse.Location, demo.Build(ctx, lakehouse.Store, lakehouse.Root)
}

// builtDemo is the result of demo --no-fix.
type builtDemo struct {
	Location string `json:"location"`
}

func (a *app) buildDemoOnly(ctx context.Context, folder string) error {
	location, err := a.buildDemo(ctx, folder)
	if err != nil {
		return err
	}
	return show(a, builtDemo{Location: location}, func(screen *report.Screen, built builtDemo) {
		screen.Line("Built the sample tables in %s.", built.Location)
	})
}

func (a *app) demo(ctx context.Context, folder string, kept bool) error {
	location, err := a.buildDemo(ctx, folder)
	if err != nil {
		return err
	}
	result := demoResult{Location: location, kept: kept}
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
