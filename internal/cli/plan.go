package cli

import (
	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/report"
)

func (a *app) planCommand() *cobra.Command {
	var choices policy.Choices
	command := &cobra.Command{
		Use:   "plan TARGET...",
		Short: "Show what fix would do, and change nothing",
		Args:  needs("TARGET..."),
		RunE: func(command *cobra.Command, args []string) error {
			planned := a.check(command.Context(), args, choices).Plan()
			if err := show(a, planned, (*report.Screen).Plan); err != nil {
				return err
			}
			return exitForTables(planned.Errors, statusDone)
		},
	}
	choicesFlags(command, &choices)
	return command
}
