package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/diagnose/sparkdiag"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/spark/workload"
)

// withWorkload adds --workload. If the flag follows a TARGET, it takes all the remaining arguments, so that shell globs
// work.
func (a *app) withWorkload(command *cobra.Command) *cobra.Command {
	var logs []string
	targets := 0
	funcFlag(command, "workload", "LOG...", "Spark event logs, whose queries show how the tables are read", func(location string) error {
		logs = append(logs, location)
		if len(logs) == 1 {
			targets = command.Flags().NArg()
		}
		return nil
	})
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if logs == nil {
			return run(command, args)
		} else if command.Flags().Changed("plan") {
			return usagef("--workload cannot go with --plan, which holds the order that was approved")
		} else if targets > 0 {
			logs = slices.Concat(logs, args[targets:])
			args = args[:targets]
		}
		applications, errs := sparkdiag.ReadLogs(command.Context(), a.runner().Progress, a.targets.Access, logs)
		if len(errs) > 0 {
			return exitForLogs(errs, statusDone)
		}
		for _, application := range applications {
			if len(application.Partial) > 0 {
				complain(report.Safe(application.Location + " is partial: " + strings.Join(application.Partial, "; ")))
			}
		}
		a.workload = workload.Of(applications)
		if len(a.workload) == 0 {
			complain("the workload holds no query that reads a Delta table")
		}
		return run(command, args)
	}
	return command
}
