package cli

import (
	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
)

func (a *app) vacuumCommand() *cobra.Command {
	var request action.Vacuum
	var options run.ApplyOptions
	command := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Delete the files that no version within retention needs",
		Long: `Delete the files that no version within retention needs.

You can no longer time travel to older versions. Files are kept if they are used by a shallow clone in the same
lakehouse or folder, or by the table's symlink manifests or Iceberg metadata. Shallow clones elsewhere that use the
deleted files will break.`,
		Example: "  laketune vacuum ./lakehouse/orders --retain 14d --dry-run",
		Args:    needs("TABLE"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.onTable(command, args[0], apply(a, request, options, (*report.Screen).Vacuum))
		},
	}
	funcFlag(command, "retain", "TIME",
		"how long removed files are kept, such as 168h or 14d (default: the longest of the table's own, the policy's and 7d)",
		func(text string) error {
			retain, err := policy.ParseDuration(text)
			request.Retain = &retain
			return err
		})
	shortRetentionFlag(command, &request)
	command.Flags().BoolVar(&request.Lite, "lite", false, "delete only files that the log lists as removed; falls back to a full vacuum if the log is incomplete")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "list the files that would be deleted, and change nothing")
	command.Flags().BoolVar(&request.UnsafeSkipUnreadable, "unsafe-skip-unreadable", false,
		"continue if a neighbouring table cannot be read; if it is a shallow clone of this table, it may break")
	return command
}

func shortRetentionFlag(command *cobra.Command, request *action.Vacuum) {
	command.Flags().BoolVar(&request.UnsafeShortRetention, "unsafe-short-retention", false,
		"allow a retention below the default, which can break running readers")
}
