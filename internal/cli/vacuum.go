package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) vacuumCommand() *cobra.Command {
	var options maintain.VacuumOptions
	command := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Delete the files that no version within retention needs",
		Long: `Delete the files that no version within retention needs.

Time travel to older versions ends. Files are kept for shallow clones in the same lakehouse or folder, and for the
table's symlink manifests and Iceberg metadata.`,
		Example: "  laketune vacuum ./lakehouse/orders --retain 14d --dry-run",
		Args:    needs("TABLE"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.onTable(command, args[0], a.vacuum(options))
		},
	}
	funcFlag(command, "retain", "TIME",
		"how long removed files are kept, such as 168h or 14d (default: the longest of the table's own, the policy's and 7d)",
		func(text string) error {
			retain, err := policy.ParseDuration(text)
			options.Retain = &retain
			return err
		})
	shortRetentionFlag(command, &options)
	command.Flags().BoolVar(&options.Lite, "lite", false, "delete only files that the log names, unless it has forgotten some: then do a full vacuum")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "list the files that would be deleted, and change nothing")
	command.Flags().BoolVar(&options.UnsafeSkipUnreadable, "unsafe-skip-unreadable", false,
		"go on if a table nearby cannot be read, which breaks it if it is a shallow clone of this one")
	return command
}

func shortRetentionFlag(command *cobra.Command, options *maintain.VacuumOptions) {
	command.Flags().BoolVar(&options.UnsafeShortRetention, "unsafe-short-retention", false,
		"allow a retention below the default, which can break running readers")
}

func (a *app) vacuum(options maintain.VacuumOptions) action {
	return a.permitted(func(ctx context.Context, table target.Table) (*outcome, error) {
		result, err := a.runner().VacuumAnywhere(ctx, table, options)
		if err != nil && result.FilesDeleted == 0 {
			return nil, err
		}
		return outcomeOf(result, (*report.Screen).Vacuum), err
	}, options.DryRun, finding.Vacuum)
}
