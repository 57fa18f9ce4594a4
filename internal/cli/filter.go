package cli

import "github.com/spf13/cobra"

// withFilter adds --include and --exclude.
func (a *app) withFilter(command *cobra.Command) *cobra.Command {
	funcFlag(command, "include", "NAMES", "only these tables, schemas or items, such as dbo.orders,gold_*", a.targets.Include.Set)
	funcFlag(command, "exclude", "NAMES", "skip these tables, schemas or items", a.targets.Exclude.Set)
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 && a.targets.IsSet() && (len(a.policy.Targets) == 0 || command.Flags().Changed("plan")) {
			return usagef("--include and --exclude narrow a TARGET, and none was given")
		}
		return run(command, args)
	}
	return command
}
