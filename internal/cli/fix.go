package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
)

func (a *app) fixCommand() *cobra.Command {
	var options run.FixOptions
	var approved bool
	command := &cobra.Command{
		Use:     "fix TARGET...",
		Short:   "Check tables, then repair those that need it",
		Example: "  laketune fix ./lakehouse --yes --format json",
		Args:    needs("TARGET..."),
	}
	choicesFlags(command, &options.Choices)
	rewriting := a.rewritingFlags(command)
	command.Flags().BoolVarP(&approved, "yes", "y", false, "do not ask first")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if err := rewriting.checkEngine(); err != nil {
			return err
		}
		ctx := command.Context()
		options.CountsOnly = rewriting.countsOnly()
		planned := a.check(ctx, args, options.Choices).Plan()
		if !approved {
			if approved, err = ask(ctx, planned); err != nil {
				return err
			}
		}
		result := planned.Skip("not approved")
		if approved {
			result = a.runner().Fix(ctx, planned, options)
		}
		if err := show(a, result, (*report.Screen).Fix); err != nil {
			return err
		}
		return exitForTables(fixErrors(result), statusDone)
	}
	return command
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

// ask has the user approve a plan, unless it would change nothing.
func ask(ctx context.Context, planned run.PlanResult) (bool, error) {
	if !slices.ContainsFunc(planned.Steps, func(step plan.Step) bool { return step.Engine == finding.Local }) {
		return true, nil
	}
	var screen report.Screen
	screen.Plan(planned)
	if err := screen.Flush(os.Stderr); err != nil {
		return false, err
	}
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	defer fmt.Fprintln(os.Stderr)
	answer, err := interruptibly(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case err != nil && answer == "":
		return false, usagef("there was no answer, so nothing was changed: in a script, pass --yes")
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), nil
}
